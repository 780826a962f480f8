package rulediff

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// pair finds for each item of after the index of its old self, or -1, and
// returns the items of before that are left. An item is known by any of its
// marks, and each way of marking gets what the earlier ones left.
func pair[T any](before, after []T, ways ...func(T) []string) (old []int, removed []T) {
	old, taken := slices.Repeat([]int{-1}, len(after)), make([]bool, len(before))
	for _, marks := range ways {
		free := map[string]int{}
		for i, item := range slices.Backward(before) {
			if !taken[i] {
				for _, mark := range marks(item) {
					free[mark] = i
				}
			}
		}
		for j := 0; j < len(after) && len(free) > 0; j++ {
			for _, mark := range marks(after[j]) {
				if i, ok := free[mark]; ok && !taken[i] && old[j] < 0 {
					old[j], taken[i] = i, true
				}
			}
		}
	}
	for i, item := range before {
		if !taken[i] {
			removed = append(removed, item)
		}
	}
	return old, removed
}

func mark(parts ...any) []string { return []string{fmt.Sprintf("%#v", parts)} }

func bySelector(n *rules.Node) []string { return mark(n.Key, n.Selector.Kind, n.Selector.Values) }

// bySharedValue follows a list of values through an edit.
func bySharedValue(n *rules.Node) (marks []string) {
	kind := n.Selector.Kind
	if kind == rules.Value {
		kind = rules.Values
	}
	for _, value := range n.Selector.Values {
		marks = append(marks, mark(n.Key, kind, value)...)
	}
	return marks
}

func (s subject) compareSiblings(before, after []*rules.Node) {
	if len(before)+len(after) == 0 {
		return
	}
	old, removed := pair(before, after, bySelector, bySharedValue)
	for _, n := range removed {
		s.wholeNode(Removed, n)
	}
	var rivals []rival
	for i, n := range after {
		if old[i] < 0 {
			s.wholeNode(Added, n)
			continue
		}
		s := s.aboutNode(n)
		s.compareNodes(before[old[i]], n)
		s.compareSiblings(before[old[i]].Children, n.Children)
		if claims := nodeClaims(s.keys[n.Key], n); claims != nil {
			rivals = append(rivals, rival{s, s.style.Node(n), "", n.Key, old[i], claims})
		}
	}
	comparePrecedence(rivals)
}

// wholeNode records all that comes or goes with a node.
func (s subject) wholeNode(kind Kind, n *rules.Node) {
	s = s.aboutNode(n)
	for _, l := range n.Limits {
		s.wholeLimit(kind, l)
	}
	if n.Unlimited != nil {
		s.say(kind, "%s %s", kind, describeUnlimited(n.Unlimited))
	}
	if n.HasCost {
		s.say(kind, "%s a cost of %d", kind, n.Cost)
	}
	if len(n.Limits)+len(n.Children) == 0 && n.Unlimited == nil && !n.HasCost {
		s.say(kind, "%s a rule with no limit", kind)
	}
	for _, child := range n.Children {
		s.wholeNode(kind, child)
	}
}

func (s subject) compareNodes(a, b *rules.Node) {
	if gone := missing(a.Selector.Values, b.Selector.Values); gone != nil {
		values := s.style.Values(a.Key, gone)
		s.showing(values).say(Removed, "no longer matches %s", values.Text)
	}
	if come := missing(b.Selector.Values, a.Selector.Values); come != nil {
		values := s.style.Values(b.Key, come)
		s.showing(values).say(Added, "now also matches %s", values.Text)
	}
	if a.ShareThreshold != b.ShareThreshold {
		s.say(Reset, "counters start afresh because %s", choose(b.ShareThreshold, "its values now share a bucket", "each value now has its own bucket"))
	} else if b.ShareThreshold && !reflect.DeepEqual(a.Selector, b.Selector) {
		s.say(Reset, "counters start afresh because the values that share them changed")
	}
	cost := func(n *rules.Node) string { return choose(n.HasCost, strconv.FormatInt(n.Cost, 10), "") }
	s.setting("cost", cost(a), cost(b))
	s.setting("quota_mode", a.QuotaMode, b.QuotaMode)
	s.setting("detailed_metric", a.DetailedMetric, b.DetailedMetric)
	s.setting("value_to_metric", a.ValueToMetric, b.ValueToMetric)
	if !reflect.DeepEqual(a.Metadata, b.Metadata) {
		s.say(Changed, "metadata changed")
	}
	s.compareLimitLists(a.Limits, b.Limits)
	if was, is := describeUnlimited(a.Unlimited), describeUnlimited(b.Unlimited); was != is {
		if was != "" {
			s.say(Removed, "no longer %s", was)
		}
		if is != "" {
			s.say(Added, "now %s", is)
		}
	}
}

// missing returns the values that the sorted others lack.
func missing(values, others []string) (out []string) {
	for _, value := range values {
		if _, found := slices.BinarySearch(others, value); !found {
			out = append(out, value)
		}
	}
	return out
}
