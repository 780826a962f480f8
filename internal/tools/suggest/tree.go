package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
)

// mostOmissions bounds the shapes of which a proposal says why they got no limit.
const mostOmissions = 20

// A domainTree is the rules that are proposed for one domain.
type domainTree struct {
	name    string
	root    node
	keys    []*key   // of its nodes
	omitted []string // a sentence for each shape that gets no limit
}

// A node is an item of `descriptors`.
type node struct {
	key      *key
	value    string // empty for any
	children []*node
	limit    *limit
}

func (n *node) child(k *key, value string) *node {
	at := slices.IndexFunc(n.children, func(c *node) bool { return c.key == k && c.value == value })
	if at < 0 {
		at, n.children = len(n.children), append(n.children, &node{key: k, value: value})
	}
	return n.children[at]
}

// trees gives each shape that names clients a limit for each of them.
func (s *survey) trees() (domains []*domainTree, limits []*limit) {
	for _, found := range s.shapes {
		at := slices.IndexFunc(domains, func(d *domainTree) bool { return d.name == found.domain })
		if at < 0 {
			at, domains = len(domains), append(domains, &domainTree{name: found.domain})
		}
		d := domains[at]
		if path, whyNot := found.path(); whyNot != "" {
			d.omitted = append(d.omitted, fmt.Sprintf("%s (%d requests): %s", found, found.requests, whyNot))
		} else {
			limits = d.add(path, limits)
		}
	}
	if s.beyond > 0 {
		domains[0].omitted = slices.Insert(domains[0].omitted, 0, fmt.Sprintf("%d descriptors: only the first %d shapes are looked at", s.beyond, mostShapes))
	}
	return domains, limits
}

func (s *shape) String() string {
	var names []string
	for _, k := range s.keys {
		names = append(names, descriptor.Quote(k.name))
	}
	return strings.Join(names, ", ")
}

// path returns the keys that lead to the shape's limit: up to the last that best names clients, or to a plan after it.
func (s *shape) path() (path []*key, whyNot string) {
	depth, best := 0, recording.NamesNoClient
	for i, k := range s.keys {
		if k.namesClients() && k.role() >= best {
			depth, best = i+1, k.role()
		}
	}
	switch {
	case depth == 0 && slices.ContainsFunc(s.keys, func(k *key) bool { return k.role() >= recording.NamesAddress && k.hasFewValues() }),
		depth > 0 && len(s.keys[depth-1].seen) < leastClients:
		return nil, fmt.Sprintf("it has fewer than %d clients", leastClients)
	case depth == 0 && slices.ContainsFunc(s.keys, func(k *key) bool { return k.role() != recording.NamesNoClient && !k.hasFewValues() }):
		return nil, "hardly any value comes twice, so none names a client that returns"
	case depth == 0:
		return nil, "no key names clients; a limit that all share should follow from what your service can bear"
	case s.requests < leastRequests:
		return nil, fmt.Sprintf("that is fewer than %d", leastRequests)
	}
	for i := depth; i < len(s.keys); i++ {
		if s.keys[i].isPlan() && s.keys[i].namesKinds() {
			depth = i + 1
		}
	}
	if slices.ContainsFunc(s.keys[:depth], func(k *key) bool { return k.name == "" || strings.Contains(k.name, "*") }) {
		return nil, "a key is empty, or would be read as a pattern"
	}
	return s.keys[:depth], ""
}

// splitter returns the place of the key whose values get a limit each, or -1. A plan comes before any other kind.
func splitter(path []*key) int {
	if at := slices.IndexFunc(path, func(k *key) bool { return k.namesKinds() && k.isPlan() }); at >= 0 {
		return at
	}
	return slices.IndexFunc(path, (*key).namesKinds)
}

// add puts in a path's nodes, and appends its new limits.
func (d *domainTree) add(path []*key, limits []*limit) []*limit {
	split, values := splitter(path), []string{""}
	if split >= 0 {
		path[split].splits = true
		values = append(slices.Sorted(slices.Values(path[split].values)), "")
	}
	var family []*limit
	for _, value := range values {
		n, words, client := &d.root, []string{}, path[0]
		for i, k := range path {
			if !slices.Contains(d.keys, k) {
				d.keys = append(d.keys, k)
			}
			switch {
			case i == split && value == "":
				n, words = n.child(k, ""), append(words, "other")
			case i == split:
				n, words = n.child(k, value), append(words, value)
			default:
				n = n.child(k, "")
			}
			if k.namesClients() {
				words, client = append(words, "per", k.name), k
			}
		}
		if n.limit == nil {
			n.limit = &limit{name: unusedName(words, limits), key: client}
			family, limits = append(family, n.limit), append(limits, n.limit)
		}
	}
	for _, l := range family {
		l.family = family
	}
	return limits
}

// unusedName differs from all others in any domain, so that a replay's limits can be found by name.
func unusedName(words []string, limits []*limit) string {
	const longest = 48
	base := strings.Map(func(r rune) rune {
		if !isWordRune(r) {
			return '-'
		}
		return r
	}, strings.Join(words, "-"))
	base = base[:min(len(base), longest)]
	name := base
	for n := 2; slices.ContainsFunc(limits, func(l *limit) bool { return l.name == name }); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}
