package insight

import (
	"cmp"
	"encoding/hex"
	"slices"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// This file follows holds through the package's four steps. They are counted exactly,
// because the ones that matter, those that lapse, are too rare for a sample to find.

// HoldCounts say what has become of a limit's holds.
type HoldCounts struct {
	Taken  int64 `json:"taken"`
	Ended  int64 `json:"ended"`  // by a report that came in time
	Lapsed int64 `json:"lapsed"` // no report had come by max_hold
	Late   int64 `json:"late"`   // reports that came after max_hold
	Unheld int64 `json:"unheld"` // reports that came in time, and found no hold
}

func (c *HoldCounts) add(other HoldCounts) {
	c.Taken += other.Taken
	c.Ended += other.Ended
	c.Lapsed += other.Lapsed
	c.Late += other.Late
	c.Unheld += other.Unheld
}

// Overdue is the number of holds that outlived max_hold. It is not a sum, since
// a hold whose report is late has usually been counted as lapsed too.
func (c HoldCounts) Overdue() int64 { return max(c.Lapsed, c.Late) }

// RuleHolds are the holds of one limit.
type RuleHolds struct {
	Rule
	HoldCounts
	ID string `json:"id"` // its limitID
}

// slots are how many of a bucket's slots were in use at one moment.
type slots struct{ inUse, limit int64 }

func (s *slots) keepFuller(other slots) {
	share := func(s slots) float64 { return float64(s.inUse) / float64(max(s.limit, 1)) }
	if cmp.Or(cmp.Compare(share(other), share(*s)), cmp.Compare(other.limit, s.limit)) > 0 {
		*s = other
	}
}

type holdTally struct {
	HoldCounts
	rule    Rule
	fullest slots // zero unless the limit is concurrent
}

func (t *holdTally) add(other holdTally) {
	t.HoldCounts.add(other.HoldCounts)
	t.rule = other.rule
	t.fullest.keepFuller(other.fullest)
}

// A pendingHolds waits in a stripe's batch. There is at most one for each limit of the rules.
type pendingHolds struct {
	holdTally
	limit *rules.Limit
}

// countHolds adds an outcome of a limit that holds to the pending batch.
func (s *stripe) countHolds(domain string, o *limiter.Outcome) {
	seen := holdTally{rule: ruleOf(domain, o.Limit), HoldCounts: HoldCounts{Lapsed: int64(o.Lapsed)}}
	switch o.Event {
	case limiter.HoldTaken:
		seen.Taken++
	case limiter.HoldEnded:
		seen.Ended++
	case limiter.ReportLate:
		seen.Late++
	case limiter.ReportUnheld:
		seen.Unheld++
	}
	if o.Limit.Algorithm == bucket.Concurrent && !o.Degraded && !o.Banned {
		seen.fullest = slots{inUse: o.Spent, limit: o.Limit.Capacity()}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending.holds == nil {
		s.pending.holds = map[limitKey]pendingHolds{}
	}
	key := keyOfLimit(o.Limit)
	pending := s.pending.holds[key]
	pending.limit = o.Limit
	pending.add(seen)
	s.pending.holds[key] = pending
}

// holdTallies are bounded by the rule files, as ruleTallies are.
type holdTallies map[limitID]holdTally

func (t holdTallies) add(id limitID, other holdTally) {
	sum := t[id]
	sum.add(other)
	t[id] = sum
}

func sumHolds(minutes []*minute) holdTallies {
	total := holdTallies{}
	for _, m := range minutes {
		for id, tally := range m.holds {
			total.add(id, tally)
		}
	}
	return total
}

// reportHolds lists the limits with the most overdue holds first, as a report may have to cut the list short.
func (t *tallies) reportHolds() (list []RuleHolds) {
	for id, tally := range sumHolds(t.minutes) {
		list = append(list, RuleHolds{tally.rule, tally.HoldCounts, id.String()})
	}
	slices.SortFunc(list, mostOverdue)
	return head(list, maxListedRules)
}

func mostOverdue(a, b RuleHolds) int {
	return cmp.Or(cmp.Compare(b.Overdue(), a.Overdue()), cmp.Compare(b.Taken, a.Taken), cmp.Compare(a.ID, b.ID))
}

func (id limitID) String() string { return hex.EncodeToString(id[:]) }

// mergeHolds adds up the replicas' counts for the limits of the layout, and leaves out those that a reload has removed.
func (l *layout) mergeHolds(reports []report) (list []RuleHolds, byID map[string]HoldCounts) {
	byID = map[string]HoldCounts{}
	for _, listed := range gather(reports, func(r *report) []RuleHolds { return r.Holds }) {
		sum := byID[listed.ID]
		sum.add(listed.HoldCounts)
		byID[listed.ID] = sum
	}
	if len(byID) == 0 {
		return nil, nil
	}
	for _, limit := range l.limits {
		id := limit.id.String()
		if counts, ok := byID[id]; ok {
			list = append(list, RuleHolds{limit.rule, counts, id})
		}
	}
	slices.SortFunc(list, mostOverdue)
	return list, byID
}

// HoldsOf returns the counts of a limit of the rules that were in force when the View was made.
func (v *View) HoldsOf(limit *rules.Limit) HoldCounts {
	at, ok := v.layout.places[keyOfLimit(limit)]
	if !ok {
		return HoldCounts{}
	}
	return v.holds[v.layout.limits[at].id.String()]
}

// fullestSlots returns each concurrent limit's fullest bucket, of those seen in this minute and the one before.
// A replica sees a bucket's slots only when it decides for it, so a shorter time would leave gaps.
func (in *Insight) fullestSlots() map[Rule]slots {
	in.mu.Lock()
	defer in.mu.Unlock()
	now := in.collectLocked()
	recent := slices.DeleteFunc(slices.Clone(in.tallies.minutes), func(m *minute) bool { return now.Sub(m.start) >= slotsSeenFor })
	fullest := map[Rule]slots{}
	for _, tally := range sumHolds(recent) {
		rule := labelsOf(tally.rule)
		if kept, isKept := fullest[rule]; tally.fullest.limit > 0 && (isKept || len(fullest) < maxListedRules) {
			kept.keepFuller(tally.fullest)
			fullest[rule] = kept
		}
	}
	return fullest
}
