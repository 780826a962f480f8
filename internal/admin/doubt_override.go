package admin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// overrideDoubts says why an override may not do what was meant. toRaise says that it is meant to raise a limit.
func (r *review) overrideDoubts(e control.Entry, fromRef, toRaise bool) []string {
	d := r.rules.Domain(e.Domain)
	reached, sure := reach(r.rules, e)
	doubts := clientDoubts(d, e.Entries, fromRef, reached)
	for _, entry := range e.Entries {
		if entry.Key != tierKey || d.Tiers.From == "" {
			continue
		}
		if unknown := r.tierDoubts(d, entry.Value); unknown != nil && !r.tiersWithMembers(d)[entry.Value] {
			doubts = append(doubts, unknown...)
		}
	}
	if len(reached) == 0 {
		if missed := slotsMissedBy(r.rules, e); len(missed) > 0 {
			l := missed[0].rule
			return append(doubts, fmt.Sprintf("the limit %s is %s, and a rate does not change slots; give a multiplier, or grant slots", quoted(l.Label), ruletext.Rate(l)))
		}
		if sure {
			return append(doubts, whyUnreached(d, e))
		}
	}
	if !toRaise { // a raise that changes nothing has its own doubt
		doubts = append(doubts, roundingDoubts(r.rules, e, reached)...)
	}
	var outranked []string
	for _, at := range reached {
		before, after := at.rule, at.under(control.InForce(r.rules, e))
		if holder, ok := r.holderAt(at); ok {
			before, after = at.under(control.InForce(r.rules, holder)), at.under(control.InForce(r.rules, holder, e))
			if !slices.Contains(after.Overrides, e.ID) {
				outranked = append(outranked, holder.ID)
				continue
			}
		}
		doubts = append(doubts, periodDoubts(e, after)...)
		doubts = append(doubts, directionDoubts(e, toRaise, before, after)...)
	}
	if len(outranked) > 0 && len(outranked) == len(reached) {
		doubts = append(doubts, fmt.Sprintf("the override %s is more specific, and would hold in place of this one; remove it, or name the same client and limit", outranked[0]))
	}
	return doubts
}

// clientDoubts checks a descriptor that must name one client, and that meets these limits.
func clientDoubts(d *rules.Domain, entries []rules.Entry, fromRef bool, met []meeting) (doubts []string) {
	for _, e := range entries {
		if !fromRef {
			doubts = append(doubts, typingDoubts(d, e)...)
		} else if doubt := maskDoubt(d, e); doubt != "" {
			doubts = append(doubts, doubt)
		}
		normalized := rules.Entry{Key: e.Key, Value: d.Keys[e.Key].Normalize(e.Value)}
		if standsForMany(d, e) && !slices.ContainsFunc(met, func(at meeting) bool { return sharesBucket(at.rule, normalized) }) {
			doubts = append(doubts, fmt.Sprintf("the value of %s looks like a pattern, a template or a range, but here stands only for that very text; "+
				"name one value that clients send, or for all of them override the limit by its name", quoted(e.Key)))
		}
	}
	return doubts
}

// sharesBucket reports whether the entry counts in one bucket with all the others that its node accepts.
func sharesBucket(l *rules.Limit, e rules.Entry) bool {
	for n := l.Node(); n != nil; n = n.Parent() {
		if n.ShareThreshold && n.Accepts(e) {
			return true
		}
	}
	return false
}

func whyUnreached(d *rules.Domain, e control.Entry) string {
	keys := each(e.Entries, func(entry rules.Entry) string { return entry.Key })
	slices.Sort(keys)
	if len(slices.Compact(keys)) < len(e.Entries) {
		return "the descriptor has a key twice, which no limit's has; give each client a line of its own"
	}
	if d.Trace(e.Entries).Listing != rules.Unlisted {
		return "the client is on the whitelist or the blacklist, so it meets no limit; take it off that list first"
	}
	var labels []string
	for _, entries := range probe(d, e.Entries, "").probes {
		for _, at := range meetings(d, entries) {
			if at.rule.Count > 0 && !slices.Contains(labels, at.rule.Label) {
				labels = append(labels, at.rule.Label)
			}
		}
	}
	if e.Limit != "" && len(labels) > 0 && !slices.Contains(labels, e.Limit) {
		const mostNamed = 10
		return fmt.Sprintf("the client does not meet the limit %s; it meets %s", quoted(e.Limit), strings.Join(labels[:min(len(labels), mostNamed)], ", "))
	}
	if len(e.Entries) == 0 {
		return "no request meets the limit, or it is 0, which no override lifts; change the rules instead"
	}
	return fmt.Sprintf("no limit that an override can change is counted by %s with these values; look the client up to see its limits", keysOf(e.Entries))
}

func keysOf(entries []rules.Entry) string {
	return strings.Join(each(entries, func(e rules.Entry) string { return descriptor.Quote(e.Key) }), " and ")
}

// periodDoubts finds a rate that changes its meaning in the limit's own period. The limit keeps
// that period, because another would rename its buckets and so forget what was spent.
func periodDoubts(e control.Entry, after *rules.Limit) []string {
	switch {
	case e.Multiplier != 0 || e.Period == after.Period || e.Count == 0:
		return nil
	case after.Algorithm != bucket.TokenBucket:
		return []string{fmt.Sprintf("the limit %s keeps the length of its windows, so %s would be enforced as %s; write the rate in that period",
			quoted(after.Label), e.Rate(), ruletext.Rate(after))}
	case e.Period < after.Period:
		return []string{fmt.Sprintf("the limit %s keeps its period, so %s would be enforced as %s, with %d allowed at once; write the rate in that period",
			quoted(after.Label), e.Rate(), ruletext.Rate(after), after.Capacity())}
	}
	return nil
}

func directionDoubts(e control.Entry, toRaise bool, before, after *rules.Limit) []string {
	change := fmt.Sprintf("this would take %s from %s to %s", quoted(after.Label), ruletext.Rate(before), ruletext.Rate(after))
	switch {
	case toRaise && after.Count <= before.Count && countsSlots(after):
		return []string{change + ", which does not raise it; give a higher multiplier"}
	case toRaise && after.Count <= before.Count:
		return []string{change + ", which does not raise it; give a higher rate"}
	case e.Multiplier > 1 && after.Count < before.Count && countsSlots(after):
		return []string{change + ", because a multiplier applies to the rules' slots, not to an earlier override's; raise the limit"}
	case e.Multiplier > 1 && after.Count < before.Count:
		return []string{change + ", because a multiplier applies to the rules' rate, not to an earlier override's; give a rate, or raise the limit"}
	}
	return nil
}
