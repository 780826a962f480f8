package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// Whoever looks up api_key=K wants to hear of api_key=K, endpoint=/export too. So a look-up also
// inspects the other requests that the client may send, as far as Weir can know them.

const maxOtherRequests = 100

// inspectOtherRequests also says why there may be more.
func (a *api) inspectOtherRequests(ctx context.Context, asked inspection) (others []inspection, unseen []string) {
	if asked.Domain == nil {
		return nil, nil
	}
	known, taken := a.knownClients(ctx, asked.Domain), map[string]bool{}
	for i, sent := range asked.request.Descriptors {
		entries := descriptor.Normalize(asked.Domain.Keys, withoutReserved(sent.Entries))
		if !slices.ContainsFunc(entries, mayNameClient) {
			continue
		}
		taken[descriptor.Format(entries)] = true
		inRules := probeExactly(asked.Domain, entries, asked.traces[i].Tier)
		for _, key := range inRules.openKeys {
			unseen = append(unseen, fmt.Sprintf("There is a bucket for each %s, and only those that recent traffic, a ban or an override names are listed. Add %[1]s to the look-up to see another.", mask.Plain(key)))
		}
		if inRules.incomplete {
			unseen = append(unseen, fmt.Sprintf("Only the first %d of the rules' ways to a limit were followed.", maxProbes))
		}
		for _, other := range slices.Concat(known.descriptorsWith(entries), inRules.probes) {
			if text := descriptor.Format(other); !taken[text] {
				taken[text] = true
				req := limiter.Request{Domain: asked.request.Domain, Descriptors: []limiter.Descriptor{{Entries: other}}}
				others = append(others, inspection{request: req})
			}
		}
	}
	if len(others) > maxOtherRequests {
		unseen = append(unseen, fmt.Sprintf("Only %d of the client's %d known descriptors were inspected. Add an entry to the look-up to narrow it.", maxOtherRequests, len(others)))
		others = others[:maxOtherRequests]
	}
	var inspecting sync.WaitGroup // together they share a round trip, or one wait for a Redis that is away
	for i := range others {
		inspecting.Go(func() { others[i] = a.inspectRequest(ctx, others[i].request) })
	}
	inspecting.Wait()
	return others, slices.Compact(slices.Sorted(slices.Values(unseen)))
}

// mayNameClient is false for an entry that only says what was asked for, such as a path or a method.
func mayNameClient(e rules.Entry) bool {
	_, isPublic := mask.Public(e.Key, e.Value)
	return !isPublic
}

// listedBuckets are those that an answer already has.
type listedBuckets map[listedBucket]bool

type listedBucket struct {
	key   store.Key
	limit string
}

func (l listedBuckets) add(o *limiter.Outcome) (isNew bool) {
	b := listedBucket{o.Key, o.Limit.Label}
	isNew, l[b] = !l[b], true
	return isNew
}

// addOtherBuckets lists the fullest first, and returns what the summary has to say of those that refuse.
func (a *api) addOtherBuckets(out *wire.Lookup, others []inspection, listed listedBuckets) string {
	var refused []string
	for _, other := range others {
		for i := range other.Outcomes {
			o := &other.Outcomes[i]
			if !listed.add(o) {
				continue
			}
			b := a.bucketOf(other, o)
			b.Binding = false
			out.OtherBuckets = append(out.OtherBuckets, b)
			if refuses(b) && !other.Allowed() {
				refused = append(refused, b.Client+" is refused: "+cause(refusalBy(o)))
			}
		}
	}
	slices.SortStableFunc(out.OtherBuckets, func(a, b wire.Bucket) int { return cmp.Compare(urgency(b), urgency(a)) })
	out.RefusedElsewhere = len(refused) > 0
	switch len(refused) {
	case 0:
		return ""
	case 1:
		return refused[0] + "."
	}
	return fmt.Sprintf("%s. In all, %d other buckets refuse.", refused[0], len(refused))
}

// refusalBy is the decision that an exceeded bucket would cause by itself.
func refusalBy(o *limiter.Outcome) *limiter.Decision {
	d := &limiter.Decision{Reason: limiter.OverLimit, Outcomes: []limiter.Outcome{*o}, Binding: o}
	if o.Banned {
		d.Reason = limiter.Banned
	} else if o.Remaining < 0 {
		d.Reason = limiter.Unavailable
	}
	return d
}

func refuses(b wire.Bucket) bool { return b.Exceeded && !b.Shadow }

// urgency is the part of a bucket that is spent, and more than 1 if it refuses.
func urgency(b wire.Bucket) float64 {
	switch {
	case b.Banned:
		return 3
	case refuses(b):
		return 2
	case b.Remaining < 0:
		return 0
	}
	return 1 - float64(b.Remaining)/float64(max(b.Capacity, 1))
}
