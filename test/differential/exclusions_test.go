package differential

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

type answer = rlsv3.RateLimitResponse

// An exclusion is a known difference. It has one of the two functions.
type exclusion struct {
	name string
	// withholds reports that the call is to go to neither service, as after it
	// their counters or rules could differ for the rest of the seed.
	withholds func(c call) bool
	// amends puts one detail of Weir's answer in the peer's, if the difference
	// explains it, and reports whether it did. The rest is still compared.
	amends func(c call, peer, weir *answer) bool
}

var exclusions = []exclusion{
	{name: "shared-counter", withholds: sharedCounter},
	{name: "shadow-replaces", withholds: shadowReplaces},
	{name: "shadow-stops-counting", withholds: shadowStopsCounting},
	{name: "quota-stops-counting", withholds: quotaStopsCounting},
	{name: "free-call-at-the-limit", withholds: freeCallAtTheLimit},
	{name: "repeat-overflows", withholds: repeatOverflows},
	{name: "empty-override", withholds: emptyOverride},
	{name: "metadata-merge", withholds: metadataMerge},
	{name: "quota-bypass", amends: quotaBypass},
	{name: "override-text", amends: overrideText},
	{name: "clock-tick", amends: clockTick},
	{name: "remembered-refusal", amends: rememberedRefusal},
}

func TestTheGuideListsEveryExclusion(t *testing.T) {
	guide := testenv.ReadFile(t, "docs/migrating.md")
	for _, e := range exclusions {
		if !strings.Contains(guide, "| `"+e.name+"` |") {
			t.Errorf("docs/migrating.md has no row for %s", e.name)
		}
	}
}

func (c call) has(such func(part) bool) bool { return slices.ContainsFunc(c.parts, such) }

// hasPair reports whether two different parts, in either order, are such.
func (c call) hasPair(such func(a, b part) bool) bool {
	for i, a := range c.parts {
		for j, b := range c.parts {
			if i != j && such(a, b) {
				return true
			}
		}
	}
	return false
}

func sharedCounter(c call) bool {
	return c.has(func(p part) bool {
		if p.limited && c.owners[p.counter] == "" {
			c.owners[p.counter] = p.bucket
		}
		return p.limited && c.owners[p.counter] != p.bucket
	})
}

func shadowReplaces(c call) bool {
	return c.hasPair(func(a, b part) bool {
		return a.rule.Shadow && a.rule.Limit != nil && b.rule.Limit != nil && !b.rule.Limit.Unlimited &&
			slices.Contains(a.rule.Limit.Replaces, replaced{b.rule.Limit.Name})
	})
}

// refused reports whether the limits refuse the call, going by each descriptor alone.
func (c call) refused() bool {
	return c.has(func(p part) bool { return p.enforced() && !p.quota && p.overflows() }) || c.quotasSpent()
}

func (c call) quotasSpent() bool {
	return c.has(func(p part) bool { return p.enforced() && p.quota }) &&
		!c.has(func(p part) bool { return p.enforced() && p.quota && !p.overflows() })
}

// stopsCounting reports whether such a part overflows, and so keeps the peer
// from counting another, in a call that passes.
func (c call) stopsCounting(such func(part) bool) bool {
	return c.settings[stopIncrement] && !c.refused() && c.hasPair(func(a, b part) bool {
		return such(a) && a.overflows() && b.limited && b.cost > 0 && !b.overflows()
	})
}

func shadowStopsCounting(c call) bool {
	// At no cost a shadow rule does not say whether it is over, or only full.
	mayBeOver := func(p part) bool { return p.limited && p.rule.Shadow && p.cost == 0 && p.left == 0 }
	c.parts = slices.Clone(c.parts)
	for i, p := range c.parts {
		c.parts[i].over = p.over || mayBeOver(p)
	}
	return c.stopsCounting(func(p part) bool { return p.rule.Shadow })
}

func quotaStopsCounting(c call) bool {
	return c.stopsCounting(func(p part) bool { return p.quota })
}

func freeCallAtTheLimit(c call) bool {
	spent := map[string]uint64{}
	return c.has(func(p part) bool {
		spent[p.counter] += p.cost
		return p.enforced() && p.cost == 0 && !p.over && spent[p.counter] == p.left
	})
}

// repeatOverflows finds repeats of a descriptor whose sum overflows a limit that one of them fits alone.
func repeatOverflows(c call) bool {
	sum := map[string]uint64{}
	for _, p := range c.parts {
		sum[p.counter] += p.cost
	}
	return c.settings[stopIncrement] && c.has(func(p part) bool {
		return p.limited && !p.overflows() && c.has(func(q part) bool {
			return q.limited && q.counter == p.counter && (q.over || sum[q.counter] > q.left)
		})
	})
}

func emptyOverride(c call) bool {
	return c.has(func(p part) bool { return p.empty && p.limited })
}

func metadataMerge(c call) bool {
	return c.settings[dynamicMetadata] && c.hasPair(func(a, b part) bool {
		for key, value := range a.rule.Metadata {
			first, _ := value.(map[string]any)
			second, _ := b.rule.Metadata[key].(map[string]any)
			if a.limited && b.limited && first != nil && second != nil &&
				!slices.Equal(slices.Sorted(maps.Keys(first)), slices.Sorted(maps.Keys(second))) {
				return true
			}
		}
		return false
	})
}

func quotaBypass(c call, peer, weir *answer) bool {
	if peer.OverallCode != rlsv3.RateLimitResponse_OK || weir.OverallCode != rlsv3.RateLimitResponse_OVER_LIMIT {
		return false
	}
	spent := false
	for i, p := range c.parts {
		if p.enforced() && p.quota {
			if spent = peer.Statuses[i].Code == rlsv3.RateLimitResponse_OVER_LIMIT; !spent {
				return false
			}
		}
	}
	if !spent || c.settings["SHADOW_MODE"] {
		return false
	}
	// Every real quota is spent, so only a shadow rule or a descriptor with no limit let it pass.
	peer.OverallCode = weir.OverallCode
	return true
}

// overrideText allows for protobuf's text format, which varies its spaces from build to build.
func overrideText(_ call, peer, weir *answer) (amended bool) {
	descriptors := func(a *answer) []*structpb.Value {
		return a.GetDynamicMetadata().GetFields()["descriptors"].GetListValue().GetValues()
	}
	theirs, ours := descriptors(peer), descriptors(weir)
	for i := range min(len(theirs), len(ours)) {
		fields, own := theirs[i].GetStructValue().GetFields(), ours[i].GetStructValue().GetFields()["limit"]
		if a, b := fields["limit"].GetStringValue(), own.GetStringValue(); a != b && slices.Equal(strings.Fields(a), strings.Fields(b)) {
			fields["limit"], amended = own, true
		}
	}
	return amended
}

// clockTick allows the later answer to be as much nearer its reset as the clock has moved.
func clockTick(c call, peer, weir *answer) bool {
	return amendResets(peer, weir, func(nearer int64, _ bool) bool { return nearer > 0 && nearer <= c.ticks })
}

// rememberedRefusal allows a spent limit to give the reset of a moment ago.
func rememberedRefusal(_ call, peer, weir *answer) bool {
	return amendResets(peer, weir, func(nearer int64, spent bool) bool { return spent && nearer == -1 })
}

// amendResets asks whether it is explained that Weir's reset is so many seconds nearer than the peer's.
func amendResets(peer, weir *answer, explained func(nearer int64, spent bool) bool) (amended bool) {
	for i := range min(len(peer.Statuses), len(weir.Statuses)) {
		a, b := peer.Statuses[i].DurationUntilReset, weir.Statuses[i].DurationUntilReset
		if a != nil && b != nil && explained(a.Seconds-b.Seconds, peer.Statuses[i].LimitRemaining == 0) {
			a.Seconds, amended = b.Seconds, true
		}
	}
	for i := range min(len(peer.ResponseHeadersToAdd), len(weir.ResponseHeadersToAdd)) {
		a, b := peer.ResponseHeadersToAdd[i], weir.ResponseHeadersToAdd[i]
		earlier, _ := strconv.ParseInt(a.Value, 10, 64)
		later, _ := strconv.ParseInt(b.Value, 10, 64)
		if a.Key == "RateLimit-Reset" && explained(earlier-later, peer.ResponseHeadersToAdd[i-1].Value == "0") {
			a.Value, amended = b.Value, true
		}
	}
	return amended
}
