package admin

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/weir-ratelimit/weir/internal/text/address"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// The doubts here are about a value's text alone. They never quote it, because it may be a secret.

var (
	maskedWithin      = regexp.MustCompile(`\.\.\.#(temp-)?[0-9a-f]{6}`)
	trailingComment   = regexp.MustCompile(`\s(#|//)`)
	spreadsheetNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+\d+$`)
	dottedNumbers     = regexp.MustCompile(`^\d+(\.\d*){3,}([/:-].*)?$`)
	colonParameter    = regexp.MustCompile(`/:[A-Za-z_]`)
	bracedParameter   = regexp.MustCompile(`(?i)(\{|%7B)[a-z_][\w-]*(\}|%7D)`)

	markupLine = regexp.MustCompile("^(```[a-z]*|~~~[a-z]*|-{3,}|={3,}|_{3,})$")
	listMarker = regexp.MustCompile(`^([-*+>•◦]|\d{1,4}[.)])\s`)
	markedUp   = regexp.MustCompile("^(\\*\\*.+\\*\\*|_.+_|~.+~|`.+`|<.+>|\\[.+\\]\\(.+\\))$")

	usualHeading       = regexp.MustCompile(`^(` + owners + `|(api|source|remote|` + owners + `)?(key|token|id|name|value|ip|ipaddress|address|cidr|email))(e?s)?$`)
	headingPunctuation = strings.NewReplacer("_", "", "-", "", ":", "", " ", "")
)

const owners = "client|customer|user|tenant|account" // words that head a column alone, or before another

// typingDoubts finds what a paste, a spreadsheet or a slip of the hand has left in a value.
func typingDoubts(d *rules.Domain, e rules.Entry) []string {
	for _, find := range []func(*rules.Domain, rules.Entry) string{invisibleDoubt, maskDoubt, markupDoubt, leftoverDoubt, addressDoubt, pathDoubt} {
		if doubt := find(d, e); doubt != "" {
			return []string{doubt} // the others would mostly be the same fault in other words
		}
	}
	return nil
}

func invisibleDoubt(d *rules.Domain, e rules.Entry) string {
	if joined, key := norm.NFC.String(e.Value), d.Keys[e.Key]; key.Normalize(joined) != key.Normalize(e.Value) {
		return "the value has an accent that is stored apart from its letter, which clients seldom send; type the value again"
	}
	for _, r := range e.Value {
		switch {
		case r == unicode.ReplacementChar:
			return "the value has bytes that are not UTF-8; save the file as UTF-8"
		case r == '\t': // a second column
		case naming.IsInvisible(r):
			return fmt.Sprintf("the value has the invisible character %U; delete that, or type the value again", r)
		}
	}
	return ""
}

func maskDoubt(_ *rules.Domain, e rules.Entry) string {
	if naming.IsMasked(e.Value) || maskedWithin.MatchString(e.Value) {
		return "the value is a masked name, which no client sends; give the whole value, or its row's ref"
	}
	return ""
}

func leftoverDoubt(d *rules.Domain, e rules.Entry) string {
	separators := "\t ,;|"
	if strings.Contains(strings.ToLower(e.Key), "agent") {
		separators = "\t" // a browser's name has all the others
	} else if d.Keys[e.Key].Path {
		separators = "\t ,|" // the normaliser has its own doubt about a `;`
	}
	switch value := e.Value; {
	case value != strings.TrimSpace(value):
		return "the value starts or ends with a space; delete that"
	case asHeading(value) == asHeading(e.Key):
		return "the value is its key's name, like the heading of a column; delete that line"
	case trailingComment.MatchString(value):
		return "a comment follows the value, and would be part of it; delete it, or put it on a line of its own"
	case value != strings.TrimRight(value, ",;"):
		return "the value ends with a comma or a semicolon, which would be part of it; delete that"
	case spreadsheetNumber.MatchString(value):
		return "a spreadsheet has rounded the value to a number; format its column as text, and fill it again"
	case strings.ContainsAny(value, separators):
		return "the value has a space, a tab, a comma or another separator, as a second column or a second client would; give one value on each line, and nothing else"
	case value != strings.Trim(value, naming.Quotes):
		return "the value is in quotes, which would be part of it; delete them"
	case strings.HasPrefix(value, e.Key+"="):
		return "the value starts with its own key; give only what follows the `=`"
	}
	return ""
}

// markupDoubt finds what a chat or a Markdown page puts around a value. Single
// stars make a usual pattern, such as *bot*, so they count only around an address.
func markupDoubt(_ *rules.Domain, e rules.Entry) string {
	inner, starts := strings.CutPrefix(e.Value, "*")
	inner, ends := strings.CutSuffix(inner, "*")
	_, holdsAddress := address.Locate(inner)
	switch {
	case markupLine.MatchString(e.Value):
		return "the line is a code fence or a divider, not a value; delete it"
	case listMarker.MatchString(e.Value):
		return "the value starts with a bullet or an item's number, which would be part of it; delete that"
	case markedUp.MatchString(e.Value) || starts && ends && holdsAddress:
		return "the value has the marks of bold, italics, code or a link around it, which would be part of it; delete them"
	}
	return ""
}

// headingDoubts is for the first of several values. Any of these words may be a client's value elsewhere.
func headingDoubts(value string) []string {
	if !usualHeading.MatchString(asHeading(value)) {
		return nil
	}
	return []string{"the first value looks like the heading of a column; delete that line"}
}

// asHeading makes `api_key`, `API Key` and `apiKey:` alike.
func asHeading(text string) string { return strings.ToLower(headingPunctuation.Replace(text)) }

func addressDoubt(d *rules.Domain, e rules.Entry) string {
	if _, isAddress := address.Locate(e.Value); isAddress || isPatternOrHash(d, e.Key, e.Value) {
		return ""
	}
	if d.LacksAddress(e) || strings.HasSuffix(e.Key, "remote_address") || dottedNumbers.MatchString(e.Value) {
		return "the value is no address or range; write one such as 198.51.100.7, 198.51.100.0/24 or 2001:db8::/32, where IPv4's numbers go from 0 to 255"
	}
	return ""
}

func pathDoubt(d *rules.Domain, e rules.Entry) string {
	if d.Keys[e.Key].Path && !strings.HasPrefix(e.Value, "/") && !strings.HasPrefix(e.Value, "*") && !isHash(e.Value) {
		return "the value is no path; start it with `/`, and leave out any scheme and host"
	}
	return ""
}

// standsForMany reports whether a value was written to name several clients.
func standsForMany(d *rules.Domain, e rules.Entry) bool {
	if place, ok := address.Locate(e.Value); ok {
		prefix := d.Keys[e.Key].IPv6Prefix
		if place.Addr().Is4() {
			prefix = d.Keys[e.Key].IPv4Prefix
		}
		inOneBucket := place.IsSingleIP() || prefix > 0 && place.Bits() >= prefix
		return !inOneBucket && e.Key != "masked_remote_address" // under which Envoy sends ranges
	}
	return strings.Contains(e.Value, "*") || bracedParameter.MatchString(e.Value) || colonParameter.MatchString(e.Value)
}
