package lint

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// unnamedValue stands for a value that no rule names. It is a plain word, so that a pattern for any word takes it.
const unnamedValue = "zqxunnamed"

// A tierGap is what becomes of a request whose `tier`, as Envoy sends it, no rule names.
type tierGap int

const (
	noGap           tierGap = iota
	otherLimitsHold         // it meets no limit by this descriptor, but does by another
	noLimitHolds
)

// noteUnnamedTiers looks at all the calls of one request, since any of them may still limit it.
func (c *comparison) noteUnnamedTiers(calls []call) {
	for _, call := range calls {
		for _, item := range call.items {
			sent := c.descriptors[item]
			if sent.tierGap == noLimitHolds || sent.isReport() || !slices.ContainsFunc(sent.entries, isOpenTier) || item.get("limit").present() {
				continue
			}
			if !slices.ContainsFunc(c.destinationsOf(call), func(to destination) bool { return to.isCertain && to.missesUnnamedTier(sent.entries) }) {
				continue
			}
			sent.tierGap = noLimitHolds
			if slices.ContainsFunc(calls, c.limitsAnyRequest) {
				sent.tierGap = otherLimitsHold
			}
		}
	}
}

func (c *comparison) checkUnnamedTier(sent *descriptor) {
	if sent.tierGap == noGap {
		return
	}
	const hint = "add a rule with `key: tier` and no value, which takes every other tier, and give it limits"
	at := sent.entries[slices.IndexFunc(sent.entries, isOpenTier)].action.position()
	if sent.tierGap == noLimitHolds {
		c.warn("envoy-tier", at, hint, "Envoy takes `tier` from the request, and a tier that no rule names meets no limit at all")
	} else {
		c.note("envoy-tier", at, hint, "Envoy takes `tier` from the request, and a tier that no rule names meets only the limits of other descriptors")
	}
}

func isOpenTier(e entry) bool { return e.key == tierKey && e.values == nil }

// missesUnnamedTier reports whether the descriptor meets a limit with some tier, and none with a tier that no rule names.
func (r *reach) missesUnnamedTier(entries []entry) bool {
	return r.mayMeet(entries) && !isListed(r.domain, tierKey, unnamedValue) && !r.mayMeet(withUnnamed(entries, isOpenTier))
}

// limitsAnyRequest reports whether one of the call's descriptors meets a limit whatever the request's values are.
func (c *comparison) limitsAnyRequest(call call) bool {
	for _, item := range call.items {
		entries := c.descriptors[item].entries
		if c.descriptors[item].isOnStreamDone() || slices.ContainsFunc(entries, func(e entry) bool { return e.conditional }) {
			continue
		}
		unnamed := withUnnamed(entries, func(e entry) bool { return e.values == nil })
		isUnknown := variants(entries) == nil || item.get("limit").present()
		if isUnknown || slices.ContainsFunc(c.destinationsOf(call), func(to destination) bool { return to.mayMeet(unnamed) }) {
			return true
		}
	}
	return false
}

// withUnnamed returns the descriptor with a value that no rule names in the chosen entries.
func withUnnamed(entries []entry, isChosen func(entry) bool) []entry {
	entries = slices.Clone(entries)
	for i, e := range entries {
		if isChosen(e) {
			entries[i].values, entries[i].optional = []string{unnamedValue}, false
		}
	}
	return entries
}

// mayMeet is send without the record of what was reached.
func (r *reach) mayMeet(entries []entry) bool {
	return r.meets(variants(entries), func(*rules.Node, entry, bool) {})
}
