package admin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// An override names only part of a descriptor, such as tier=pro. To learn what
// it does, Weir makes up whole descriptors with that part in them, called probes,
// and puts those through the same matching as a request.

const (
	maxProbes = 50
	// newID stands for an entry that has not been stored.
	newID = "new"
)

// A prober makes a probe for each way through the rules that takes some entries to a limit.
type prober struct {
	domain      *rules.Domain
	label       string // of the limit; empty for any
	choosesTier bool   // one of the entries decides the tier, so matching will insert it
	probes      [][]rules.Entry
	incomplete  bool // some ways were not followed

	// A look-up wants only buckets that a client can really have, so it makes up no value.
	exactly  bool
	tier     string   // the client's
	openKeys []string // the keys for which it would have had to
}

func probe(d *rules.Domain, entries []rules.Entry, label string) *prober {
	return (&prober{domain: d, label: label}).start(entries)
}

// probeExactly completes a client's entries only with values that the rules spell out.
func probeExactly(d *rules.Domain, entries []rules.Entry, tier string) *prober {
	return (&prober{domain: d, exactly: true, tier: tier}).start(entries)
}

func (p *prober) start(entries []rules.Entry) *prober {
	d := p.domain
	p.choosesTier = slices.ContainsFunc(entries, func(e rules.Entry) bool { return e.Key == d.Tiers.From })
	entries = where(descriptor.Normalize(d.Keys, entries), func(e rules.Entry) bool { return !p.choosesTier || e.Key != tierKey })
	p.walk(d.Nodes, nil, entries)
	return p
}

func (p *prober) walk(nodes []*rules.Node, path, unplaced []rules.Entry) {
	for _, n := range nodes {
		if len(p.probes) >= maxProbes {
			p.incomplete = true
			return
		}
		switch at := slices.IndexFunc(unplaced, n.Accepts); {
		case at >= 0:
			p.enter(n, append(slices.Clip(path), unplaced[at]), slices.Delete(slices.Clone(unplaced), at, at+1))
		case n.Key == tierKey && p.choosesTier:
			if p.tier == "" || n.Accepts(rules.Entry{Key: tierKey, Value: p.tier}) {
				p.enter(n, path, unplaced)
			}
		case !p.mayLeadOn(n, unplaced):
		case p.exactly:
			p.enterWithItsValues(n, path, unplaced)
		default:
			p.enterWithSample(n, path, unplaced)
		}
	}
}

func (p *prober) mayLeadOn(n *rules.Node, unplaced []rules.Entry) bool {
	hasNoPlace := func(e rules.Entry) bool { return !hasKey(n.Children, e.Key) }
	return !slices.ContainsFunc(unplaced, hasNoPlace) && (p.label == "" || hasLimit([]*rules.Node{n}, p.label))
}

func (p *prober) enterWithSample(n *rules.Node, path, unplaced []rules.Entry) {
	const anything = "x"
	sample := rules.Entry{Key: strings.ReplaceAll(n.Key, "*", anything), Value: anything}
	switch {
	case n.Selector.Kind == rules.Regex:
		p.incomplete = true // there is no simple way to make up a value for it
		return
	case n.Selector.Kind != rules.AnyValue:
		sample.Value = strings.ReplaceAll(n.Selector.Values[0], "*", anything)
	case n.Key == tierKey:
		sample.Value = cmp.Or(p.domain.Tiers.Default, anything)
	}
	p.enter(n, append(slices.Clip(path), sample), unplaced)
}

func (p *prober) enterWithItsValues(n *rules.Node, path, unplaced []rules.Entry) {
	isText := (n.Selector.Kind == rules.Value || n.Selector.Kind == rules.Values) && !strings.Contains(n.Key, "*")
	isOpen := !isText
	for _, value := range n.Selector.Values {
		_, _, isPattern := n.Ends(value)
		switch {
		case !isText || isPattern && !n.ShareThreshold:
			isOpen = true
		case len(p.probes) >= maxProbes:
			p.incomplete = true
		default:
			p.enter(n, append(slices.Clip(path), rules.Entry{Key: n.Key, Value: value}), unplaced)
		}
	}
	if isOpen && !slices.Contains(p.openKeys, n.Key) && hasAnyLimit(n) {
		p.openKeys = append(p.openKeys, n.Key)
	}
}

func hasAnyLimit(n *rules.Node) bool {
	return len(n.Limits) > 0 || slices.ContainsFunc(n.Children, hasAnyLimit)
}

func (p *prober) enter(n *rules.Node, path, unplaced []rules.Entry) {
	isWanted := func(l *rules.Limit) bool { return p.label == "" || l.Label == p.label }
	if len(unplaced) == 0 && slices.ContainsFunc(n.Limits, isWanted) {
		p.probes = append(p.probes, path)
	}
	p.walk(n.Children, path, unplaced)
}

// A meeting is one limit that one descriptor meets.
type meeting struct {
	domain  string
	entries []rules.Entry // with the tier inserted, so that they meet the same limits without the run-time tiers
	index   int           // of the limit, among those that the entries meet
	rule    *rules.Limit  // as the files have it
}

func meetings(d *rules.Domain, entries []rules.Entry) (all []meeting) {
	var m rules.Match
	d.Match(entries, &m)
	for i, met := range m.Limits {
		all = append(all, meeting{d.Name, m.Entries, i, met.Limit})
	}
	return all
}

// under returns the limit as the set's overrides and grants change it.
func (at meeting) under(set *rules.Set) *rules.Limit {
	var m rules.Match
	set.Domain(at.domain).Match(at.entries, &m)
	m.ApplyOverrides()
	if at.index >= len(m.Limits) {
		return at.rule // one of the set's lists holds the client
	}
	return m.Limits[at.index].Limit
}

// reach returns the limits that an override or a grant would change if it were the only one.
// If there are none and sure is false, it may still change some.
func reach(set *rules.Set, e control.Entry) (reached []meeting, sure bool) {
	d, alone := set.Domain(e.Domain), control.InForce(set, e)
	p := probe(d, e.Entries, e.Limit)
	for _, entries := range p.probes {
		for _, at := range meetings(d, entries) {
			isKnown := slices.ContainsFunc(reached, func(other meeting) bool { return other.rule == at.rule })
			if !isKnown && len(at.under(alone).Overrides) > 0 {
				reached = append(reached, at)
			}
		}
	}
	return reached, !p.incomplete
}
