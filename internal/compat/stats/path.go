package stats

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	// valueDot stands for a dot inside a value until a sink writes the name, so
	// that a mapping does not take it for the end of a segment.
	valueDot = "\x01"

	maxPathBytes = 512 // of a path with a request's text in it
	tierKey      = "tier"
)

var ipv4 = regexp.MustCompile(`\d{1,3}([.\x01]\d{1,3}){3}`)

// variesByRequest reports whether the path to n holds a request's values.
func variesByRequest(n *rules.Node) bool {
	varies := n.DetailedMetric
	for ; n != nil; n = n.Parent() {
		varies = varies || n.ValueToMetric
	}
	return varies
}

// appendRulePath appends a segment for each node down to leaf. The entries are
// those of the request that lead there.
func appendRulePath(path []byte, leaf *rules.Node, entries []rules.Entry) []byte {
	var room [8]*rules.Node
	nodes := room[:0]
	for n := leaf; n != nil; n = n.Parent() {
		nodes = append(nodes, n)
	}
	for i := len(nodes) - 1; i >= 0; i-- {
		n := nodes[i]
		for len(entries) > 0 && rules.IsReserved(entries[0].Key) {
			entries = entries[1:]
		}
		inserted := len(entries) == 0 || len(entries) <= i && n.Key == tierKey
		switch {
		case !inserted && !n.ShareThreshold && (leaf.DetailedMetric || n.ValueToMetric):
			path = appendSegment(path, entries[0].Key, entries[0].Value)
			if leaf.DetailedMetric && entries[0].Value == "" {
				path = append(path, '_')
			}
		case n.Selector.Kind == rules.Value:
			path = appendSegment(path, n.Key, n.Selector.Values[0])
		default:
			path = appendSegment(path, n.Key, "")
		}
		if !inserted {
			entries = entries[1:]
		}
	}
	return path
}

func appendSegment(path []byte, key, value string) []byte {
	path = appendText(append(path, '.'), key, '.')
	if value != "" {
		path = appendText(append(path, '_'), value, valueDot[0])
	}
	return path
}

func appendText(path []byte, text string, dot byte) []byte {
	for i := range min(len(text), maxPathBytes) {
		switch c := text[i]; c {
		case '.':
			path = append(path, dot)
		case valueDot[0]:
			path = append(path, '_')
		default:
			path = append(path, c)
		}
	}
	return path
}

// safePath rids a path of whatever would end a statsd name or begin a tag.
func safePath(path string) string {
	parts := strings.Split(path, valueDot)
	for i, part := range parts {
		parts[i] = clean(part)
	}
	path = strings.ReplaceAll(strings.Join(parts, valueDot), valueDot+"__", "___")
	return ipv4.ReplaceAllStringFunc(path, func(address string) string {
		return strings.ReplaceAll(withDots(address), ".", "_")
	})
}

// clean puts _ for statsd's separators, control characters and invalid UTF-8.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		if r == ':' || r == '|' || r == utf8.RuneError || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, text)
}

func withDots(name string) string { return strings.ReplaceAll(name, valueDot, ".") }
