package rules

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// An Override changes the counts of some limits at run time. Their periods
// stay, so what was spent stays spent. It lifts no limit of 0.
//
// It has exactly one of a rate (Count and Period), a Multiplier, and Extra.
// Of several rates and multipliers for one limit, the most specific wins, and
// then the last. Extras add up, on top of that.
type Override struct {
	ID string // the caller's, to find it again in Limit.Overrides

	// Entries must all lie on the way to the limit, as api_key=k or tier=pro do.
	// One that shares its bucket, by share_threshold or an address prefix,
	// stands for all the values that it shares it with.
	Entries []Entry
	// Limit, if set, is the limit's name or label.
	Limit string

	// A rate is restated in the limit's period. Without a Limit it replaces
	// only the client's own: of the shallowest enforced limits below the
	// entries, the one with the same period, or else the shortest.
	Count  float64
	Period time.Duration // with Extra, if set: only limits of this period

	Multiplier float64
	Extra      int64 // tokens added to the capacity
}

func (o *Override) isRate() bool { return o.Multiplier == 0 && o.Extra == 0 }

func (o *Override) check() error {
	within := func(x float64) bool { return x >= 0 && x <= bucket.MaxCount } // and so not NaN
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

// specificity ranks a client above a tier, and then a named limit above all of them.
func (o *Override) specificity() (rank int) {
	for _, e := range o.Entries {
		if rank += 2; e.Key != tierKey {
			rank += 2
		}
	}
	if o.Limit != "" {
		rank++
	}
	return rank
}

// ApplyOverrides changes the match's limits as the domain's additions say.
func (m *Match) ApplyOverrides() {
	if m.domain.added == nil || m.domain.added.overrides.size == 0 {
		return
	}
	x := &m.domain.added.overrides
	var few [8]*rankedOverride
	found := x.candidates(m, few[:0])
	if len(found) == 0 {
		return
	}
	slices.SortFunc(found, func(a, b *rankedOverride) int { return cmp.Or(b.specificity-a.specificity, b.order-a.order) })
	found = slices.Compact(found)
	for i, met := range m.Limits {
		m.Limits[i].Limit = m.overridden(met, found)
	}
}

// overridden returns met's limit under the overrides, of which the first wins.
func (m *Match) overridden(met Met, overrides []*rankedOverride) *Limit {
	var out *Limit
	change := func(o *Override) *Limit {
		if out == nil {
			out = new(*met.Limit)
		}
		out.Overrides = append(out.Overrides, o.ID)
		return out
	}
	if i := slices.IndexFunc(overrides, func(o *rankedOverride) bool { return o.Extra == 0 && m.reaches(o, met) }); i >= 0 {
		change(overrides[i].Override).rescale(overrides[i].Override)
	}
	for _, o := range overrides {
		if o.Extra > 0 && m.reaches(o, met) {
			change(o.Override).extend(o.Extra)
		}
	}
	return cmp.Or(out, met.Limit)
}

func (m *Match) reaches(o *rankedOverride, met Met) bool {
	if !m.liesBelow(o.aims, met) || met.Limit.Count == 0 || o.Limit != "" && o.Limit != met.Limit.Label {
		return false
	}
	if !o.isRate() {
		return o.Period == 0 || o.Period == met.Limit.Period
	}
	// A rate takes one limit of each descriptor. The rivals' counts may have changed, but not what is compared.
	rank := func(l *Limit) time.Duration {
		if l.Period == o.Period {
			return 0
		}
		return l.Period
	}
	rival := func(other Met) bool {
		named := o.Limit == other.Limit.Label || o.Limit == "" && !other.Limit.Shadow
		return named && m.liesBelow(o.aims, other)
	}
	return rival(met) && !slices.ContainsFunc(m.Limits, func(other Met) bool {
		return rival(other) && cmp.Or(cmp.Compare(other.Depth, met.Depth), cmp.Compare(rank(other.Limit), rank(met.Limit))) < 0
	})
}

func (l *Limit) rescale(o *Override) {
	whole := func(x float64) float64 { return min(max(math.Floor(x+1e-9), 1), bucket.MaxCount) }
	if o.isRate() {
		l.Count, l.Burst = o.Count*(float64(l.Period)/float64(o.Period)), 0
	} else if l.Count *= o.Multiplier; l.Burst > 0 {
		l.Burst = int64(whole(float64(l.Burst) * o.Multiplier))
	}
	// A count that is whole but for rounding becomes whole, and a window's must be.
	if near := whole(l.Count); l.Count > 0 && (l.Algorithm != bucket.TokenBucket || math.Abs(l.Count-near) < 1e-6 || l.Count > bucket.MaxCount) {
		l.Count = near
	}
}

func (l *Limit) extend(extra int64) {
	capacity := min(l.Capacity()+extra, bucket.MaxCount)
	if l.Algorithm == bucket.TokenBucket {
		l.Burst = capacity
	} else if l.Count > 0 {
		l.Count = float64(capacity)
	}
}
