package admin

import (
	"slices"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/observe/insight"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A pager counts rows as they are found, so that only those on the page need be described.
type pager struct {
	offset, limit int
	total, shown  int
}

// next counts a row, and reports whether it is on the page.
func (p *pager) next() bool {
	p.total++
	if p.total <= p.offset || p.shown == p.limit {
		return false
	}
	p.shown++
	return true
}

func (p *pager) omitted() int { return p.total - p.shown }

// A ruleTree describes the part of one domain's rules that is on a page. Its rows are the nodes
// that the search finds, depth first, and then the items of lists and tiers that it finds.
type ruleTree struct {
	api    *api
	domain *rules.Domain
	search *naming.Search
	view   *insight.View
	rows   *pager // shared by all domains
}

func (t ruleTree) describe() wire.Domain {
	d, omittedBefore := t.domain, t.rows.omitted()
	out := wire.Domain{
		Name: d.Name, Matching: "exact", TiersFrom: d.Tiers.From, Tiers: tierNames(d), NotInBucket: keysNotInBucket(d),
		Whitelist: len(d.Whitelist), Blacklist: len(d.Blacklist), Nodes: t.nodes(d.Nodes, t.search),
	}
	if d.Hierarchical {
		out.Matching = "hierarchical"
	}
	if t.search != nil {
		out.Nodes = append(out.Nodes, t.items("whitelist", d.Whitelist)...)
		out.Nodes = append(out.Nodes, t.items("blacklist", d.Blacklist)...)
		out.Nodes = append(out.Nodes, t.items(tierKey, d.Tiers.Members)...)
	}
	out.Omitted = t.rows.omitted() - omittedBefore
	return out
}

// nodes also returns a node that is not a row of the page, if one beneath it is.
// wanted is what the nodes above have left of the search.
func (t ruleTree) nodes(nodes []*rules.Node, wanted *naming.Search) []wire.Node {
	out := []wire.Node{}
	for _, n := range nodes {
		rest := wanted.After(t.domain.Name, n)
		if rest != nil && t.findsInColumns(n) {
			rest = nil
		}
		isOnPage := rest == nil && t.rows.next()
		children := t.nodes(n.Children, rest)
		if isOnPage || len(children) > 0 {
			out = append(out, t.node(n, children))
		}
	}
	return out
}

// findsInColumns reports whether the search finds what a node's row shows beside its name.
func (t ruleTree) findsInColumns(n *rules.Node) bool {
	return t.search.FindsText(n.Position.String()) || n.Unlimited != nil && t.search.FindsText("unlimited") ||
		slices.ContainsFunc(n.Limits, func(l *rules.Limit) bool {
			return t.search.FindsText(l.Label, ruletext.Rate(l), l.Algorithm.String(), ruletext.Hold(l)) ||
				t.search.FindsText(ruletext.PlanTerms(l)...) || l.Shadow && t.search.FindsText("shadow")
		})
}

func (t ruleTree) node(n *rules.Node, children []wire.Node) wire.Node {
	name := t.api.ruleStyle(t.domain.Name, t.search).Node(n)
	node := wire.Node{
		Name: name.Text, Clients: t.api.clientsAmong(t.domain, name.Entries), Position: n.Position.String(),
		Unlimited: n.Unlimited != nil, Limits: each(n.Limits, t.limit), Children: children,
	}
	if n.HasCost {
		node.Cost = &n.Cost
	}
	return node
}

func (t ruleTree) limit(l *rules.Limit) wire.Limit {
	hits := t.view.Hits(l)
	allowed, refused := split(hits.Counts)
	out := wire.Limit{
		Limit: l.Label, Rate: ruletext.Rate(l), Capacity: l.Capacity(), Algorithm: l.Algorithm.String(),
		Shadow: l.Shadow, Allowed: allowed, Refused: refused, Incomplete: hits.Incomplete,
		Settled: l.Settled, MaxHoldSeconds: l.MaxHold().Seconds(), PlanTerms: planTermsOf(l),
	}
	if l.Holds() {
		c := t.view.HoldsOf(l)
		out.Holds = &wire.Holds{Taken: c.Taken, Ended: c.Ended, Lapsed: c.Lapsed, Late: c.Late, Unheld: c.Unheld, OftenOverdue: oftenOverdue(c)}
	}
	return out
}

// items gives the items of a list, or the members of the tiers, as nodes without limits.
func (t ruleTree) items(list string, items []rules.Item) (out []wire.Node) {
	d := t.domain
	for _, item := range items {
		heading, e := list, rules.Entry{Key: item.Group, Value: item.Value}
		if list == tierKey {
			heading, e.Key = "tier "+mask.Plain(item.Group), d.Tiers.From
		}
		isFound := t.search.FindsEntries(d.Name, e) || t.search.FindsText(heading, item.Position.String())
		if isFound && t.rows.next() {
			entries := []rules.Entry{e}
			out = append(out, wire.Node{
				Name: heading + ": " + t.api.Names.Text(d.Name, entries), Clients: t.api.clientsAmong(d, entries), List: list,
				Position: item.Position.String(), Limits: []wire.Limit{}, Children: []wire.Node{},
			})
		}
	}
	return out
}
