package admin

import (
	"fmt"
	"slices"

	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A concurrent limit counts slots, not tokens. This file has what look-ups, grants and overrides do differently for that.

func countsSlots(l *rules.Limit) bool { return l.Algorithm == bucket.Concurrent }

// slotsCause is the cause of a verdict in which a concurrent limit matters most.
func slotsCause(o *limiter.Outcome) string {
	inUse := fmt.Sprintf("%d of %d slots in use in %s", o.Spent, o.Limit.Capacity(), o.Limit.Label)
	if !o.Exceeded || o.Limit.Capacity() == 0 {
		return inUse
	}
	return fmt.Sprintf("%s; a slot is freed when its request ends, or else after the max_hold that it began with (now %s)", inUse, ruletext.Duration(o.Limit.MaxHold()))
}

// sharesLabelWithRate reports whether a concurrent limit cannot be singled out by its label, as when a node's limits have no names.
func sharesLabelWithRate(l *rules.Limit) bool {
	return l.Node() != nil && slices.ContainsFunc(l.Node().Limits, func(other *rules.Limit) bool {
		return other.Label == l.Label && !countsSlots(other)
	})
}

// slotsMissedBy returns the concurrent limits that an override's rate leaves alone, and that a multiplier in its place would change.
func slotsMissedBy(set *rules.Set, e control.Entry) []meeting {
	if e.Kind != control.Override || e.Multiplier != 0 {
		return nil
	}
	e.Count, e.Period, e.Multiplier = 0, 0, 2
	reached, _ := reach(set, e)
	return where(reached, func(at meeting) bool { return countsSlots(at.rule) })
}

// roundingDoubts finds a multiplier that reaches only slots, and is too small to change their number.
func roundingDoubts(set *rules.Set, e control.Entry, reached []meeting) []string {
	alone := control.InForce(set, e)
	mayChange := func(at meeting) bool { return !countsSlots(at.rule) || at.under(alone).Count != at.rule.Count }
	if len(reached) == 0 || e.Multiplier == 1 || slices.ContainsFunc(reached, mayChange) {
		return nil
	}
	l := reached[0].rule
	return []string{fmt.Sprintf("slots are rounded down, to no fewer than one, so %s leaves %s at %s; give another multiplier", amountOf(e), quoted(l.Label), ruletext.Rate(l))}
}

// raiseDoubts finds a raise by a multiplier that has become a rate, and so no longer reaches the slots of the same label.
func raiseDoubts(set *rules.Set, e control.Entry, askedMultiplier float64) []string {
	if askedMultiplier == 0 || len(slotsMissedBy(set, e)) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("an override has set the rate of %s, so this would raise that rate and not the slots of the same label; "+
		"give the concurrent limit a `name` of its own, or remove that override", quoted(e.Limit))}
}
