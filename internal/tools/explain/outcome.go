package explain

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

func hasLimit(n *rules.Node) bool { return len(n.Limits) > 0 || n.Unlimited != nil }

// outcome says what became of a node that accepted its entry.
func outcome(d *rules.Domain, t *rules.Trace, step rules.Step, applied []*rules.Limit, isReport bool) string {
	n := step.Node
	// A run-time override or an anchor changes a copy of the node's limit, which still applies.
	owns := func(l *rules.Limit) bool {
		return slices.Contains(n.Limits, l) || l.Node() == n && (len(l.Overrides) > 0 || isAnchoredCopy(l))
	}
	switch {
	case step.PassedOver:
		return "passed over for a better match"
	case !hasLimit(n):
		return "sets no limit"
	case slices.ContainsFunc(applied, owns):
		return "applies"
	case slices.ContainsFunc(t.Limits, func(met rules.Met) bool { return owns(met.Limit) }):
		if isReport {
			return "the report leaves it alone"
		}
		return "switched off by `replaces` or an override"
	case !d.Hierarchical && step.Depth < len(t.Entries):
		return "does not count: it is not the last entry's"
	case n.Unlimited != nil && n.Unlimited.Shadow:
		return "unlimited, in shadow mode"
	case n.Unlimited != nil && !outranked(t, step):
		return "unlimited"
	}
	return "displaced by a better match"
}

// outranked reports whether an earlier step at the same depth has an enforced rate_limit.
func outranked(t *rules.Trace, step rules.Step) bool {
	return slices.ContainsFunc(t.Steps[:slices.Index(t.Steps, step)], func(s rules.Step) bool {
		return s.Depth == step.Depth && (s.Node.Unlimited != nil && !s.Node.Unlimited.Shadow ||
			slices.ContainsFunc(s.Node.Limits, func(l *rules.Limit) bool { return !l.Shadow }))
	})
}
