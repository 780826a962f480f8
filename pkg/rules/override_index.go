package rules

import (
	"net/netip"
	"slices"
)

// An overrideIndex finds the overrides that may reach a descriptor. An override
// with entries is filed under just one of them, and one without under its limit's name.
type overrideIndex struct {
	byEntry       shardedLists[Entry, *rankedOverride]
	byNetwork     shardedLists[netip.Prefix, *rankedOverride]
	bySharingNode shardedLists[*Node, *rankedOverride]
	byLimit       shardedLists[string, *rankedOverride]
}

// A rankedOverride is an Override with what requests need to know of it worked out in advance.
type rankedOverride struct {
	*Override
	targets     []target // one for each of its Entries
	specificity int
	order       int64 // an override that was added later has a higher one
}

// A target is a normalised entry of an override. Other values may count in the
// same bucket as that entry, and the override must reach them too, so a target
// also holds the network and the nodes through which they share it.
type target struct {
	Entry
	network      netip.Prefix // zero without ipv4_prefix or ipv6_prefix
	sharingNodes []*Node      // the nodes with share_threshold that matching would choose for the entry
}

func (d *Domain) newTarget(e Entry) target {
	options := d.Keys[e.Key]
	t := target{Entry: Entry{e.Key, options.Normalize(e.Value)}}
	// An operator may name a network by one of its addresses, or in CIDR form.
	if network, ok := options.network(t.Value); ok {
		t.network = network.Prefix
	}
	for _, n := range d.sharing {
		if n.Accepts(t.Entry) && d.wouldChoose(n, t.Entry) { // the first is cheap, and rules out most
			t.sharingNodes = append(t.sharingNodes, n)
		}
	}
	return t
}

// wouldChoose reports whether matching would take an entry to n, and not only to a better sibling.
func (d *Domain) wouldChoose(n *Node, e Entry) (chosen bool) {
	siblings := &d.index
	if n.parent != nil {
		siblings = &n.parent.index
	}
	siblings.each(e, func(sibling *Node) bool {
		if sibling == n {
			chosen = true
			return false
		}
		// Exact matching stops at the best sibling. Under hierarchical matching, a
		// better sibling hides n only if both have enforced limits.
		hidesN := !d.Hierarchical || sibling.hasEnforced && n.hasEnforced
		return !hidesN
	})
	return chosen
}

// fork returns a copy that may be changed while requests read the original.
func (x *overrideIndex) fork() overrideIndex {
	return overrideIndex{x.byEntry.fork(), x.byNetwork.fork(), x.bySharingNode.fork(), x.byLimit.fork()}
}

func (x *overrideIndex) isEmpty() bool { return x.byEntry.keys == 0 && x.byLimit.keys == 0 }

func (x *overrideIndex) add(d *Domain, o Override, order int64) {
	ranked := &rankedOverride{Override: &o, specificity: o.specificity(d.Keys), order: order}
	if len(o.Entries) == 0 {
		x.byLimit.add(o.Limit, ranked)
		return
	}
	for _, e := range o.Entries {
		ranked.targets = append(ranked.targets, d.newTarget(e))
	}
	// A descriptor must have all the targets, so any one of them will find the override.
	// Choosing the least used keeps short the lists that a request has to check.
	under := slices.MinFunc(ranked.targets, func(a, b target) int { return x.countUnder(a) - x.countUnder(b) })
	x.byEntry.add(under.Entry, ranked)
	if under.network.IsValid() {
		x.byNetwork.add(under.network, ranked)
	}
	for _, n := range under.sharingNodes {
		x.bySharingNode.add(n, ranked)
	}
}

// countUnder returns how many overrides are already filed where t would file one.
func (x *overrideIndex) countUnder(t target) int {
	count := len(x.byEntry.get(t.Entry)) + len(x.byNetwork.get(t.network))
	for _, n := range t.sharingNodes {
		count += len(x.bySharingNode.get(n))
	}
	return count
}

// remove takes out the override that was added with this order. It may be filed under any of its targets.
func (x *overrideIndex) remove(d *Domain, o Override, order int64) {
	hasOrder := func(other *rankedOverride) bool { return other.order == order }
	x.byLimit.remove(o.Limit, hasOrder)
	for _, e := range o.Entries {
		t := d.newTarget(e)
		x.byEntry.remove(t.Entry, hasOrder)
		x.byNetwork.remove(t.network, hasOrder)
		for _, n := range t.sharingNodes {
			x.bySharingNode.remove(n, hasOrder)
		}
	}
}

// candidates appends the overrides that may reach the match's limits. It may append one more than once.
func (x *overrideIndex) candidates(m *Match, found []*rankedOverride) []*rankedOverride {
	for _, e := range m.Entries {
		found = append(found, x.byEntry.get(e)...)
		if x.byNetwork.keys == 0 {
			continue
		}
		if network, ok := m.network(e); ok {
			found = append(found, x.byNetwork.get(network.Prefix)...)
		}
	}
	for _, met := range m.Limits {
		found = append(found, x.byLimit.get(met.Limit.Label)...)
		for n := met.Limit.node; n != nil && n.shares; n = n.parent {
			found = append(found, x.bySharingNode.get(n)...)
		}
	}
	return found
}

// allLeadTo reports whether every target is among the entries that lead to met's bucket.
func (m *Match) allLeadTo(targets []target, met Met) bool {
	for i := range targets {
		if !m.leadsTo(&targets[i], met) {
			return false
		}
	}
	return true
}

// leadsTo reports whether one of the entries that lead to met is the target, or
// shares a bucket with it. It must agree with AppendIdentity on which values share one.
func (m *Match) leadsTo(t *target, met Met) bool {
	for i, e := range m.Entries[:met.Depth] {
		if e == t.Entry {
			return true
		}
		if !m.omits(met, i) && slices.Contains(t.sharingNodes, met.sharedAt(i)) {
			return true
		}
		if t.network.IsValid() && e.Key == t.Key {
			if network, ok := m.network(e); ok && network.Prefix == t.network {
				return true
			}
		}
	}
	return false
}
