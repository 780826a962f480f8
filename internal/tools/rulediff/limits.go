package rulediff

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

func (s subject) compareLimitLists(before, after []*rules.Limit) {
	old, removed := pair(before, after,
		func(l *rules.Limit) []string { return mark(l.Algorithm, ratePeriod(l), l.Align, l.Shadow) },
		func(l *rules.Limit) []string { return slices.DeleteFunc([]string{l.Name}, isEmpty) },
		func(l *rules.Limit) []string { return mark(ratePeriod(l)) },
		func(l *rules.Limit) []string { return mark(l.Shadow) },
	)
	for _, l := range removed {
		s.wholeLimit(Removed, l)
	}
	for i, l := range after {
		switch {
		case old[i] < 0:
			s.wholeLimit(Added, l)
		case len(after) > 1:
			s.about(s.name+" ["+choose(l.Name != "", l.Name, ruletext.Rate(l))+"]", l.Position).compareLimits(before[old[i]], l)
		default:
			s.about(s.name, l.Position).compareLimits(before[old[i]], l)
		}
	}
}

func isEmpty(text string) bool { return text == "" }

func countsSlots(l *rules.Limit) bool { return l.Algorithm == bucket.Concurrent }

// ratePeriod is 0 for a concurrent limit. Its Period is its max_hold, which names no bucket.
func ratePeriod(l *rules.Limit) time.Duration {
	if countsSlots(l) {
		return 0
	}
	return l.Period
}

// needsReports is said of a limit that starts to hold, since that takes a change to Envoy's config too.
const needsReports = "needs a report when each request ends; `weir check --envoy` tells whether Envoy sends one"

// chargedTwice is said of a limit whose reports no longer replace an estimate, but add to it.
const chargedTwice = "requests that are open at the change are charged both their estimate and their use"

// needsAnchor is said of a limit that gains `align: anchor`, for the same reason.
const needsAnchor = "needs the entry " + rules.AnchorKey + "; `weir check --envoy` tells whether Envoy sends it"

func (s subject) wholeLimit(kind Kind, l *rules.Limit) {
	s = s.about(s.name, l.Position)
	s.say(kind, "%s %s", kind, phrase(
		ruletext.Rate(l),
		choose(l.Count == 0, "which refuses all", ""),
		choose(l.Algorithm != bucket.TokenBucket && !countsSlots(l), l.Algorithm.String(), ""),
		phrase(ruletext.PlanTerms(l)...),
		choose(l.Burst > 0, fmt.Sprint("burst ", l.Burst), ""),
		choose(l.ChargeAlways, "always charged", ""),
		ruletext.Hold(l),
		choose(l.Global, "global", ""),
		choose(l.Strict, "strict", ""),
		choose(l.OnFailure != store.DefaultPolicy, "on failure "+l.OnFailure.String(), ""),
		choose(l.Penalty != nil, "penalty "+ruletext.Penalty(l.Penalty), ""),
		traits(l.Name, l.Shadow, l.Replaces),
	))
	if kind == Added && l.Holds() {
		s.say(kind, needsReports)
	}
	if kind == Added && l.Align == bucket.Anchored {
		s.say(kind, needsAnchor)
	}
}

func describeUnlimited(u *rules.Unlimited) string {
	if u == nil {
		return ""
	}
	return phrase("unlimited", traits(u.Name, u.Shadow, u.Replaces))
}

func traits(name string, shadow bool, replaces []string) string {
	return phrase(choose(name != "", "named "+name, ""), choose(shadow, "shadow", ""), choose(len(replaces) > 0, "replaces "+names(replaces), ""))
}

func phrase(parts ...string) string { return strings.Join(slices.DeleteFunc(parts, isEmpty), ", ") }

func names(list []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), " and ")
}

func direction(before, after float64) Kind {
	switch {
	case after > before:
		return Raised
	case after < before:
		return Lowered
	}
	return Changed
}

// rateDirection says whether b admits more than a. Slots and a rate cannot be compared.
func rateDirection(a, b *rules.Limit) Kind {
	switch {
	case countsSlots(a) != countsSlots(b):
		return Changed
	case countsSlots(a):
		return direction(a.Count, b.Count)
	}
	return direction(a.Count*b.Period.Seconds(), b.Count*a.Period.Seconds())
}

func chargeName(l *rules.Limit) string {
	return choose(l.Settled, "settled", choose(l.ChargeAlways, "always", "allowed"))
}

// compareLimits covers every field of a limit; a test fails when one is missing.
func (s subject) compareLimits(a, b *rules.Limit) {
	if a.Count != b.Count || ratePeriod(a) != ratePeriod(b) || a.Align == b.Align && a.Months != b.Months {
		kind := rateDirection(a, b)
		s.say(kind, "%s from %s to %s%s", kind, ruletext.Rate(a), ruletext.Rate(b), choose(b.Count == 0, ", which refuses all", ""))
	}
	bothRates := !countsSlots(a) && !countsSlots(b)
	if bothRates && a.Burst+b.Burst > 0 && a.Capacity() != b.Capacity() {
		kind := direction(float64(a.Capacity()), float64(b.Capacity()))
		s.say(kind, "burst %s from %d to %d", kind, a.Capacity(), b.Capacity())
	}
	if a.Shadow != b.Shadow {
		s.say(Changed, "%s", choose(b.Shadow, "now shadow: counted, but not enforced", "now enforced, no longer shadow"))
	}
	if bothRates {
		s.setting("algorithm", a.Algorithm, b.Algorithm)
	}
	if a.Algorithm == b.Algorithm {
		s.setting("align", a.Align, b.Align)
	}
	if a.Align != bucket.Anchored && b.Align == bucket.Anchored {
		s.say(Changed, needsAnchor)
	}
	if a.Align == b.Align {
		s.setting("timezone", zoneName(a.Zone), zoneName(b.Zone))
	}
	s.setting("name", a.Name, b.Name)
	s.setting("replaces", names(a.Replaces), names(b.Replaces))
	s.setting("charge", chargeName(a), chargeName(b))
	if a.Settled && b.ChargeAlways {
		s.say(Changed, chargedTwice)
	}
	if a.Holds() == b.Holds() {
		s.setting("max_hold", ruletext.Duration(a.MaxHold()), ruletext.Duration(b.MaxHold()))
	} else if b.Holds() {
		s.say(Changed, needsReports)
	}
	if a.Spared != b.Spared && a.ChargeAlways == b.ChargeAlways {
		s.say(Changed, "%s charged when only other limits refuse", choose(b.Spared, "no longer", "now also"))
	}
	s.setting("scope", choose(a.Global, "global", "region"), choose(b.Global, "global", "region"))
	s.setting("strict", a.Strict, b.Strict)
	s.setting("on_failure", a.OnFailure, b.OnFailure)
	s.setting("penalty", ruletext.Penalty(a.Penalty), ruletext.Penalty(b.Penalty))
	s.setting("warn_at", ruletext.WarnAt(a), ruletext.WarnAt(b))
	s.setting("advertise", !a.Unadvertised, !b.Unadvertised)
	if a.Message != b.Message {
		s.say(Changed, "message changed")
	}
	if why := phrase(
		choose(bothRates && a.Period != b.Period, "period", ""),
		choose(a.Algorithm != b.Algorithm, "algorithm", ""),
		choose(a.Algorithm == b.Algorithm && a.Align != b.Align, "alignment", ""),
		choose(a.Shadow != b.Shadow, "shadow mode", ""),
	); why != "" {
		s.say(Reset, "counters start afresh because the %s changed", strings.ReplaceAll(why, ", ", " and "))
	} else if a.Align == bucket.Anchored && (a.Months != b.Months || zoneName(a.Zone) != zoneName(b.Zone)) {
		s.say(Reset, "counters start afresh for each client whose window now starts later")
	}
}
