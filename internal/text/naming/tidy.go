package naming

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Quotes are those that shells, chats and word processors put around a value.
const Quotes = "\"'`‘’“”„«»"

var (
	beforeValue = regexp.MustCompile(`^([-*+>•◦]|\d{1,4}[.)])\s+`)  // a bullet, or an item's number
	afterValue  = regexp.MustCompile(`\t.*|\s+(#\s|//).*|[\s,;]+$`) // a second column, a comment, or a separator
	aroundValue = regexp.MustCompile(`^(?:\*\*(.+)\*\*|__?(.+?)__?|~~?(.+?)~~?|<(.+)>|\[(.+)\]\(.+\))$`)
)

// IsInvisible reports whether a character is blank or has no shape, and is not the plain space.
func IsInvisible(r rune) bool {
	return !unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Tidy takes from a text what a paste may have added to it. A client's value may really
// hold any of that, so the result is a second reading, and never replaces the first.
func Tidy(text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\t' && IsInvisible(r) {
			return -1
		}
		return r
	}, text)
	text = beforeValue.ReplaceAllString(strings.TrimSpace(norm.NFC.String(text)), "")
	text = afterValue.ReplaceAllString(text, "")
	text = aroundValue.ReplaceAllString(text, "$1$2$3$4$5")
	if strings.TrimLeft(text, Quotes) != text || !strings.Contains(text, "=") { // or the last quote closes a descriptor's value
		text = strings.Trim(text, Quotes)
	}
	return text
}
