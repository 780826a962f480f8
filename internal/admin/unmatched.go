package admin

import (
	"context"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/observe/metrics"
	"github.com/weir-ratelimit/weir/internal/text/address"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func (a *api) unmatched(ctx context.Context, c call) (wire.Unmatched, error) {
	view, set := a.View(ctx), a.Limiter.Rules()
	var surprising, expected []wire.Shape
	var notAddresses []wire.NonAddress
	for _, s := range where(view.Unmatched, func(s metrics.Shape) bool {
		return c.inDomain(s.Domain) && c.search.FindsText(s.Domain, strings.Join(s.Keys, ", "))
	}) {
		keys := strings.Join(s.Keys, ", ")
		shape := wire.Shape{Domain: s.Domain, UnknownDomain: s.UnknownDomain, Shape: keys, Count: s.Count, Since: s.Since}
		switch {
		case s.NotAddress:
			notAddresses = append(notAddresses, wire.NonAddress{Domain: s.Domain, Key: keys, Count: s.Count, Since: s.Since, Hint: address.Hint})
		case expectsShape(set.Domain(s.Domain), s.Keys):
			shape.Expected = true
			expected = append(expected, shape)
		default:
			surprising = append(surprising, shape)
		}
	}
	return wire.Unmatched{
		Shapes:       page(c, append(surprising, expected...), same),
		NonAddresses: page(c, notAddresses, same),
		Total:        len(surprising) + len(expected),
		Partial:      view.Partial,
	}, nil
}

// expectsShape reports whether the rules were written for descriptors with these
// keys. If they were, one meets no rule only because its values are not among those
// that the rules pick out, as with a limit on /login alone. d may be nil.
func expectsShape(d *rules.Domain, keys []string) bool {
	if d == nil || len(keys) == 0 {
		return false
	}
	if onlyForLists(d, keys) || leadsToRule(d.Nodes, keys, d.Hierarchical) {
		return true
	}
	from := slices.Index(keys, d.Tiers.From)
	return from >= 0 && leadsToRule(d.Nodes, slices.Insert(slices.Clone(keys), from, "tier"), d.Hierarchical)
}

// onlyForLists reports whether a list looks at each of the keys, and no rule starts with the first.
func onlyForLists(d *rules.Domain, keys []string) bool {
	for _, key := range keys {
		ofKey := func(item rules.Item) bool { return item.Group == key }
		if !slices.ContainsFunc(d.Whitelist, ofKey) && !slices.ContainsFunc(d.Blacklist, ofKey) {
			return false
		}
	}
	return keys[0] != d.Tiers.From && !slices.ContainsFunc(d.Nodes, func(n *rules.Node) bool { return n.Key == keys[0] })
}

// leadsToRule reports whether some values would take the keys to a limit, or to a
// node that has neither a limit nor children, and so exempts them.
func leadsToRule(nodes []*rules.Node, keys []string, surplusIgnored bool) bool {
	return slices.ContainsFunc(nodes, func(n *rules.Node) bool {
		if n.Key != keys[0] && !n.Accepts(rules.Entry{Key: keys[0]}) { // Accepts knows keys with a `*`
			return false
		}
		isRule := len(n.Limits) > 0 || n.Unlimited != nil || len(n.Children) == 0
		if len(keys) == 1 {
			return isRule
		}
		return isRule && surplusIgnored || leadsToRule(n.Children, keys[1:], surplusIgnored)
	})
}
