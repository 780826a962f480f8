package control

import (
	"cmp"
	"math"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Preview returns the rules in force, and those that a change would put in force. It changes
// nothing, and visits only the change's own entries. It passes over rollbacks and unknown ids.
func (s *Store) Preview(c Change) (before, after *rules.Set) {
	var withdrawn, fresh []rules.Amendment
	s.mu.Lock()
	before = cmp.Or(s.inForce.rules, &rules.Set{})
	for _, id := range c.Remove {
		if h := s.state.entries.byID[id]; h != nil && h.Kind != Rollback && h.Problem == "" {
			withdrawn = append(withdrawn, h.amendment())
		}
	}
	s.mu.Unlock()

	firstRank := math.MaxInt64 - int64(len(c.Add)) // above that of any stored entry, as these would be the newest
	for i := range c.Add {
		added := held{Entry: &c.Add[i], rank: firstRank + int64(i)}
		fresh = append(fresh, added.amendment())
	}
	return before, before.Amend(withdrawn, fresh)
}
