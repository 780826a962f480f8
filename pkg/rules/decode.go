package rules

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode returns the file's documents, without the empty ones.
func (p *parser) decode(data []byte) []*yaml.Node {
	if len(data) > maxFileBytes {
		p.problems = append(p.problems, tooLarge(p.file))
		return nil
	}
	before := len(p.problems)
	text, lossy := cleanText(data)
	docs, err := decodeAll(text)
	if err != nil && bytes.Contains(text, []byte("\t")) {
		// The library refuses tabs even on lines that say nothing.
		text = regexp.MustCompile(`(?m)^[ \t]+(#|$)`).ReplaceAll(text, []byte("$1"))
		docs, err = decodeAll(text)
	}
	if err != nil {
		p.failSyntax(text, err)
		// A broken first line can pass for a document of plain text.
		docs = slices.DeleteFunc(docs, isPlain)
	}
	if !p.withinBounds(docs) {
		return nil
	}
	var roots []*yaml.Node
	for _, doc := range docs {
		if root := resolve(doc); !isNull(root) && !p.isOtherFormat(root) && p.checkScalars(root, lossy, place{inherited: true}) {
			roots = append(roots, root)
		}
	}
	if len(roots) == 0 && len(p.problems) == before {
		p.problems = append(p.problems, noRules(p.file))
	}
	return roots
}

// decodeAll returns the documents up to the first error.
func decodeAll(text []byte) (docs []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return docs, err
		}
		docs = append(docs, doc.Content...)
	}
}

// failSyntax reports a YAML error.
func (p *parser) failSyntax(text []byte, err error) {
	parts := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
	lines := bytes.SplitAfter(text, []byte("\n"))
	named, _ := strconv.Atoi(parts[1])
	line := min(max(named-1, 0), len(lines)-1)
	// The library names at most the line where the enclosing block starts. Where
	// parsing again is cheap, look for the fewest lines that fail alike.
	const maxSearchedBytes = 1 << 20
	if len(text) <= maxSearchedBytes {
		line = sort.Search(len(lines)-1, func(i int) bool {
			_, again := decodeAll(bytes.Join(lines[:i+1], nil))
			return again != nil && again.Error() == err.Error()
		})
	}
	msg, hint := parts[2], "check the indentation, quotes and brackets around this line"
	switch {
	case strings.Contains(msg, "exceeded max depth"):
		msg, hint = tooDeep()
	case strings.Contains(msg, "unknown anchor"):
		// Its name may be the end of a secret, meant as a pattern.
		msg, hint = "an alias has no anchor", "put a pattern that starts with `*` in quotes"
	default:
		// A line that reads as plain text shows as an error only on the next one.
		for i, looked := line, 0; i >= 0 && looked < 2; i-- {
			if rest := bytes.TrimLeft(lines[i], " \n"); len(rest) == 0 || rest[0] == '#' {
				continue
			}
			looked++
			if cause, fix := syntaxCause(string(lines[i])); cause != "" {
				line, msg, hint = i, cause, fix
				break
			}
		}
	}
	rest := bytes.TrimLeft(lines[line], " ")
	if bytes.Contains(rest, []byte(" *")) && strings.Contains(msg, "alphabetic or numeric") {
		hint = "put a pattern that starts with `*` in quotes"
	}
	p.problems = append(p.problems, Problem{Position{p.file, line + 1, len(lines[line]) - len(rest) + 1}, "invalid YAML: " + msg, hint})
}

// isOtherFormat reports a document that is plainly something else, in one problem rather than one for each key.
func (p *parser) isOtherFormat(root *yaml.Node) bool {
	kind := valueOf(root, "kind")
	var what, hint string
	switch {
	case kind != nil && kind.Value == "ConfigMap":
		what, hint = "a Kubernetes ConfigMap manifest", "mount the ConfigMap as a folder, or save the text under `data` as a file"
	case kind != nil && valueOf(root, "apiVersion") != nil:
		what, hint = "a Kubernetes "+quoted(kind.Value)+" manifest", "keep it apart from the rules"
	case valueOf(root, "static_resources") != nil:
		what, hint = "an Envoy config", "keep it apart from the rules"
	case valueOf(root, "tests") != nil:
		what, hint = "a scenario file", "name it *_test.yaml, and run it with `weir test`"
	default:
		return false
	}
	p.fail(root, fmt.Sprintf("this is %s, not a rule file", what), hint)
	return true
}

// valueOf returns the value of a mapping's own key, or nil.
func valueOf(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}

// A place is where a YAML value stands.
type place struct {
	prose     bool // it is never matched, so it may hold any character
	inherited bool // under keys that envoyproxy/ratelimit has too
	anyText   bool // and that one takes any text here
}

func (at place) under(key string) place {
	inherited := at.inherited && isInheritedKey(key)
	return place{at.prose || key == "message" || key == "metadata", inherited, inherited && isInheritedText(key)}
}

// checkScalars reports text that YAML takes but that is not what its writer saw.
func (p *parser) checkScalars(n *yaml.Node, lossy bool, at place) (ok bool) {
	var msg, hint string
	var loads bool
	switch {
	case lossy && strings.ContainsRune(n.Value, '\uFFFD'):
		msg, hint = "the text is not UTF-8", "save the file as UTF-8"
	case at.prose:
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		msg, hint, loads = "YAML reads a word that starts with `!` as a tag, and drops it", "put the text in quotes", at.inherited
	case n.Tag == "!!binary":
		msg, hint = "`!!binary` hides the text", "write the text itself"
		loads = at.anyText && n.Decode(&n.Value) == nil
	case isPlain(n):
		msg, hint = lookalike(n.Value)
		loads = at.anyText
	}
	if ok = msg == "" || loads; !ok {
		p.fail(n, msg, hint)
	} else if msg != "" {
		p.warn(n, msg, hint)
	}
	for i, child := range n.Content {
		inner := at
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			inner = at.under(n.Content[i-1].Value)
		}
		ok = p.checkScalars(child, lossy, inner) && ok
	}
	return ok
}

// isPlain reports whether a node is text without quotes.
func isPlain(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }
