package explain

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func whyUnknown(set *rules.Set, name string) string {
	return fmt.Sprintf("the rules have no domain %s, so every request passes; %s", descriptor.Quote(name), suggest(name, descriptor.Domains(set)))
}

// whyUnmatched says where the best path through the rules ended, and finds the rule most like the descriptor.
func (x Explainer) whyUnmatched(d *rules.Domain, t *rules.Trace) (why string, nearest *Rule) {
	var end rules.Step
	for _, step := range t.Steps {
		if !step.PassedOver && step.Depth > end.Depth {
			end = step
		}
	}
	why = x.whyStopped(d, t.Entries, end)
	if node, cost := x.nearestNode(d, t.Entries); node != nil {
		nearest = new(x.ruleOf(node, t.Entries))
		if cost == 0 && !d.Hierarchical && node != end.Node {
			why += ". The nearest rule fits, but exact matching never goes back to it; `matching: hierarchical` would"
		}
	}
	return why, nearest
}

func (x Explainer) whyStopped(d *rules.Domain, entries []rules.Entry, end rules.Step) string {
	next, name, place := d.Nodes, "", "at the top level"
	if end.Node != nil {
		name = x.nameOf(end.Node, entries)
		next, place = end.Node.Children, "under "+name
	}
	keys := keysOf(next)
	// Clients do not send a tier, but the key that it comes from.
	hasTier := slices.ContainsFunc(entries, func(e rules.Entry) bool { return e.Key == "tier" || e.Key == d.Tiers.From })
	if at := slices.Index(keys, "tier"); at >= 0 && d.Tiers.From != "" && !hasTier {
		keys[at] = d.Tiers.From
		keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	}
	switch {
	case len(entries) == 0:
		return "the descriptor has no entries"
	case len(next) == 0 && end.Node == nil:
		return "the domain has no descriptors"
	case len(next) == 0 && !hasLimit(end.Node):
		return name + " has no rate_limit"
	case end.Depth == len(entries):
		return fmt.Sprintf("the descriptor ends at %s, which has no rate_limit; the rules go on with %s", name, list(keys))
	}
	key := entries[end.Depth].Key
	later := slices.IndexFunc(entries[end.Depth:], func(e rules.Entry) bool { return slices.Contains(keys, e.Key) })
	switch {
	case len(next) == 0:
		return fmt.Sprintf("the rules end at %s, but the descriptor goes on with %s; exact matching needs a node for every entry, and `matching: hierarchical` does not",
			name, descriptor.Quote(key))
	case later == 0:
		return fmt.Sprintf("no node for %s %s accepts this value", descriptor.Quote(key), place)
	case later > 0:
		return fmt.Sprintf("order counts: %s the rules expect %s, but %s comes before it", place, descriptor.Quote(entries[end.Depth+later].Key), descriptor.Quote(key))
	}
	return fmt.Sprintf("no node %s has the key %s; %s", place, descriptor.Quote(key), suggest(key, keys))
}

func keysOf(nodes []*rules.Node) []string {
	keys := make([]string, len(nodes))
	for i, n := range nodes {
		keys[i] = n.Key
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func list(words []string) string {
	const most = 8
	var shown []string
	for _, word := range words[:min(len(words), most)] {
		shown = append(shown, descriptor.Quote(word))
	}
	if len(words) > most {
		shown = append(shown, "...")
	}
	return strings.Join(shown, ", ")
}

func suggest(word string, choices []string) string {
	best, least := "", 0.51
	for _, choice := range choices {
		if d := unlikeness(word, choice); d < least {
			best, least = choice, d
		}
	}
	if best != "" {
		return "did you mean " + descriptor.Quote(best) + "?"
	}
	return "the choices are " + list(choices)
}

// unlikeness is from 0, for words that differ at most in case, to 1. It looks at a bounded part of each.
func unlikeness(a, b string) float64 {
	const most = 64
	a, b = strings.ToLower(a[:min(len(a), most)]), strings.ToLower(b[:min(len(b), most)])
	return float64(levenshtein.ComputeDistance(a, b)) / float64(max(len(a), len(b), 1))
}

// nearestNode returns the node with a rate_limit whose path takes the cheapest
// edits to become the entries, and their cost. A missing or surplus entry costs 1.
func (x Explainer) nearestNode(d *rules.Domain, entries []rules.Entry) (best *rules.Node, least float64) {
	least = math.Inf(1)
	// above[i] is the cost of turning the path to the nodes' parent into entries[:i].
	var walk func(nodes []*rules.Node, above []float64)
	walk = func(nodes []*rules.Node, above []float64) {
		row := make([]float64, len(above))
		for _, n := range nodes {
			row[0] = above[0] + 1
			for i, e := range entries {
				row[i+1] = min(above[i]+x.changeCost(n, e), above[i+1]+1, row[i]+1)
			}
			if cost := row[len(entries)]; hasLimit(n) && cost < least {
				best, least = n, cost
			}
			if len(n.Children) > 0 {
				walk(n.Children, row)
			}
		}
	}
	top := make([]float64, len(entries)+1)
	for i := range top {
		top[i] = float64(i)
	}
	walk(d.Nodes, top)
	return best, least
}

// changeCost makes a wrong value cheaper than a wrong key, and an unrelated key dearer than a gap.
func (x Explainer) changeCost(n *rules.Node, e rules.Entry) float64 {
	if n.Accepts(e) {
		return 0
	}
	valueCost := 0.0
	if !n.Accepts(rules.Entry{Key: n.Key, Value: e.Value}) {
		least := 1.0
		for _, value := range n.Selector.Values {
			if x.Mask != nil {
				value = x.Mask(n.Key, value) // or the choice of the nearest rule would tell which guess at a secret is closer
			}
			least = min(least, unlikeness(value, e.Value))
		}
		valueCost = 0.1 + 0.4*least
	}
	if n.Key != e.Key {
		return 0.5 + 2*unlikeness(n.Key, e.Key) + valueCost
	}
	return valueCost
}
