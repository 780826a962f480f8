package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A client's plan and anchor come with each request, and Weir stores neither. This file has
// what look-ups and grants do about that.

func planTermsOf(l *rules.Limit) wire.PlanTerms {
	return wire.PlanTerms{Anchored: l.Align == bucket.Anchored, WarnAt: l.WarnAt, Unadvertised: l.Unadvertised}
}

// keysNotInBucket are a domain's keys with `in_bucket: false`.
func keysNotInBucket(d *rules.Domain) (keys []string) {
	for key, options := range d.Keys {
		if options.NotInBucket {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func isAnchor(e rules.Entry) bool { return e.Key == rules.AnchorKey && e.Value != "" }

func withoutReserved(entries []rules.Entry) []rules.Entry {
	return where(entries, func(e rules.Entry) bool { return !rules.IsReserved(e.Key) })
}

// readBuckets is Inspect with all that a fixed window has counted. Inspect stops at the capacity,
// which hides what a client spent under a larger plan, and what a grant must therefore make up first.
func (a *api) readBuckets(ctx context.Context, req limiter.Request) limiter.Decision {
	d := a.Limiter.Inspect(ctx, req)
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		if o.Limit.Algorithm != bucket.FixedWindow || o.Remaining != 0 || o.Degraded {
			continue
		}
		// Without an answer, the bucket is still known to be empty.
		usages, _ := a.Limiter.Usage(ctx, limiter.Request{Domain: req.Domain, Descriptors: req.Descriptors[o.Descriptor : o.Descriptor+1]})
		for _, u := range usages {
			if u.Name == o.Limit.Label && u.Window == o.Limit.Period && u.Limit == o.Limit.Capacity() {
				o.Spent = max(o.Spent, u.Used)
			}
		}
	}
	return d
}

// renewalOf returns when an anchored window ends. One in which something is spent is stored with
// its end. Any other is known only by the anchor, so without one the time is zero, as it is for other limits.
func renewalOf(d limiter.Decision, o *limiter.Outcome) time.Time {
	endsWithBan := o.Banned && o.FullAfter <= o.RetryAfter
	switch {
	case o.Limit.Align != bucket.Anchored:
	case o.Spent > 0 && !endsWithBan:
		d.Binding = o
		at, _ := d.ResetAt()
		return at
	case o.Limit.Anchor != 0:
		_, end := o.Limit.CalendarWindow(bucket.InstantOf(time.Now()))
		return time.UnixMicro(int64(end)).UTC()
	}
	return time.Time{}
}

// unknownOfPlans says what a look-up cannot tell, because the operator has left out the anchor or the plan.
func unknownOfPlans(asked inspection, others []inspection, buckets []wire.Bucket) (unseen []string) {
	if i := slices.IndexFunc(buckets, func(b wire.Bucket) bool { return b.Anchored && b.RenewsAt.IsZero() }); i >= 0 {
		unseen = append(unseen, fmt.Sprintf("When %s renews is unknown, as Weir stores no anchor. Add the client's %s to the look-up, such as %[2]s=2026-03-31.",
			quoted(buckets[i].Limit), rules.AnchorKey))
	}
	if asked.Domain == nil {
		return unseen
	}
	for _, key := range keysNotInBucket(asked.Domain) {
		sends := func(in inspection) bool {
			return slices.ContainsFunc(in.request.Descriptors, func(sent limiter.Descriptor) bool {
				return slices.ContainsFunc(sent.Entries, func(e rules.Entry) bool { return e.Key == key })
			})
		}
		if !sends(asked) && slices.ContainsFunc(others, sends) {
			unseen = append(unseen, fmt.Sprintf("Weir does not store a client's %s, so the one shown is from recent traffic or from the rules, "+
				"and may not be this client's. What is spent is the same under each. Add %[1]s to the look-up to be sure of the limit.", descriptor.Quote(key)))
		}
	}
	return unseen
}

// grantExpiry ends a grant after its ttl, or else with its window.
func grantExpiry(ttl string, d limiter.Decision, o *limiter.Outcome) (time.Time, error) {
	if ttl != "" || o.Limit.Align != bucket.Anchored {
		return expiry(ttl, grantLifetime(*o))
	}
	at := renewalOf(d, o)
	if at.IsZero() {
		return at, invalid("the grant would end with the window of %s, and Weir cannot tell when that is; add the client's %s to the descriptor, or give a `ttl`",
			quoted(o.Limit.Label), rules.AnchorKey)
	}
	return at, nil
}

// shortGrantDoubts finds a grant that a window has already used up, as after a downgrade.
func shortGrantDoubts(o *limiter.Outcome, tokens int64) []string {
	if o.Limit.Algorithm != bucket.FixedWindow || debtOf(o) < tokens {
		return nil
	}
	return []string{fmt.Sprintf("the client has used %d of %d in %s, so it would still be refused; grant more than %d",
		o.Spent, o.Limit.Capacity(), quoted(o.Limit.Label), debtOf(o))}
}
