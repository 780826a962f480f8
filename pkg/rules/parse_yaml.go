package rules

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode returns the file's documents, without the empty ones.
func (p *parser) decode(data []byte) []*yaml.Node {
	var roots []*yaml.Node
	before := len(p.problems)
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); err != nil {
			if !errors.Is(err, io.EOF) {
				p.failSyntax(data, err)
			}
			break
		}
		if loop := findAliasLoop(&doc, nil); loop != nil {
			p.fail(loop, "the alias lies inside its own anchor", "")
			break // later documents may use the anchor too
		}
		if len(doc.Content) > 0 && !isNull(doc.Content[0]) {
			roots = append(roots, resolve(doc.Content[0]))
		}
	}
	if len(roots) == 0 && len(p.problems) == before {
		p.problems = append(p.problems, noRules(p.file))
	}
	return roots
}

// failSyntax reports a YAML error. The library names at most the line where the
// enclosing block starts, so this looks for the fewest lines that fail alike.
func (p *parser) failSyntax(data []byte, err error) {
	lines := bytes.SplitAfter(data, []byte("\n"))
	line := sort.Search(len(lines)-1, func(i int) bool {
		return firstError(bytes.Join(lines[:i+1], nil)).Error() == err.Error()
	})
	indent := len(lines[line]) - len(bytes.TrimLeft(lines[line], " "))
	msg := regexp.MustCompile(`^yaml: (line \d+: )?`).ReplaceAllString(err.Error(), "")
	hint := "check the indentation, quotes and brackets around this line"
	if strings.Contains(msg, "unknown anchor") {
		// Its name may be the end of a secret, meant as a pattern.
		msg, hint = "an alias has no anchor", "put a pattern that starts with `*` in quotes"
	}
	p.problems = append(p.problems, Problem{Position{p.file, line + 1, indent + 1}, "invalid YAML: " + msg, hint})
}

// firstError returns io.EOF for valid YAML.
func firstError(data []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		if err := decoder.Decode(&yaml.Node{}); err != nil {
			return err
		}
	}
}

// findAliasLoop returns an alias of one of the anchors that enclose it, or nil.
func findAliasLoop(n *yaml.Node, enclosing []*yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode && slices.Contains(enclosing, n.Alias) {
		return n
	}
	if n.Anchor != "" {
		enclosing = append(enclosing, n)
	}
	for _, child := range n.Content {
		if loop := findAliasLoop(child, enclosing); loop != nil {
			return loop
		}
	}
	return nil
}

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
		keys := p.grammar[s].keys
		p.fail(f.value, "expected a mapping for "+f.name, fmt.Sprintf("write keys such as `%s: ...`", keys[0]))
		return mapping{}, false
	}
	m := mapping{node: f.value, fields: p.pairs(f)}
	for _, f := range m.fields {
		if !slices.Contains(p.grammar[s].keys, f.name) {
			msg, hint := p.grammar.explain(s, f.name)
			p.fail(f.key, msg, hint)
			m.faulty = true
		}
	}
	return m, true
}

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
	var seen table[*yaml.Node]
	for i := 0; i+1 < len(content); i += 2 {
		key := resolve(content[i])
		pair := field{key.Value, key, resolve(content[i+1])}
		switch first := seen.get(pair.name); {
		case key.Kind != yaml.ScalarNode:
			p.fail(key, "a key must be plain text", "")
		case key.Tag == "!!merge":
			for _, source := range p.items(pair) {
				merged = append(merged, p.pairs(source)...)
			}
		case first != nil:
			p.fail(key, quoted(pair.name)+" repeats the key at "+p.position(first).String(), "remove one, or start a new list item with `-`")
		default:
			seen.put(pair.name, key)
			fields = append(fields, pair)
		}
	}
	for _, pair := range merged {
		if seen.get(pair.name) == nil {
			seen.put(pair.name, pair.key)
			fields = append(fields, pair)
		}
	}
	return fields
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
			p.fail(n, "an item of "+quoted(f.name)+" is empty", "fill it in, or remove it")
		}
	}
	return items
}
