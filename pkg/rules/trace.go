package rules

// A Trace is a Match with the rules that led to it, for showing to people.
type Trace struct {
	Match
	Listed *Item  // the item of the list that decided, if one did
	Tier   string // the tier that was inserted, if one was
	Member *Item  // what chose that tier; nil for the default
	Steps  []Step // depth first, best first
}

// A Step is a node that accepted its entry.
type Step struct {
	Node       *Node
	Depth      int
	PassedOver bool // exact matching followed an earlier sibling instead
}

// Trace is Match, and then a walk of the same indexes that Match used. Match pays nothing for it.
func (d *Domain) Trace(entries []Entry) *Trace {
	t := &Trace{}
	d.Match(entries, &t.Match)
	if t.tierDepth > 0 {
		t.Tier = t.Entries[t.tierDepth-1].Value
		if id, ok := d.members.find(t.Entries[t.tierDepth].Value); ok {
			t.Member = &d.Tiers.Members[id]
		}
	}
	if t.Listing != Unlisted {
		t.findListed()
	} else if len(entries) > 0 {
		t.walk(&d.index, 1)
	}
	return t
}

func (t *Trace) findListed() {
	for _, e := range t.Entries {
		r := t.domain.keyRules.get(e.Key)
		if r == nil {
			continue
		}
		list, items := &r.whitelist, t.domain.Whitelist
		if t.Listing == Blacklisted {
			list, items = &r.blacklist, t.domain.Blacklist
		}
		if id, ok := list.find(e.Value); ok {
			t.Listed = &items[id]
			return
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
