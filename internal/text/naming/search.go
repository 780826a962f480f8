package naming

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// mostParts bounds the work for each row. No client's descriptor has more entries.
const mostParts = 32

// A Search is what an operator has typed to find rows: a whole value, a fingerprint, a masked
// name, a descriptor of those, or any text that the row shows. A nil Search finds every row.
// It is not safe for concurrent use.
type Search struct {
	namer    *Namer
	prints   *fingerprinter
	text     string
	pathKeys []string // those with `normalize: path` in any domain, in lower case and with their "="
	// The text is read in two ways, as a value may hold a "=": as one value, and as a descriptor.
	whole *term
	parts []*term
	meant *Search // the text without what a paste may have added, if there is any such thing
}

// Search returns nil if the text is blank.
func (n *Namer) Search(text string) *Search {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	s := n.searchAsTyped(text)
	if meant := tidyDescriptor(text); meant != text && meant != "" {
		s.meant = n.searchAsTyped(meant)
	}
	return s
}

// tidyDescriptor tidies a text, and then each value in it.
func tidyDescriptor(text string) string {
	text = Tidy(text)
	entries, err := descriptor.Parse(text)
	if err != nil || !slices.ContainsFunc(entries, func(e rules.Entry) bool { return Tidy(e.Value) != e.Value }) {
		return text
	}
	for i, e := range entries {
		entries[i].Value = cmp.Or(Tidy(e.Value), e.Value)
	}
	return descriptor.Format(entries)
}

func (n *Namer) searchAsTyped(text string) *Search {
	s := &Search{namer: n, text: text, prints: n.newFingerprinter(), pathKeys: pathKeys(n.rules())}
	s.whole = newTerm("", text, s.prints)
	if entries, err := descriptor.Parse(text); err == nil && len(entries) <= mostParts {
		for _, e := range entries {
			s.parts = append(s.parts, newTerm(e.Key, e.Value, s.prints))
		}
	}
	return s
}

func pathKeys(set *rules.Set) (keys []string) {
	if set == nil {
		return nil
	}
	for _, d := range set.Domains() {
		for key, options := range d.Keys {
			if options.Path {
				keys = append(keys, strings.ToLower(key)+"=")
			}
		}
	}
	return keys
}

func (s *Search) finds(has func(*term) bool) bool {
	if s.meant != nil && s.meant.finds(has) {
		return true
	}
	for _, part := range s.parts {
		if !has(part) {
			return has(s.whole)
		}
	}
	return len(s.parts) > 0 || has(s.whole)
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
			return t.isPartOfKey(e.Key) || t.findsValue(e, keys[e.Key], s.prints)
		})
	})
}

// AsksFor reports whether the search, or one entry of a descriptor in it, finds the entry's value.
func (s *Search) AsksFor(domain string, e rules.Entry) bool {
	if s == nil {
		return true
	}
	options := s.namer.keysOf(domain)[e.Key]
	finds := func(t *term) bool { return t.findsValue(e, options, s.prints) }
	return finds(s.whole) || slices.ContainsFunc(s.parts, finds) || s.meant != nil && s.meant.AsksFor(domain, e)
}

// After returns what is left to find among a node's children, as a descriptor's entries lie at
// several depths of the rules. It returns nil if the search finds the node, and so all beneath it.
func (s *Search) After(domain string, n *rules.Node) *Search {
	if s == nil {
		return nil
	}
	options := s.namer.keysOf(domain)[n.Key]
	has := func(t *term) bool {
		// Accepts knows what a regex or a path's template holds.
		accepts := n.Selector.Kind != rules.AnyValue && n.Accepts(rules.Entry{Key: cmp.Or(t.key, n.Key), Value: t.under(options).value})
		return accepts || t.isPartOfKey(n.Key) || slices.ContainsFunc(n.Selector.Values, func(value string) bool {
			return t.findsValue(rules.Entry{Key: n.Key, Value: value}, options, s.prints)
		})
	}
	if s.finds(has) {
		return nil
	}
	return s.without(has)
}

// without drops the entries of a descriptor that have been found.
func (s *Search) without(found func(*term) bool) *Search {
	if s == nil || len(s.parts) < 2 && s.meant == nil {
		return s
	}
	rest := *s
	rest.parts, rest.meant = slices.DeleteFunc(slices.Clone(s.parts), found), s.meant.without(found)
	return &rest
}

// FindsText reports whether the search is for a row that shows these texts. Where they hold
// masked values, those are found by their whole values too.
func (s *Search) FindsText(texts ...string) bool {
	if s == nil {
		return true
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		text = strings.ToLower(text)
		paths := s.pathsIn(text)
		return s.finds(func(t *term) bool { return t.isShownIn(text, paths) })
	})
}

// FindsID reports whether the search is for a row's id. An id is random, so a part of it would match by chance.
func (s *Search) FindsID(id string) bool {
	return s == nil || strings.EqualFold(s.text, id) || s.meant != nil && s.meant.FindsID(id)
}

// pathsIn returns the values that a text shows for the keys that read paths.
func (s *Search) pathsIn(text string) (paths []string) {
	for _, key := range s.pathKeys {
		if _, rest, found := strings.Cut(text, key); found {
			value, _, _ := strings.Cut(rest, " ")
			paths = append(paths, value)
		}
	}
	return paths
}

// Names returns a test of whether an entry has the value that was typed, whole or masked. Unlike
// a search, it takes no fragment or pattern. With an empty key, any key will do. The test is not
// safe for concurrent use.
func (n *Namer) Names(domain string, typed rules.Entry) func(rules.Entry) bool {
	keys, prints := n.keysOf(domain), n.newFingerprinter()
	t := newTerm(typed.Key, typed.Value, prints)
	return func(e rules.Entry) bool {
		return t.allowsKey(e.Key) && (e.Value == t.under(keys[e.Key]).value || t.isMaskOf(e, keys[e.Key], prints))
	}
}
