package differential

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
)

// The vocabulary is small, so that calls meet rules and each other's counters often.
var (
	keys     = []string{"org", "user", "route"}
	literals = []string{"a", "ab", "abc", "b", "B", "7"}
	patterns = []string{"*", "a*", "*b", "a*c", "*b*"}
	names    = []string{"basic", "gold", "trial"}
	// No run crosses the end of one of these windows.
	units = []string{"hour", "day", "week", "month", "year"}
)

type ruleFile struct {
	Domain      string  `yaml:"domain"`
	Descriptors []*node `yaml:"descriptors"`
}

type node struct {
	Key            string         `yaml:"key"`
	Value          string         `yaml:"value,omitempty"`
	Limit          *limit         `yaml:"rate_limit,omitempty"`
	Shadow         bool           `yaml:"shadow_mode,omitempty"`
	Quota          bool           `yaml:"quota_mode,omitempty"`
	ShareThreshold bool           `yaml:"share_threshold,omitempty"`
	Metadata       map[string]any `yaml:"metadata,omitempty"`
	Children       []*node        `yaml:"descriptors,omitempty"`
}

type limit struct {
	Count     *uint32    `yaml:"requests_per_unit,omitempty"`
	Unit      string     `yaml:"unit,omitempty"`
	Unlimited bool       `yaml:"unlimited,omitempty"`
	Name      string     `yaml:"name,omitempty"`
	Replaces  []replaced `yaml:"replaces,omitempty"`
}

type replaced struct {
	Name string `yaml:"name"`
}

// dice makes every random choice of one seed.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) nodes(depth int) (siblings []*node) {
	for range 1 + d.IntN(depth*3) {
		n := &node{Key: pick(d, keys...), Value: pick(d, "", pick(d, literals...), pick(d, patterns...))}
		if slices.ContainsFunc(siblings, func(other *node) bool { return other.Key == n.Key && other.Value == n.Value }) {
			continue
		}
		n.Shadow, n.Quota = d.oneIn(7), d.oneIn(5)
		n.ShareThreshold = strings.Contains(n.Value, "*") && d.oneIn(2)
		if !d.oneIn(6) {
			n.Limit = d.limit()
		}
		if d.oneIn(3) {
			n.Metadata = map[string]any{pick(d, "plan", "owner"): pick[any](d,
				"text", d.IntN(9), true, []any{1, "two"}, map[string]any{pick(d, "x", "y"): d.IntN(2)})}
		}
		if depth > 1 && d.oneIn(2) {
			n.Children = d.nodes(depth - 1)
		}
		siblings = append(siblings, n)
	}
	return siblings
}

func (d dice) limit() *limit {
	l := &limit{Unlimited: d.oneIn(8)}
	if !l.Unlimited {
		l.Count, l.Unit = new(d.count()), pick(d, units...)
	}
	if d.oneIn(2) {
		l.Name = pick(d, names...)
	}
	if other := pick(d, names...); other != l.Name && d.oneIn(3) {
		l.Replaces = []replaced{{other}}
	}
	return l
}

func (d dice) count() uint32 { return pick[uint32](d, 0, 1, 3, 8, 20, 20, 60, 60, 200, 1000, 1<<32-1) }

// child returns the sibling that envoyproxy/ratelimit takes for an entry, or nil.
// It serves only to tell when a known difference applies, never to judge an answer.
func child(siblings []*node, key, value string) *node {
	for _, accepts := range []func(string) bool{
		func(own string) bool { return own != "" && own == value },
		func(own string) bool { matches, _ := path.Match(own, value); return own != "" && matches },
		func(own string) bool { return own == "" },
	} {
		for _, n := range siblings {
			if n.Key == key && accepts(n.Value) {
				return n
			}
		}
	}
	return nil
}
