package rules

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (p *parser) position(n *yaml.Node) Position { return Position{p.file, n.Line, n.Column} }

func (p *parser) fail(n *yaml.Node, msg, hint string) {
	p.problems = append(p.problems, Problem{p.position(n), msg, hint})
}

// A field is a YAML value with the key that it stands under.
type field struct {
	name       string
	key, value *yaml.Node
}

// present is false for a key that is missing or has no value.
func (f field) present() bool { return f.value != nil && !isNull(f.value) }

// A mapping is the fields of a YAML mapping, in file order.
type mapping struct {
	node   *yaml.Node
	fields []field
	faulty bool // it had an unknown key, which may be a misspelling of one that is missing
}

func (m mapping) get(name string) field {
	for _, f := range m.fields {
		if f.name == name {
			return f
		}
	}
	return field{name: name}
}

// fields reads a mapping whose keys the grammar fixes.
func (p *parser) fields(f field, s section) (mapping, bool) {
	if f.value.Kind != yaml.MappingNode {
		hint := fmt.Sprintf("write keys such as `%s: ...`", p.grammar[s].keys[0])
		if strings.Contains(f.value.Value, ":") {
			hint += ", with a space after the colon"
		}
		p.fail(f.value, "expected a mapping for "+f.name, hint)
		return mapping{}, false
	}
	m := mapping{node: f.value, fields: p.pairs(f)}
	for _, f := range m.fields {
		if !slices.Contains(p.grammar[s].keys, f.name) && (s != topSection || !holdsAnchors(f)) {
			msg, hint := p.grammar.explain(s, f.name)
			p.fail(f.key, msg, hint)
			m.faulty = true
		}
	}
	return m, true
}

// holdsAnchors reports whether a field is an `x-` key that is there to define anchors.
func holdsAnchors(f field) bool { return strings.HasPrefix(f.name, "x-") && hasAnchor(f.value) }

func hasAnchor(n *yaml.Node) bool { return n.Anchor != "" || slices.ContainsFunc(n.Content, hasAnchor) }

// require reports a missing key, unless a problem with another key may explain it.
func (p *parser) require(m mapping, name, hint string) {
	if !m.faulty {
		p.fail(m.node, quoted(name)+" is missing", hint)
	}
}

// pairs reads a mapping with any keys, and those that `<<` merges into it.
func (p *parser) pairs(f field) []field {
	if !f.present() {
		return nil
	}
	if f.value.Kind != yaml.MappingNode {
		p.fail(f.value, quoted(f.name)+" must be a mapping", "write `name: ...` on each line below it")
		return nil
	}
	content := f.value.Content
	fields := make([]field, 0, len(content)/2)
	var merged []field
	seen := map[string]field{} // a small one stays on the stack
	for i := 0; i+1 < len(content); i += 2 {
		key := resolve(content[i])
		pair := field{key.Value, key, resolve(content[i+1])}
		switch first := seen[pair.name]; {
		case key.Kind != yaml.ScalarNode:
			p.fail(key, "a key must be plain text", "")
		case key.Tag == "!!merge":
			for _, source := range p.items(pair) {
				merged = append(merged, p.pairs(source)...)
			}
		case first.key != nil && isSameScalar(first.value, pair.value): // envoyproxy/ratelimit takes repeats
		case first.key != nil:
			p.fail(key, quoted(pair.name)+" repeats the key at "+p.position(first.key).String(), "remove one, or start a new list item with `-`")
		default:
			seen[pair.name] = pair
			fields = append(fields, pair)
		}
	}
	for _, pair := range merged {
		if seen[pair.name].key == nil {
			seen[pair.name] = pair
			fields = append(fields, pair)
		}
	}
	return fields
}

func isSameScalar(a, b *yaml.Node) bool {
	return a.Kind == yaml.ScalarNode && b.Kind == yaml.ScalarNode && a.Value == b.Value && isNull(a) == isNull(b)
}

// items reads a list. Anything else is a list of one.
func (p *parser) items(f field) []field {
	if !f.present() {
		return nil
	}
	if f.value.Kind != yaml.SequenceNode {
		return []field{f}
	}
	items := make([]field, 0, len(f.value.Content))
	for _, n := range f.value.Content {
		if item := (field{f.name, f.key, resolve(n)}); item.present() {
			items = append(items, item)
		} else {
			p.fail(n, "an item of "+quoted(f.name)+" is empty", "fill it in, or remove it; as text, `null` and `~` need quotes")
		}
	}
	return items
}

// textItems reads a list of values, and reports several that YAML has run together into one.
func (p *parser) textItems(f field) []field {
	return slices.DeleteFunc(p.items(f), func(item field) bool {
		text, alone := item.value.Value, item.value == f.value
		joined := strings.Contains(text, " - ") || alone && (strings.ContainsAny(text, ", ") || strings.HasPrefix(text, "-"))
		block := item.value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && strings.Contains(text, "\n")
		if joined = joined && isPlain(item.value) || block; joined {
			p.fail(item.value, "this reads as one item of "+quoted(f.name)+", but looks like a list", "write [a, b] or aligned `- ` lines, or put one item in quotes")
		}
		return joined
	})
}
