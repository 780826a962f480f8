package ruletext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// mostValues is how many of a key's values are shown.
const mostValues = 3

// A Style says how the values in rules are written. The zero Style is safe in public places.
type Style struct {
	Show   func(key, value string) string // masks one value; nil means mask.Value
	Wanted func(rules.Entry) bool         // picks the values that come first; may be nil
}

// A Phrase is some words about rules, with the values that they show.
type Phrase struct {
	Text    string
	Entries []rules.Entry // whole, so they may be secrets
}

// Value writes one value.
func (s Style) Value(key, value string) Phrase {
	show := s.Show
	if show == nil {
		show = mask.Value
	}
	return Phrase{show(key, value), []rules.Entry{{Key: key, Value: value}}}
}

// Values writes the first few of a key's values.
func (s Style) Values(key string, values []string) Phrase {
	var shown []string
	var entries []rules.Entry
	for _, value := range s.firstFew(key, values) {
		one := s.Value(key, value)
		shown = append(shown, one.Text)
		entries = append(entries, one.Entries...)
	}
	if len(values) > mostValues {
		shown = append(shown, fmt.Sprintf("(%d more)", len(values)-mostValues))
	}
	return Phrase{strings.Join(shown, "|"), entries}
}

// firstFew takes the wanted values, and fills up with the others.
func (s Style) firstFew(key string, values []string) (few []string) {
	if s.Wanted != nil && len(values) > 1 {
		for _, value := range values {
			if len(few) < mostValues && s.Wanted(rules.Entry{Key: key, Value: value}) {
				few = append(few, value)
			}
		}
	}
	for _, value := range values[:min(len(values), mostValues)] {
		if len(few) < mostValues && !slices.Contains(few, value) {
			few = append(few, value)
		}
	}
	return few
}

// Node names a node by its key and its values: "tier=pro".
func (s Style) Node(n *rules.Node) Phrase {
	key, values := mask.Plain(n.Key), s.Values(n.Key, n.Selector.Values)
	switch n.Selector.Kind {
	case rules.AnyValue:
		return Phrase{Text: key}
	case rules.Regex:
		return Phrase{Text: key + "~" + values.Text} // a regex is nobody's value
	}
	return Phrase{key + "=" + values.Text, values.Entries}
}
