package lint

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A meeting is one way in which a descriptor may meet a limit.
type meeting struct {
	limit   *rules.Limit
	entries []entry // those that lead to the limit, and so name its bucket
	// isSure is false if it takes certain values, which requests on some routes may never have.
	isSure bool
}

// meetings are all that a descriptor may meet in one domain.
type meetings struct {
	rates         []meeting // with every limit that a cost counts against
	holding       []meeting
	byLimit       map[*rules.Limit][]meeting // the same ones
	anchored      []meeting                  // with limits that have `align: anchor`
	always, plain bool                       // it may meet a limit with `charge: always`, or one that reports do not touch
	mayLift       bool                       // it may meet a cost of 0 or a `replaces`, and then hold nothing
}

func (r *reach) meetingsOf(entries []entry) *meetings {
	found := &meetings{byLimit: map[*rules.Limit][]meeting{}}
	isSure := !slices.ContainsFunc(entries, func(e entry) bool { return e.conditional })
	for _, variant := range variants(entries) {
		for _, form := range r.withTier(variant) {
			r.collect(found, r.domain.Nodes, form, 0, isSure)
		}
	}
	return found
}

func (r *reach) collect(found *meetings, nodes []*rules.Node, entries []entry, depth int, isSure bool) {
	if depth == len(entries) {
		return
	}
	e := entries[depth]
	takers := r.accepting(nodes, e)
	// Routes are told apart by paths and by fixed values, so a sibling may take all of one route's requests.
	hasRivals := len(takers) > 1 && (e.isPath || len(e.values) == 1)
	for _, n := range takers {
		isSure := isSure && !hasRivals && (e.values != nil || takesAnyValue(n))
		found.mayLift = found.mayLift || lifts(n)
		if r.domain.Hierarchical || depth == len(entries)-1 {
			for _, l := range n.Limits {
				found.add(meeting{l, entries[:depth+1], isSure})
			}
		}
		r.collect(found, n.Children, entries, depth+1, isSure)
	}
}

func lifts(n *rules.Node) bool {
	return n.HasCost && n.Cost == 0 || n.Unlimited != nil && len(n.Unlimited.Replaces) > 0 ||
		slices.ContainsFunc(n.Limits, func(l *rules.Limit) bool { return len(l.Replaces) > 0 })
}

func (all *meetings) add(m meeting) {
	if m.limit.Algorithm != bucket.Concurrent {
		all.rates = append(all.rates, m)
	}
	if m.limit.Align == bucket.Anchored {
		all.anchored = append(all.anchored, m)
	}
	switch {
	case m.limit.Holds():
		all.holding = append(all.holding, m)
		all.byLimit[m.limit] = append(all.byLimit[m.limit], m)
	case m.limit.ChargeAlways:
		all.always = true
	default:
		all.plain = true
	}
}

// inBucketOf returns the meeting that leads to the same bucket as another descriptor's, if there is one.
func (all *meetings) inBucketOf(other meeting) (meeting, bool) {
	same := func(a, b entry) bool { return a.key == b.key && !a.input.differsFrom(b.input) }
	for _, m := range all.byLimit[other.limit] {
		if slices.EqualFunc(m.entries, other.entries, same) {
			return m, true
		}
	}
	return meeting{}, false
}
