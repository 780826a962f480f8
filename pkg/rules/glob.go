package rules

import "strings"

// A glob is a pattern cut at its stars, each of which spans any bytes.
type glob []string

func isGlob(text string) bool { return strings.Contains(text, "*") }

// newGlob takes a text that holds at least one star.
func newGlob(text string) glob { return strings.Split(text, "*") }

// matches needs no backtracking: the leftmost place for each piece is always the best.
func (g glob) matches(s string) bool {
	s, ok := strings.CutPrefix(s, g[0])
	for _, piece := range g[1 : len(g)-1] {
		if !ok {
			return false
		}
		_, s, ok = strings.Cut(s, piece)
	}
	return ok && strings.HasSuffix(s, g[len(g)-1])
}
