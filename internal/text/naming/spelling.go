package naming

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/normalize"
)

// A spelling is a typed value under one setting of `normalize`.
type spelling struct {
	steps normalize.Steps
	value string
	hash  string   // as lists hold it
	shown []string // in lower case: the value and the hash whole, and how each ends when it is masked
}

// spellingsOf returns one for each setting. The first is that of a key without `normalize`.
func spellingsOf(typed string, prints *fingerprinter) (all []spelling) {
	for _, steps := range []normalize.Steps{{}, {Lowercase: true}, {Path: true}, {Path: true, Lowercase: true}} {
		s := spelling{steps: steps, value: typed}
		if !IsMasked(typed) { // a path would lose the fingerprint, as it loses all that follows a "#"
			s.value = steps.Value(typed)
		}
		sum := sha256.Sum256([]byte(s.value))
		s.hash = "sha256:" + hex.EncodeToString(sum[:])
		s.shown = []string{strings.ToLower(s.value), s.hash, prints.ending(s.value), prints.ending(s.hash)}
		all = append(all, s)
	}
	return all
}

// isShownIn reports whether a text in lower case has this very value, and not one that only starts with it.
func (s spelling) isShownIn(text string) bool {
	return slices.ContainsFunc(s.shown, func(word string) bool { return holdsWord(text, word) })
}

// holdsWord reports whether the text has the word as a whole value, or as the fingerprint that ends one.
func holdsWord(text, word string) bool {
	const separators = ` ,=|"()`
	if word == "" {
		return false
	}
	for from := 0; ; from++ {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		from += at
		end := from + len(word)
		starts := from == 0 || word[0] == '#' || strings.IndexByte(separators, text[from-1]) >= 0
		ends := end == len(text) || word[0] == '#' || strings.IndexByte(separators, text[end]) >= 0
		if starts && ends {
			return true
		}
	}
}
