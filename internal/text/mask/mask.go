// Package mask decides how much of a rule's values may be shown. Any value is
// taken for an API key unless its key or its shape says otherwise.
package mask

import (
	"net/netip"
	"regexp"
	"strings"
	"unicode"
)

// Hidden stands for what is left out.
const Hidden = "..."

// tokenLike matches the parts of a path that may be a secret: an e-mail address, a long word, and the query.
var tokenLike = regexp.MustCompile(`[^/?@]+(@|%40)[^/?@]+\.[A-Za-z]+|[^/.?]{20,}|\?.+`)

var credentialKey = regexp.MustCompile(`(?i)(api[-_.]?key|token|secret|password|authorization|cookie|session([-_.]?id)?)$`)

// IsPath reports whether a value is one. A key in base64 may start with a slash too, so the entry's key has a say.
func IsPath(key, value string) bool {
	return strings.HasPrefix(value, "/") && !credentialKey.MatchString(key)
}

// Public returns a value as clients and metrics may see it. ok is false if it may identify a client.
func Public(key, value string) (shown string, ok bool) {
	switch {
	case IsPath(key, value):
		return Plain(ReplaceInPath(value, func(part string) string {
			if part[0] == '?' {
				return "?" + Hidden
			}
			return stub(part)
		})), true
	case NamesKind(key):
		return Plain(value), true
	}
	return "", false
}

// ReplaceInPath replaces each part of a path that may be a secret. A query is passed with its question mark.
func ReplaceInPath(path string, replace func(part string) string) string {
	return tokenLike.ReplaceAllStringFunc(path, replace)
}

// Value returns a value as those who review the rules may see it, in a CI log
// or a pull request. Beyond what is Public, it shows addresses, short patterns,
// and at most the first quarter of anything else.
func Value(key, value string) string {
	const shortPattern = 12
	if shown, ok := Public(key, value); ok {
		return shown
	}
	_, notRange := netip.ParsePrefix(value)
	_, notAddress := netip.ParseAddr(value)
	if notRange == nil || notAddress == nil || strings.Contains(value, "*") && len(value) <= shortPattern {
		return Plain(value)
	}
	return Secret(value)
}

// Secret returns at most the first quarter of a value.
func Secret(value string) string { return Plain(stub(value)) }

// NamesKind reports whether a key's values name a kind of request, not a client.
func NamesKind(key string) bool {
	key = strings.ToLower(key)
	switch key[strings.LastIndexAny(key, "-_.:")+1:] {
	case "tier", "plan", "method", "match", "route", "cluster", "model", "type",
		"scheme", "protocol", "service", "region", "operation", "action":
		return true
	}
	return key == "generic_key" || key == "route_name" || key == "anonymous"
}

func stub(value string) string {
	runes := []rune(value)
	return string(runes[:min(len(runes)/4, 7)]) + Hidden
}

// Plain keeps text on one line, valid UTF-8, and out of a terminal's controls.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, text)
}

// Short is Plain, in at most limit bytes.
func Short(text string, limit int) string {
	text = Plain(text)
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len(Hidden)], "") + Hidden
	}
	return text
}
