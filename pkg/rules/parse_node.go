package rules

import (
	"reflect"

	"github.com/weir-ratelimit/weir/internal/text/pattern"
	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A nodeID is the same for the siblings that merge.
type nodeID struct {
	siblings *nodeIndex
	key      string
	selector part
}

// readNodes reads `descriptors`. The parent is nil at the top.
func (p *parser) readNodes(d *Domain, parent *Node, list field) {
	above := p.inOtherSpelling
	defer func() { p.inOtherSpelling = above }()
	for _, item := range p.items(list) {
		p.inOtherSpelling = above
		m, ok := p.fields(field{name: "a descriptor", key: item.key, value: item.value}, nodeSection)
		if !ok {
			continue
		}
		n := p.readNode(d, parent, m)
		if cost, ok := p.integer(m.get("cost"), 0, bucket.MaxCount); ok && p.agree(n, m.get("cost"), cost) {
			n.Cost, n.HasCost = cost, true
		}
		p.readCompatibility(n, m)
		shadow := p.flag(m.get("shadow_mode"))
		for _, limit := range p.items(m.get("rate_limit")) {
			p.readLimit(d, n, limit, shadow)
		}
		p.readNodes(d, n, m.get("descriptors"))
	}
}

// readNode returns the node for the mapping's key and selector: an earlier sibling, or a new one.
func (p *parser) readNode(d *Domain, parent *Node, m mapping) *Node {
	before := len(p.problems)
	n := &Node{Position: p.position(m.node), parent: parent, depth: 1}
	n.Key = p.requiredWord(m, "key", "name the descriptor entry that this rule is for")
	if IsReserved(n.Key) {
		p.warn(m.get("key").value, quoted(n.Key)+" is taken out before matching, so this rule is never met", "remove the rule, and keep the entry in Envoy's descriptor")
	}
	if pattern.IsGlob(n.Key) {
		n.keyGlob = pattern.NewGlob(n.Key)
	}
	n.steps = d.Keys[n.Key].steps()
	p.readSelector(n, m)
	if m.faulty || len(p.problems) > before {
		return n // kept out of the tree, where it could cause false conflicts
	}
	n.ShareThreshold = p.flag(m.get("share_threshold"))
	if n.ShareThreshold && n.keyGlob == nil && n.patterns == nil && n.Selector.Kind != Values {
		p.fail(m.get("share_threshold").key, "`share_threshold` has nothing to share", "it needs `values`, `regex`, `cidr` or a `value` with `*`")
	}
	n.sharedAs, n.shares = n.Selector.part(), n.ShareThreshold

	siblings, index := &d.Nodes, &d.index
	if parent != nil {
		siblings, index = &parent.Children, &parent.index
		n.depth, n.shares = parent.depth+1, n.shares || parent.shares
	}
	if first := p.earlierSibling(index, n); first != nil {
		p.inOtherSpelling = p.inOtherSpelling || !p.spelledAlike(first.Position, n.Position)
		if first.ShareThreshold != n.ShareThreshold {
			p.conflict(m.node, "`share_threshold` conflicts with the same descriptor at "+first.Position.String(), "set it on both, or on neither")
		}
		return first
	}
	n.order, n.path = len(*siblings), nodePath(n)
	*siblings = append(*siblings, n)
	index.add(n)
	if n.ShareThreshold {
		d.sharing = append(d.sharing, n)
	}
	return n
}

// earlierSibling returns the node that n repeats. Otherwise it returns nil, and n must be added to the index.
func (p *parser) earlierSibling(index *nodeIndex, n *Node) *Node {
	// Exact values are the bulk of a large file, and the index has them already.
	if n.Selector.Kind == Value && n.patterns == nil && n.keyGlob == nil {
		if same := index.byKey.get(n.Key); same != nil {
			if found := same.exact.get(n.Selector.Values[0]); len(found) > 0 && found[0].Selector.Kind == Value {
				return found[0]
			}
		}
		return nil
	}
	id := nodeID{index, n.Key, n.sharedAs}
	first := p.nodes[id]
	if first == nil {
		p.nodes[id] = n
	}
	return first
}

// readCompatibility reads the keys that are kept for envoyproxy/ratelimit's sake.
func (p *parser) readCompatibility(n *Node, m mapping) {
	p.readFlag(n, m.get("quota_mode"), &n.QuotaMode)
	for _, l := range n.Limits { // of an earlier sibling that this one repeats
		l.Quota = l.Quota || n.QuotaMode
	}
	p.readFlag(n, m.get("detailed_metric"), &n.DetailedMetric)
	p.readFlag(n, m.get("value_to_metric"), &n.ValueToMetric)
	for _, f := range p.pairsOf(m.get("metadata"), anyField) {
		value := p.metadataValue(f)
		if first, ok := n.Metadata[f.name]; ok && !reflect.DeepEqual(first, value) {
			p.conflict(f.value, "metadata "+quoted(f.name)+" conflicts with that of the same descriptor at "+n.Position.String(), "make them agree, or remove one")
			continue
		}
		if n.Metadata == nil {
			n.Metadata = map[string]any{}
		}
		n.Metadata[f.name] = value
	}
}

func (p *parser) readFlag(n *Node, f field, dst *bool) {
	if value := p.flag(f); f.present() && p.agree(n, f, value) {
		*dst = value
	}
}
