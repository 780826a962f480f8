package rules

import (
	"net/netip"
	"path"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// KeyOptions is what `keys` says of one key.
type KeyOptions struct {
	Path, Lowercase        bool // the steps of `normalize`
	IPv4Prefix, IPv6Prefix int  // 0 means a bucket per address
}

// Normalize returns a value as lists, tiers and nodes see it.
func (o KeyOptions) Normalize(value string) string { return o.rewrite(value) }

func (o KeyOptions) rewrite(value string) string {
	if o.Path {
		value = normalizePath(value)
	}
	if o.Lowercase {
		value = lowercase(value)
	}
	return unmapped(value)
}

// rewriteRule brings a value or pattern of a rule file into the form that
// requests have after rewrite; otherwise it could never match.
func (o KeyOptions) rewriteRule(text string) string {
	o.Path = o.Path && !isGlob(text)
	return o.rewrite(text)
}

// rewriteItem is rewriteRule for an item of a list or a tier, which may be a hash or a range.
func (o KeyOptions) rewriteItem(text string) string {
	if len(text) > len(hashPrefix) && strings.EqualFold(text[:len(hashPrefix)], hashPrefix) {
		return strings.ToLower(text)
	}
	if _, isRange := parseRange(text); isRange {
		return text
	}
	return o.rewriteRule(text)
}

// network returns the range whose addresses share a bucket with the value.
func (o KeyOptions) network(value string) (netip.Prefix, bool) {
	if o.IPv4Prefix == 0 && o.IPv6Prefix == 0 {
		return netip.Prefix{}, false
	}
	addr, ok := parseAddress(value)
	bits := o.IPv6Prefix
	if addr.Is4() {
		bits = o.IPv4Prefix
	}
	if !ok || bits == 0 {
		return netip.Prefix{}, false
	}
	return netip.PrefixFrom(addr, bits).Masked(), true
}

// lowercase keeps bytes that are not UTF-8, which strings.ToLower would make all alike.
func lowercase(s string) string {
	if utf8.ValidString(s) {
		return strings.ToLower(s)
	}
	out := make([]byte, 0, len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError {
			out = append(out, s[:size]...)
		} else {
			out = utf8.AppendRune(out, unicode.ToLower(r))
		}
		s = s[size:]
	}
	return string(out)
}

// normalizePath gives one spelling to the paths that a server takes for the same.
func normalizePath(p string) string {
	if end := strings.IndexAny(p, "?#"); end >= 0 {
		p = p[:end]
	}
	if strings.Contains(p, ";") {
		segments := strings.Split(p, "/")
		for i := range segments {
			segments[i], _, _ = strings.Cut(segments[i], ";")
		}
		p = strings.Join(segments, "/")
	}
	if strings.Contains(p, "%") {
		p = decodeUnreserved(p)
	}
	if p == "" {
		return p
	}
	return path.Clean(p)
}

// decodeUnreserved decodes the escapes that mean the same as their character
// (RFC 3986, section 2.3), and writes the others in upper case.
func decodeUnreserved(p string) string {
	out := make([]byte, 0, len(p))
	for i := 0; i < len(p); i++ {
		if p[i] == '%' && i+2 < len(p) {
			if c, err := strconv.ParseUint(p[i+1:i+3], 16, 8); err == nil {
				if isUnreserved(byte(c)) {
					out = append(out, byte(c))
				} else {
					out = append(out, strings.ToUpper(p[i:i+3])...)
				}
				i += 2
				continue
			}
		}
		out = append(out, p[i])
	}
	return string(out)
}

func isUnreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}
