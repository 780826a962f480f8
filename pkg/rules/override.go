package rules

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// An Override changes the counts of some limits at run time. It does not change
// their periods, so they keep their buckets and what was spent in them. A limit
// of 0 stays 0.
//
// It has exactly one of a rate (Count and Period), a Multiplier, and Extra. If
// several rates or multipliers reach one limit, the most specific applies, and of
// equally specific ones the last. Every Extra that reaches the limit is then added.
//
// Deprecated: exported only for Weir's own packages.
type Override struct {
	ID string // chosen by the caller; Limit.Overrides lists it

	// Entries say whom the override is for, such as api_key=k or tier=pro. It reaches
	// a limit only if all of them are among the entries that lead to that limit. Where
	// values share a bucket, by share_threshold or an address prefix, naming one of
	// them names them all.
	Entries []Entry
	// Limit, if set, confines the override to the limits with this name or label.
	Limit string

	// Count and Period are a rate. It is converted to the limit's period, so 1/second
	// makes a limit per minute 60. Without a Limit, a rate replaces only one of the
	// enforced limits that the entries lead to. Among the shallowest, that is the one
	// with the same period, or else the one with the shortest. A higher rate never cuts
	// a token bucket's burst, and a lower one never raises it.
	Count  float64
	Period time.Duration // with Extra, a Period confines the override to limits of that period

	Multiplier float64
	Extra      int64 // added to the capacity; to a concurrent limit's only with a Limit and no Period
}

func (o *Override) isRate() bool { return o.Multiplier == 0 && o.Extra == 0 }

func (o *Override) check() error {
	within := func(x float64) bool { return x >= 0 && x <= bucket.MaxCount } // false for NaN too
	switch {
	case len(o.Entries) == 0 && o.Limit == "":
		return errors.New("an override needs entries, such as api_key=k, or the name of a limit")
	case !within(o.Count) || !within(o.Multiplier) || !within(float64(o.Extra)):
		return errors.New("an override's number must be from 0 to 2^53")
	case o.Multiplier > 0 && (o.Extra > 0 || o.Period != 0) || !o.isRate() && o.Count > 0:
		return errors.New("an override takes only one of a rate, a multiplier and extra tokens")
	case o.isRate() && (o.Period < bucket.MinPeriod || o.Period > bucket.MaxPeriod):
		return errors.New("an override needs a rate, a multiplier above 0, or extra tokens")
	}
	return nil
}

// specificity ranks the overrides that reach one limit; the highest applies. An
// entry that names a client counts for more than one that names a tier or a plan. Naming
// the limit counts least, so it only decides between overrides that otherwise tie.
func (o *Override) specificity(keys map[string]KeyOptions) (rank int) {
	const perClientEntry, perTierEntry, forNamedLimit = 4, 2, 1
	for _, e := range o.Entries {
		if e.Key == tierKey || keys[e.Key].NotInBucket {
			rank += perTierEntry
		} else {
			rank += perClientEntry
		}
	}
	if o.Limit != "" {
		rank += forNamedLimit
	}
	return rank
}

// ApplyOverrides replaces each of the match's limits that an override reaches
// with a changed copy.
func (m *Match) ApplyOverrides() {
	if m.domain.added == nil || m.domain.added.overrides.isEmpty() {
		return
	}
	var few [8]*rankedOverride // keeps the usual number of candidates off the heap
	found := m.domain.added.overrides.candidates(m, few[:0])
	if len(found) == 0 {
		return
	}
	slices.SortFunc(found, byPrecedence)
	found = slices.Compact(found)
	for i, met := range m.Limits {
		m.Limits[i].Limit = m.overridden(met, found)
	}
}

// byPrecedence puts the more specific override first, and of two equals the later one.
func byPrecedence(a, b *rankedOverride) int {
	return cmp.Or(b.specificity-a.specificity, cmp.Compare(b.order, a.order))
}

// overridden returns met's limit as the overrides change it. They must be sorted by precedence.
func (m *Match) overridden(met Met, overrides []*rankedOverride) *Limit {
	limit := met.Limit
	// Every request reads the rules' own limit, so the first change makes a copy.
	beginChange := func(o *rankedOverride) {
		if limit == met.Limit {
			limit = new(*met.Limit)
		}
		limit.Overrides = append(limit.Overrides, o.ID)
	}
	for _, o := range overrides {
		if o.Extra == 0 && m.reaches(o, met) {
			beginChange(o)
			limit.rescale(o.Override)
			break // only one rate or multiplier applies
		}
	}
	for _, o := range overrides {
		if o.Extra > 0 && m.reaches(o, met) {
			beginChange(o)
			limit.extend(o.Extra)
		}
	}
	return limit
}

// reaches reports whether an override is for met's limit.
func (m *Match) reaches(o *rankedOverride, met Met) bool {
	switch {
	case met.Limit.Count == 0:
		return false
	case o.Limit != "" && o.Limit != met.Limit.Label:
		return false
	case o.isRate():
		return m.rateChooses(o, met)
	case o.Period != 0 && o.Period != met.Limit.Period:
		return false
	case o.Extra > 0 && met.Limit.Algorithm == bucket.Concurrent && (o.Limit == "" || o.Period != 0):
		return false // these are tokens, even if their period happens to be the limit's max_hold
	}
	return m.allLeadTo(o.targets, met)
}

// rateChooses reports whether met's limit is the one that a rate replaces: no
// other limit that the rate could replace is shallower, or as deep with a period that
// fits better. Some of m.Limits may already be overridden. That does no harm,
// because overrides change nothing that is compared here.
func (m *Match) rateChooses(o *rankedOverride, met Met) bool {
	if !m.rateCouldReplace(o, met) {
		return false
	}
	for _, other := range m.Limits {
		fitsBetter := other.Depth < met.Depth ||
			other.Depth == met.Depth && o.periodRank(other.Limit) < o.periodRank(met.Limit)
		if fitsBetter && m.rateCouldReplace(o, other) {
			return false
		}
	}
	return true
}

// rateCouldReplace reports whether a rate may choose met's limit. It may choose
// a shadow limit only by name, and a concurrent limit never.
func (m *Match) rateCouldReplace(o *rankedOverride, met Met) bool {
	eligible := o.Limit == met.Limit.Label || o.Limit == "" && !met.Limit.Shadow
	return eligible && met.Limit.Algorithm != bucket.Concurrent && m.allLeadTo(o.targets, met)
}

// periodRank is lowest for a limit with the rate's own period, and otherwise lower for shorter periods.
func (o *Override) periodRank(l *Limit) time.Duration {
	if l.Period == o.Period {
		return 0
	}
	return l.Period
}

// rescale applies a rate or a multiplier.
func (l *Limit) rescale(o *Override) {
	before := l.Limit
	if o.isRate() {
		l.Count = o.Count * (float64(l.Period) / float64(o.Period))
		l.Burst = 0
	} else {
		l.Count *= o.Multiplier
		if l.Burst > 0 {
			l.Burst = int64(wholeCount(float64(l.Burst) * o.Multiplier))
		}
	}
	// Only a token bucket may have a fraction in its count. Even there, a count that
	// misses a whole number only by floating-point error becomes that number.
	whole := wholeCount(l.Count)
	mustBeWhole := l.Algorithm != bucket.TokenBucket || math.Abs(l.Count-whole) < 1e-6 || l.Count > bucket.MaxCount
	if l.Count > 0 && mustBeWhole {
		l.Count = whole
	}
	if o.isRate() && l.Algorithm == bucket.TokenBucket && l.Count > 0 {
		l.fitBurst(&before, o)
		l.statedPeriod = o.Period
	}
}

// fitBurst gives a token bucket the burst that goes with an override's rate.
// A higher rate never cuts the burst, and a lower one never raises it. Within that, a rate
// allows its own count at once: 50/hour allows 50, though that is less than 1 in a minute.
func (l *Limit) fitBurst(before *bucket.Limit, o *Override) {
	usual := l.Capacity()
	burst := max(before.Capacity(), usual)
	if l.Count < before.Count {
		burst = min(before.Capacity(), max(int64(o.Count), usual))
	}
	if burst != usual {
		l.Burst = burst
	}
}

// wholeCount rounds down to a whole number from 1 to bucket.MaxCount. It adds a
// little first, so that 100 × 0.29, which comes out just under 29, is not cut to 28.
func wholeCount(x float64) float64 {
	return min(max(math.Floor(x+1e-9), 1), bucket.MaxCount)
}

// extend adds tokens to the capacity. A token bucket gets them as burst, so it refills no faster.
func (l *Limit) extend(extra int64) {
	capacity := min(l.Capacity()+extra, bucket.MaxCount)
	if l.Algorithm == bucket.TokenBucket {
		l.Burst = capacity
	} else if l.Count > 0 {
		l.Count = float64(capacity)
	}
}
