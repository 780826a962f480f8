package rules

import (
	"slices"

	"github.com/weir-ratelimit/weir/internal/text/address"
)

// An Entry is one key and value of a descriptor. Either may hold any bytes.
type Entry struct{ Key, Value string }

// A Listing says which list holds a descriptor. If several do, the greatest
// Listing counts, so the blacklist wins over the whitelist.
//
// Deprecated: exported only for Weir's own packages.
type Listing uint8

// The listings.
//
// Deprecated: exported only for Weir's own packages.
const (
	Unlisted Listing = iota
	Whitelisted
	Blacklisted
)

// A Match is what the rules say of one descriptor. Reuse one to avoid allocation.
//
// Deprecated: exported only for Weir's own packages.
type Match struct {
	Entries   []Entry  // with their values normalised, the tier inserted, and the reserved ones taken out
	Listing   Listing  // a descriptor that is on a list meets no limits
	Limits    []Met    // shallowest first
	Unlimited int      // the depth of the deepest `unlimited: true` that was met, or 0
	Replaces  []string // the names of the limits that the rules met here switch off
	Cost      int64    // multiplies the descriptor's cost

	domain    *Domain
	tierDepth int       // the depth of the inserted tier entry, or 0 if there is none
	costDepth int       // the depth of the node that set Cost
	best      []winners // under hierarchical matching, best[i] holds the winners for Entries[i]

	anchor     string  // as it was sent
	reservedAt []int   // the places of the caller's reserved entries
	unreserved []Entry // memory for the others
}

// A Met is a limit that a descriptor meets.
//
// Deprecated: exported only for Weir's own packages.
type Met struct {
	Limit *Limit
	Depth int // how many of the Match's Entries lead to it
}

// winners are the nodes whose limits apply at one depth. Enforced and shadow
// limits each have their own, so adding a shadow limit never hides an enforced one.
type winners struct{ enforced, shadow *Node }

// Match fills m with what the rules say of a descriptor. It does not change entries.
//
// Deprecated: exported only for Weir's own packages.
func (d *Domain) Match(entries []Entry, m *Match) {
	m.prepare(d, m.withoutReserved(entries))
	if m.Listing == Unlisted {
		m.MeetLimits()
	}
}

func (m *Match) prepare(d *Domain, entries []Entry) {
	m.domain, m.Listing, m.Cost = d, Unlisted, 1
	m.Unlimited, m.tierDepth, m.costDepth = 0, 0, 0
	m.Entries, m.Limits, m.Replaces, m.best = m.Entries[:0], m.Limits[:0], m.Replaces[:0], m.best[:0]
	for _, e := range entries {
		m.Entries = append(m.Entries, m.screen(e))
	}
	if d.Tiers.From != "" {
		m.insertTier(entries)
	}
}

// MeetLimits walks the rules. Match does that itself, unless a list holds the descriptor.
func (m *Match) MeetLimits() {
	switch {
	case len(m.Entries) == 0:
		// There are no limits to look for.
	case m.domain.Hierarchical:
		m.matchHierarchy()
	default:
		m.matchExact()
	}
}

// GivenDepth returns how many of the caller's entries lead to met. Unlike
// met.Depth, it does not count an inserted tier, and counts the reserved entries on the way.
func (m *Match) GivenDepth(met Met) int {
	depth := met.Depth
	if m.tierDepth > 0 && depth >= m.tierDepth {
		depth--
	}
	for _, at := range m.reservedAt {
		if at < depth {
			depth++
		}
	}
	return depth
}

// screen returns the entry with its value normalised, and notes in m.Listing
// whether a list holds it.
func (m *Match) screen(e Entry) Entry {
	g := given{sent: e.Value}
	if r := m.domain.keyRules.get(e.Key); r == nil {
		g.value = address.Canonical(g.sent) // this step applies to every key
	} else {
		g.value = r.Normalize(g.sent)
		switch {
		case r.blacklist.contains(g):
			m.Listing = Blacklisted
		case m.Listing == Unlisted && r.whitelist.contains(g):
			m.Listing = Whitelisted
		}
	}
	if a := m.domain.added; a != nil {
		m.Listing = max(m.Listing, a.listing(e.Key, g))
	}
	return Entry{e.Key, g.value}
}

// insertTier puts a tier entry before the entry that `tiers.from` names. A
// descriptor that already has a tier entry keeps its own.
func (m *Match) insertTier(sent []Entry) {
	d := m.domain
	from := m.indexOf(d.Tiers.From)
	if from < 0 || m.indexOf(tierKey) >= 0 {
		return
	}
	tier := d.Tiers.Default
	if member := d.member(given{sent[from].Value, m.Entries[from].Value}); member != nil {
		tier = member.Group
	}
	if tier != "" {
		m.Entries = slices.Insert(m.Entries, from, m.screen(Entry{tierKey, tier}))
		m.tierDepth = from + 1
	}
}

func (m *Match) indexOf(key string) int {
	return slices.IndexFunc(m.Entries, func(e Entry) bool { return e.Key == key })
}

// matchExact follows the best node for each entry, and takes the last one's limits.
func (m *Match) matchExact() {
	index := &m.domain.index
	var node *Node
	for _, e := range m.Entries {
		node = index.best(e)
		if node == nil {
			return
		}
		m.noteCost(node)
		index = &node.index
	}
	m.meetEnforced(node)
	m.meetShadow(node)
	if node.Unlimited != nil {
		m.Unlimited = node.depth
	}
}

// matchHierarchy takes the limits of the best node at every depth.
func (m *Match) matchHierarchy() {
	m.search(&m.domain.index, 0)
	for _, w := range m.best {
		if w.enforced != nil {
			m.meetEnforced(w.enforced)
		}
		if w.shadow != nil {
			m.meetShadow(w.shadow)
		}
	}
}

// search walks every path of nodes that accepts the entries from i on. It takes
// the best path first, so at each depth the first node with enforced limits wins,
// and so does the first with shadow limits. It visits no node twice, so its work
// is bounded by the size of the rules.
func (m *Match) search(index *nodeIndex, i int) {
	if i == len(m.best) {
		m.best = append(m.best, winners{})
	}
	index.each(m.Entries[i], func(n *Node) bool {
		w := &m.best[i]
		if w.enforced == nil && n.hasEnforced {
			w.enforced = n
		}
		if w.shadow == nil && n.hasShadow {
			w.shadow = n
		}
		m.noteCost(n)
		if i+1 < len(m.Entries) && len(n.Children) > 0 {
			m.search(&n.index, i+1)
		}
		return true
	})
}

// noteCost keeps the deepest `cost`. Of several at one depth, the first seen stays.
func (m *Match) noteCost(n *Node) {
	if n.HasCost && n.depth > m.costDepth {
		m.Cost, m.costDepth = n.Cost, n.depth
	}
}

func (m *Match) meetEnforced(n *Node) {
	if u := n.Unlimited; u != nil && !u.Shadow {
		m.Unlimited = n.depth
		m.Replaces = append(m.Replaces, u.Replaces...)
	}
	for _, l := range n.Limits {
		if !l.Shadow {
			m.Limits = append(m.Limits, Met{l, n.depth})
			m.Replaces = append(m.Replaces, l.Replaces...)
		}
	}
}

func (m *Match) meetShadow(n *Node) {
	for _, l := range n.Limits {
		if l.Shadow {
			m.Limits = append(m.Limits, Met{l, n.depth})
		}
	}
}
