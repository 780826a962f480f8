package naming

import (
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Search is what an operator has typed to find rows: a whole value, a fingerprint, a masked
// name, a descriptor of those, or any text that the row shows. A nil Search finds every row.
// It is not safe for concurrent use.
type Search struct {
	namer  *Namer
	prints *fingerprinter
	// The text is read in two ways, as a value may hold a "=": as one value, and as a descriptor.
	whole term
	parts []term

	printed map[*term][]string // how each term's spellings end when they are masked
}

// Search returns nil if the text is blank.
func (n *Namer) Search(text string) *Search {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	s := &Search{namer: n, prints: newFingerprinter(n.secret()), whole: newTerm("", text), printed: map[*term][]string{}}
	entries, _ := descriptor.Parse(text) // most searches are no descriptor
	for _, e := range entries {
		s.parts = append(s.parts, newTerm(e.Key, e.Value))
	}
	return s
}

func (s *Search) finds(has func(*term) bool) bool {
	for i := range s.parts {
		if !has(&s.parts[i]) {
			return has(&s.whole)
		}
	}
	return len(s.parts) > 0 || has(&s.whole)
}

// FindsEntries reports whether the search is for a row with these entries, which are as the
// rules read them. A value may be a pattern, a range or a hash, and is then found by what it holds.
func (s *Search) FindsEntries(domain string, entries ...rules.Entry) bool {
	if s == nil {
		return true
	}
	keys := s.namer.keysOf(domain)
	return s.finds(func(t *term) bool {
		return slices.ContainsFunc(entries, func(e rules.Entry) bool {
			return t.key == "" && containsFold(e.Key, t.fragment) ||
				t.allowsKey(e.Key) && (t.isCoveredBy(e.Value) || t.isMaskOf(e, keys[e.Key], s.prints) || t.isVisibleIn(e, keys[e.Key]))
		})
	})
}

// FindsText reports whether the search is for a row that shows these texts. Where they hold
// masked values, those are found by their whole values too.
func (s *Search) FindsText(texts ...string) bool {
	if s == nil {
		return true
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		text = strings.ToLower(text)
		holds := func(part string) bool { return strings.Contains(text, part) }
		return s.finds(func(t *term) bool {
			return (t.key == "" || holds(strings.ToLower(t.key)+"=")) && (holds(t.fragment) || slices.ContainsFunc(s.printedOf(t), holds))
		})
	})
}

func (s *Search) printedOf(t *term) []string {
	if s.printed[t] == nil {
		for _, spelling := range slices.Concat(t.spellings, t.hashes) {
			s.printed[t] = append(s.printed[t], strings.ToLower(spelling), "#"+s.prints.of(spelling).String())
		}
	}
	return s.printed[t]
}

// Names returns a test of whether an entry has the value that was typed, whole or masked. Unlike
// a search, it takes no fragment or pattern. With an empty key, any key will do. The test is not
// safe for concurrent use.
func (n *Namer) Names(domain string, typed rules.Entry) func(rules.Entry) bool {
	t, keys, prints := newTerm(typed.Key, typed.Value), n.keysOf(domain), newFingerprinter(n.secret())
	return func(e rules.Entry) bool {
		return t.allowsKey(e.Key) && (slices.Contains(t.spellings, e.Value) && e.Value == keys[e.Key].Normalize(typed.Value) || t.isMaskOf(e, keys[e.Key], prints))
	}
}
