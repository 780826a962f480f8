package rules

import (
	"regexp"
	"slices"
)

// A Node is one item of `descriptors`, with its repeats merged in. Treat it as read-only.
type Node struct {
	Key            string // may hold `*`
	Selector       Selector
	ShareThreshold bool
	Limits         []*Limit   // enforced and shadow, in file order
	Unlimited      *Unlimited // nil unless `unlimited: true`
	Cost           int64      // counts only if HasCost
	HasCost        bool
	Position       Position // of its first appearance
	Children       []*Node  // in file order

	// These are envoyproxy/ratelimit's, and play no part in matching.
	QuotaMode, DetailedMetric, ValueToMetric bool
	Metadata                                 map[string]any

	parent                 *Node
	depth                  int    // 1 at the top
	order                  int    // among its siblings
	path                   string // the label of its unnamed limits
	sharedAs               part   // stands for the entry's value under ShareThreshold
	shares                 bool   // it or an ancestor has ShareThreshold
	hasEnforced, hasShadow bool   // Unlimited counts as either
	keyGlob                glob   // nil unless Key holds `*`
	values                 *valueSet
	regex                  *regexp.Regexp
	index                  nodeIndex
}

// Unlimited is a rate_limit that lifts the limits of its depth.
type Unlimited struct {
	Name     string
	Replaces []string
	Shadow   bool
	Position Position
}

// A Selector says which values of its key a node is for.
type Selector struct {
	Kind   SelectorKind
	Values []string // sorted; one for Value and Regex, none for AnyValue. They may be secrets
}

// A SelectorKind is the way in which a node names its values.
type SelectorKind uint8

// The kinds of selector. Value and Values may hold `*` patterns.
const (
	AnyValue SelectorKind = iota
	Value
	Values
	Regex
	CIDR
)

// String is the kind's key in rule files.
func (k SelectorKind) String() string {
	return [...]string{"any value", "value", "values", "regex", "cidr"}[k]
}

// Accepts reports whether the node is for the entry, as it is after `keys`,
// leaving aside whether a sibling comes first.
func (n *Node) Accepts(e Entry) bool {
	if n.Key != e.Key && (n.keyGlob == nil || !n.keyGlob.matches(e.Key)) {
		return false
	}
	switch {
	case n.regex != nil:
		return n.regex.MatchString(e.Value)
	case n.values != nil:
		return n.values.contains(e.Value)
	}
	return n.Selector.Kind == AnyValue || n.Selector.Values[0] == e.Value
}

// A nodeIndex finds the siblings that accept an entry.
type nodeIndex struct {
	byKey    table[*keyNodes]
	wildKeys []*Node // with `*` in the key
}

// keyNodes are the siblings that have one key.
type keyNodes struct {
	exact    table[[]*Node] // a `value` first, then `values` in file order
	patterns []*Node
	fallback *Node
}

func (x *nodeIndex) add(n *Node) {
	if n.keyGlob != nil {
		x.wildKeys = append(x.wildKeys, n)
		return
	}
	same := x.byKey.get(n.Key)
	if same == nil {
		same = &keyNodes{}
		x.byKey.put(n.Key, same)
	}
	kind := n.Selector.Kind
	if kind == AnyValue {
		same.fallback = n
	}
	isPattern := kind == Regex || kind == CIDR
	for _, value := range n.Selector.Values {
		switch {
		case kind == Value: // a pattern too is exact for its own text, as in envoyproxy/ratelimit
			isPattern = isGlob(value)
			same.exact.put(value, slices.Insert(same.exact.get(value), 0, n))
		case kind != Values || isGlob(value):
			isPattern = true
		default:
			same.exact.put(value, append(same.exact.get(value), n))
		}
	}
	if isPattern {
		same.patterns = append(same.patterns, n)
	}
}

// each calls yield once for every node that accepts the entry, best first,
// until it returns false.
func (x *nodeIndex) each(e Entry, yield func(*Node) bool) {
	var exact, patterns []*Node
	var fallback *Node
	if same := x.byKey.get(e.Key); same != nil {
		exact, patterns, fallback = same.exact.get(e.Value), same.patterns, same.fallback
	}
	for _, n := range exact {
		if !yield(n) {
			return
		}
	}
	for wild := x.wildKeys; len(patterns)+len(wild) > 0; {
		var n *Node
		if len(wild) == 0 || len(patterns) > 0 && patterns[0].order < wild[0].order {
			n, patterns = patterns[0], patterns[1:]
		} else {
			n, wild = wild[0], wild[1:]
		}
		if n.Accepts(e) && !slices.Contains(exact, n) && !yield(n) {
			return
		}
	}
	if fallback != nil {
		yield(fallback)
	}
}

// Parent returns the node above, or nil at the top.
func (n *Node) Parent() *Node { return n.parent }
