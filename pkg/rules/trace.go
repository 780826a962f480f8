package rules

import (
	"cmp"
	"slices"
)

// A Trace is a Match with the rules that led to it, for showing to people.
//
// Deprecated: exported only for Weir's own packages.
type Trace struct {
	Match
	Listed *Item  // the item of the list that decided, if one did
	Tier   string // the tier that was inserted, if one was
	Member *Item  // what chose that tier; nil for the default
	Steps  []Step // depth first, best first
}

// A Step is a node that accepted its entry.
//
// Deprecated: exported only for Weir's own packages.
type Step struct {
	Node       *Node
	Depth      int
	PassedOver bool // exact matching followed an earlier sibling instead
}

// Trace calls Match, and then walks the same indexes again to record the steps.
// The second walk keeps that recording out of Match, which every request runs.
//
// Deprecated: exported only for Weir's own packages.
func (d *Domain) Trace(entries []Entry) *Trace {
	t := &Trace{}
	d.Match(entries, &t.Match)
	entries = t.withoutReserved(entries)
	sent := entries
	if t.tierDepth > 0 {
		sent = slices.Insert(slices.Clone(entries), t.tierDepth-1, t.Entries[t.tierDepth-1])
		t.Tier = t.Entries[t.tierDepth-1].Value
		t.Member = d.member(given{sent[t.tierDepth].Value, t.Entries[t.tierDepth].Value})
	}
	if t.Listing != Unlisted {
		t.findListed(sent)
	} else if len(entries) > 0 {
		t.walk(&d.index, 1)
	}
	return t
}

// findListed looks in the files' list, and then in the one added at run time, whose items have no Position.
func (t *Trace) findListed(sent []Entry) {
	d := t.domain
	look := func(set *valueSet, items []Item, g given) {
		if t.Listed == nil && set != nil {
			if id, ok := set.find(g); ok {
				t.Listed = &items[id]
			}
		}
	}
	for i, e := range t.Entries {
		g := given{sent[i].Value, e.Value}
		r, a := cmp.Or(d.keyRules.get(e.Key), &keyRules{}), cmp.Or(d.added, &added{})
		if t.Listing == Blacklisted {
			look(&r.blacklist, d.Blacklist, g)
			t.Listed = cmp.Or(t.Listed, a.blacklist[e.Key].find(g))
		} else {
			look(&r.whitelist, d.Whitelist, g)
			t.Listed = cmp.Or(t.Listed, a.whitelist[e.Key].find(g))
		}
	}
}

func (t *Trace) walk(index *nodeIndex, depth int) {
	passedOver := false
	index.each(t.Entries[depth-1], func(n *Node) bool {
		t.Steps = append(t.Steps, Step{n, depth, passedOver})
		if !passedOver && depth < len(t.Entries) {
			t.walk(&n.index, depth+1)
		}
		passedOver = !t.domain.Hierarchical
		return true
	})
}

// Path names the node by the keys that lead to it. Values that could identify a client are masked.
func (n *Node) Path() string { return n.path }
