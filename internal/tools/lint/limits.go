package lint

import (
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// checkCatchAll takes a `message` as the sign that the refusal is meant.
func (r *report) checkCatchAll(path []*rules.Node) {
	if slices.ContainsFunc(path, func(n *rules.Node) bool { return !takesAnyValue(n) }) {
		return
	}
	for _, l := range last(path).Limits {
		if l.Count == 0 && !l.Shadow && l.Message == "" {
			r.warn("refuses-everyone", l.Position, "give it a count or `unlimited: true`, or a `message` if you mean it",
				"a limit of 0 on `%s` refuses everyone who has no rule of their own", ruletext.Path(path...))
		}
	}
}

// checkShortHolds finds a likely slip in the unit, such as `5ms` for `5m`.
func (r *report) checkShortHolds(n *rules.Node) {
	for _, l := range n.Limits {
		if l.Holds() && l.MaxHold() < time.Second {
			r.warn("short-max-hold", l.Position, "give the time that the longest request takes; minutes are written `5m`",
				"a max_hold of %s is under a second, so holds will lapse while their requests still run", ruletext.Duration(l.MaxHold()))
		}
	}
}

func takesAnyValue(n *rules.Node) bool {
	switch n.Selector.Kind {
	case rules.AnyValue:
		return true
	case rules.Regex:
		return n.Selector.Values[0] == ".*"
	}
	return slices.Contains(n.Selector.Values, "*")
}

// checkCosts finds the limits that can never pay for one request.
func (r *report) checkCosts(d *rules.Domain) {
	// A cost that every tier shares also falls on each tier's own limits. Only
	// the matcher knows which, and a match may take as long as the rules are.
	probesLeft, tiers := 1000, tierNames(d)
	var m rules.Match
	walk(d.Nodes, nil, func(path []*rules.Node) {
		var priced *rules.Node
		for _, n := range path {
			if n.HasCost {
				priced = n
			}
		}
		if priced == nil {
			return
		}
		for _, n := range path {
			if n == last(path) || d.Hierarchical && priced == last(path) {
				for _, l := range n.Limits {
					r.checkCost(l, priced)
				}
			}
		}
		if !d.Hierarchical || priced != last(path) {
			return
		}
		for _, tier := range tiers[:min(len(tiers), probesLeft)] {
			probesLeft--
			if d.Match(example(path, tier), &m); m.Cost == priced.Cost {
				for _, met := range m.Limits {
					r.checkCost(met.Limit, priced)
				}
			}
		}
	})
}

// example returns a descriptor that is likely to follow the path.
func example(path []*rules.Node, tier string) []rules.Entry {
	entries := make([]rules.Entry, len(path))
	for i, n := range path {
		entries[i].Key = n.Key
		if n.Selector.Kind != rules.AnyValue {
			entries[i].Value = n.Selector.Values[0]
		} else if n.Key == tierKey {
			entries[i].Value = tier
		}
	}
	return entries
}

func (r *report) checkCost(l *rules.Limit, priced *rules.Node) {
	takesOneSlot := l.Algorithm == bucket.Concurrent // whatever the cost
	if !takesOneSlot && l.Count > 0 && l.Capacity() < priced.Cost {
		r.warn("cost-above-burst", l.Position, "raise the limit or its burst, or lower the cost",
			"the limit holds at most %d, so a request that costs %d (%s) never fits", l.Capacity(), priced.Cost, priced.Position)
	}
}

func (r *report) checkReplaces(d *rules.Domain) {
	named := map[string]bool{}
	walk(d.Nodes, nil, func(path []*rules.Node) {
		for _, l := range last(path).Limits {
			named[l.Name] = true
		}
		if u := last(path).Unlimited; u != nil {
			named[u.Name] = true
		}
	})
	check := func(at rules.Position, names []string) {
		for _, name := range names {
			if !named[name] {
				r.warn("unknown-replaces", at, "correct the name, or give that `name` to a limit",
					"`replaces` names `%s`, but no limit of domain `%s` has that name", name, d.Name)
			}
		}
	}
	walk(d.Nodes, nil, func(path []*rules.Node) {
		for _, l := range last(path).Limits {
			check(l.Position, l.Replaces)
		}
		if u := last(path).Unlimited; u != nil {
			check(u.Position, u.Replaces)
		}
	})
}

// checkHiddenWarnings gives notes, since the metadata and the metric may be all that is wanted.
func (r *report) checkHiddenWarnings(d *rules.Domain, n *rules.Node) {
	const effect = "so no client sees X-RateLimit-Warning; only the metadata and the metric tell of `warn_at`"
	for _, l := range n.Limits {
		switch {
		case l.WarnAt == 0:
		case d.Headers == 0:
			r.note("hidden-warning", l.Position, "choose a style with `headers`", "domain `%s` sends no rate-limit headers, %s", d.Name, effect)
		case l.Unadvertised:
			r.note("hidden-warning", l.Position, "remove `advertise: false`", "the limit is not advertised, %s", effect)
		}
	}
}
