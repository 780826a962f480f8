package rulediff

import "github.com/weir-ratelimit/weir/pkg/rules"

func (s subject) compareList(name string, before, after []rules.Item) {
	report := func(kind Kind, items, others []rules.Item) {
		known := map[[2]string]bool{}
		for _, item := range others {
			known[[2]string{item.Group, item.Value}] = true
		}
		for _, item := range items {
			if id := [2]string{item.Group, item.Value}; !known[id] {
				known[id] = true
				value := s.style.Value(item.Group, item.Value)
				s.about(name, item.Position).showing(value).say(kind, "%s %s=%s", kind, item.Group, value.Text)
			}
		}
	}
	report(Removed, before, after)
	report(Added, after, before)
}

func (s subject) compareMembers(before, after rules.Tiers) {
	was, is := firstIndexes(before.Members), firstIndexes(after.Members)
	for i, m := range before.Members {
		if _, kept := is[m.Value]; !kept && was[m.Value] == i {
			value := s.style.Value(before.From, m.Value)
			s.about("tier "+m.Group, m.Position).showing(value).say(Removed, "removed %s", value.Text)
		}
	}
	var rivals []rival
	for i, m := range after.Members {
		if is[m.Value] != i {
			continue
		}
		value := s.style.Value(after.From, m.Value)
		s := s.about("tier "+m.Group, m.Position).showing(value)
		old, kept := was[m.Value]
		if !kept {
			s.say(Added, "added %s", value.Text)
			continue
		}
		if from := before.Members[old].Group; from != m.Group {
			s.say(Changed, "%s moved here from tier %s", value.Text, from)
		}
		if c := memberClaim(s.keys[after.From], m.Value); c.pattern {
			rivals = append(rivals, rival{s, value, m.Group, "", old, []claim{c}})
		}
	}
	comparePrecedence(rivals)
}

func firstIndexes(items []rules.Item) map[string]int {
	indexes := make(map[string]int, len(items))
	for i := len(items) - 1; i >= 0; i-- {
		indexes[items[i].Value] = i
	}
	return indexes
}
