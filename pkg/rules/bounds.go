package rules

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// The bounds on one file. They keep a mistake from taking all memory or time.
const (
	maxFileBytes = 256 << 20
	maxNesting   = 256 // lists and mappings within each other, through aliases too
	// Aliases may expand a file to baseExpansion values, plus expansionPerValue for each one written.
	baseExpansion     = 5_000_000
	expansionPerValue = 20
	bytesPerValue     = 64 // long text counts as several values
)

func tooLarge(file string) Problem {
	return Problem{Position{file, 1, 1}, fmt.Sprintf("the file is larger than %d MiB", maxFileBytes>>20), "split it: files of one domain merge"}
}

func tooDeep() (msg, hint string) {
	return fmt.Sprintf("lists and mappings nest more than %d deep", maxNesting), "use fewer levels"
}

// An extent is the size of a YAML value with its aliases expanded.
type extent struct{ values, depth int }

// A measurer finds extents in one pass over what is written, without expanding anything.
type measurer struct {
	*parser
	anchors           map[*yaml.Node]extent // those that have ended
	written, expanded int
}

// withinBounds reports the first place where a file's documents pass a bound.
func (p *parser) withinBounds(docs []*yaml.Node) bool {
	m := measurer{parser: p, anchors: map[*yaml.Node]extent{}}
	for _, doc := range docs {
		if _, ok := m.measure(doc, 0); !ok {
			return false
		}
	}
	return true
}

func (m *measurer) measure(n *yaml.Node, level int) (e extent, ok bool) {
	e.values = 1 + len(n.Value)/bytesPerValue
	m.written += e.values
	switch n.Kind {
	case yaml.AliasNode:
		if e, ok = m.anchors[n.Alias]; !ok {
			m.fail(n, "the alias lies inside its own anchor", "")
			return e, false
		}
	case yaml.MappingNode, yaml.SequenceNode:
		e.depth = 1
	}
	if level+e.depth > maxNesting {
		msg, hint := tooDeep()
		m.fail(n, msg, hint)
		return e, false
	}
	m.expanded += e.values
	if most := baseExpansion + expansionPerValue*m.written; m.expanded > most {
		m.fail(n, fmt.Sprintf("aliases expand the file to more than %d values", most), "share rules with `values` or `tiers` instead")
		return e, false
	}
	for _, child := range n.Content {
		inner, ok := m.measure(child, level+1)
		if !ok {
			return e, false
		}
		e = extent{e.values + inner.values, max(e.depth, inner.depth+1)}
	}
	if n.Anchor != "" {
		m.anchors[n] = e
	}
	return e, true
}
