package rules

import (
	"strings"
	"unicode"
)

const maxLabelBytes = 200

// nodePath names a node by the keys that lead to it, with only those values
// that cannot be a client's identity.
func nodePath(n *Node) string {
	step := n.Key
	if n.Selector.Kind != AnyValue {
		shown := make([]string, 0, len(n.Selector.Values))
		for _, value := range n.Selector.Values {
			if !isPublicKey(n.Key) && !strings.HasPrefix(value, "/") {
				shown = []string{"..."}
				break
			}
			// A query may carry a key.
			if before, _, ok := strings.Cut(value, "?"); ok && strings.Contains(value[len(before):], "=") {
				value = before + "?..."
			}
			shown = append(shown, value)
		}
		step += "=" + strings.Join(shown, "|")
	}
	if n.parent != nil {
		step = n.parent.path + "/" + step
	}
	return printable(step, maxLabelBytes)
}

// isPublicKey reports whether a key's values plainly name no client.
func isPublicKey(key string) bool {
	switch strings.ToLower(strings.TrimPrefix(key, ":")) {
	case tierKey, "plan", "generic_key", "header_match", "query_match", "method", "http_method", "scheme", "protocol",
		"route", "route_name", "destination_cluster", "source_cluster", "service", "model", "region", "operation", "action":
		return true
	}
	return false
}

// printable returns text as valid UTF-8 with no control character, in at most limit bytes.
func printable(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, text)
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
	}
	return text
}
