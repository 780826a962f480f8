package importer

import (
	"slices"

	"github.com/weir-ratelimit/weir/internal/text/pattern"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// maxTries bounds the work on one name. A client can fill its values with the rules' keys, and so
// give a name more splits than could ever be tried.
const maxTries = 2000

// A keyTree says which keys the rules know at one depth, and which may follow each.
// It knows nothing of values, so it offers some splits that the rules then reject.
type keyTree struct {
	below map[string]*keyTree // by the key as it is written
	globs []keyGlob           // those of the keys that hold a `*`
}

type keyGlob struct {
	pattern.Glob
	below *keyTree
}

func newKeyTree(domain *rules.Domain) *keyTree {
	tree := &keyTree{below: map[string]*keyTree{}}
	tree.add(domain.Nodes, domain.Tiers.From != "")
	return tree
}

func (t *keyTree) add(nodes []*rules.Node, insertsTier bool) {
	for _, n := range nodes {
		if t.below[n.Key] == nil {
			t.below[n.Key] = &keyTree{below: map[string]*keyTree{}}
			if pattern.IsGlob(n.Key) {
				t.globs = append(t.globs, keyGlob{pattern.NewGlob(n.Key), t.below[n.Key]})
			}
		}
		t.below[n.Key].add(n.Children, insertsTier)
		if insertsTier && n.Key == "tier" { // Envoy never sent this entry, so names go on without it
			t.add(n.Children, false)
		}
	}
}

// names reports whether the rules spell the key out, at any depth.
func (t *keyTree) names(key string) bool {
	for written, below := range t.below {
		if written == key || below.names(key) {
			return true
		}
	}
	return false
}

// A keyCut is a key at the start of a text, the text after it, and the keys that may follow.
type keyCut struct {
	key, rest string
	below     *keyTree
}

// firstKeys returns each way in which the text starts with a key.
func (t *keyTree) firstKeys(text string) (found []keyCut) {
	for key, rest := range cuts(text) {
		if below := t.below[key]; below != nil {
			found = append(found, keyCut{key, rest, below})
		}
	}
	// Envoy Gateway sends keys such as route/* as they are written, and may have thousands of them.
	if slices.ContainsFunc(found, func(c keyCut) bool { return pattern.IsGlob(c.key) }) {
		return found
	}
	for _, glob := range t.globs {
		for key, rest := range cuts(text) {
			if glob.Matches(key) {
				found = append(found, keyCut{key, rest, glob.below})
			}
		}
	}
	return found
}

// split returns every descriptor with the tree's keys that envoyproxy/ratelimit would
// have joined into the text. ok is false if there are too many to try.
func (t *keyTree) split(text string) (descriptors [][]rules.Entry, ok bool) {
	tries := 0
	var walk func(tree *keyTree, text string, before []rules.Entry)
	walk = func(tree *keyTree, text string, before []rules.Entry) {
		tries++
		if tries > maxTries {
			return
		}
		before = slices.Clip(before) // so that each append makes a descriptor of its own
		for _, c := range tree.firstKeys(text) {
			descriptors = append(descriptors, append(before, rules.Entry{Key: c.key, Value: c.rest}))
			if len(c.below.below) == 0 {
				continue
			}
			for value, rest := range cuts(c.rest) {
				walk(c.below, rest, append(before, rules.Entry{Key: c.key, Value: value}))
			}
		}
	}
	walk(t, text, nil)
	return descriptors, tries <= maxTries
}

// swallows reports whether two splits of one text differ only in that
// coarse has whole entries of fine inside its values.
func swallows(coarse, fine []rules.Entry) bool {
	if len(coarse) >= len(fine) {
		return false
	}
	fineEnds := wordEnds(fine)
	return !slices.ContainsFunc(wordEnds(coarse), func(end int) bool { return !slices.Contains(fineEnds, end) })
}

// wordEnds returns where each key and each value ends in the joined text.
func wordEnds(entries []rules.Entry) (ends []int) {
	at := 0
	for _, e := range entries {
		keyEnd := at + len(e.Key)
		valueEnd := keyEnd + len("_") + len(e.Value)
		ends, at = append(ends, keyEnd, valueEnd), valueEnd+len("_")
	}
	return ends
}
