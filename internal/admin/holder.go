package admin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Of the overrides that reach a limit, only one holds. This file finds which.

// holderAt returns the override that holds at a limit now, if any does.
func (r *review) holderAt(at meeting) (control.Entry, bool) {
	for _, id := range at.under(r.rules).Overrides {
		if e, ok := r.entry(id); ok && e.Kind == control.Override {
			return e, true
		}
	}
	return control.Entry{}, false
}

// raiseFromHolder makes an override's multiplier apply to the rate in force, and not to the rules'.
func (r *review) raiseFromHolder(e *control.Entry) {
	reached, _ := reach(r.rules, *e)
	if e.Multiplier == 0 || len(reached) == 0 {
		return
	}
	holder, ok := r.holderAt(reached[0])
	switch {
	case !ok:
	case holder.Multiplier != 0:
		e.Multiplier *= holder.Multiplier
	default:
		e.Count, e.Period, e.Multiplier = holder.Count*e.Multiplier, holder.Period, 0
	}
}

// markOutranked says in an override's row at which of the limits that it reaches another holds.
func (r *review) markOutranked(row *wire.Entry, reached []meeting) {
	var notes []string
	for _, at := range reached {
		if holder, ok := r.holderAt(at); ok && holder.ID != row.ID {
			notes = append(notes, fmt.Sprintf("%s (%s) holds on %s", holder.ID, amountOf(holder), at.rule.Label))
			if !slices.Contains(row.OutrankedBy, holder.ID) {
				row.OutrankedBy = append(row.OutrankedBy, holder.ID)
			}
		}
	}
	const mostNamed = 3
	named := strings.Join(notes[:min(len(notes), mostNamed)], ", ")
	switch {
	case len(notes) == 0:
	case len(notes) == len(reached):
		row.Summary += "; not in force, as " + named
	default:
		row.Summary += ", except that " + named
	}
}

// markRivals marks the outranked overrides among the rows of the shown entries. Probing takes
// time, so it is kept for those that name something which another override names too.
func (r *review) markRivals(rows []wire.Entry, shown []control.Entry) {
	named := r.countNames(shown)
	for i, e := range shown {
		if slices.ContainsFunc(r.namesIn(e), func(name rules.Entry) bool { return named[name] > 1 }) {
			reached, _ := reach(r.rules, e)
			r.markOutranked(&rows[i], reached)
		}
	}
}

// countNames returns, for each name in some overrides, how many of all overrides have it.
func (r *review) countNames(some []control.Entry) map[rules.Entry]int {
	named := map[rules.Entry]int{}
	for _, e := range some {
		for _, name := range r.namesIn(e) {
			named[name] = 0
		}
	}
	if len(named) == 0 {
		return nil
	}
	for e := range r.entries {
		if e.Kind != control.Override {
			continue
		}
		for _, name := range r.namesIn(*e) {
			if _, isWanted := named[name]; isWanted {
				named[name]++
			}
		}
	}
	return named
}

// namesIn returns whom an override is for, or else its limit. Any other entry, and one without effect, names nothing.
func (r *review) namesIn(e control.Entry) []rules.Entry {
	d := r.rules.Domain(e.Domain)
	switch {
	case d == nil || e.Kind != control.Override || e.Problem != "":
		return nil
	case len(e.Entries) == 0:
		return []rules.Entry{{Value: e.Limit}}
	}
	return descriptor.Normalize(d.Keys, e.Entries)
}

// reachAmong returns those of a request's limits that an override reaches, whether or not it holds there.
func (r *review) reachAmong(e control.Entry, met []meeting) []meeting {
	mayReach := func(at meeting) bool {
		isSent := func(name rules.Entry) bool { return name.Key == "" || slices.Contains(at.entries, name) }
		return at.domain == e.Domain && slices.ContainsFunc(r.namesIn(e), isSent)
	}
	if !slices.ContainsFunc(met, mayReach) {
		return nil
	}
	alone := control.InForce(r.rules, e)
	return where(met, func(at meeting) bool { return len(at.under(alone).Overrides) > 0 })
}
