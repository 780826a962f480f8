package importer

import (
	"slices"

	"github.com/weir-ratelimit/weir/internal/engine/redisstore"
)

// A Fate is what became of a counter.
type Fate int

// The fates. Those from Ambiguous on are skips, which leave some spending uncharged.
const (
	Charged   Fate = iota
	UpToDate       // it has gained nothing that counts since an earlier import
	Ended          // its window is over
	Listed         // its client is on the whitelist or the blacklist, and so has no bucket
	Ambiguous      // its name fits several descriptors
	NoDomain       // its name starts with none of the rules' domains
	NoLimit        // its descriptor meets no limit
	OtherUnit      // its descriptor's limits have other periods, or were bypassed by an override
	NoAnchor       // a limit has `align: anchor`, and the counter does not say when its client's windows start
	fates
)

// IsSkip reports whether the fate leaves spending uncharged.
func (f Fate) IsSkip() bool { return f >= Ambiguous }

// maxExamples bounds the counters that are listed for each fate.
const maxExamples = 50

// A Report says what an import has done, or in a dry run what it would do.
type Report struct {
	Read      int64
	Counters  [fates]int64
	Examples  [fates][]Example // of the skips
	Tokens    float64          // charged in all; a float, since hits near the largest integer must not overflow it
	Unaligned int64            // the charged counters that went to a bucket with other windows than their own, or with none
	Nested    int64            // the charged counters that a rule and its child could both explain, and that went to the child
}

// An Example is a skipped counter.
type Example struct {
	Name string // masked
	Hits int64
}

// Skipped is the number of counters whose fate is a skip.
func (r *Report) Skipped() (count int64) {
	for fate, counters := range r.Counters {
		if Fate(fate).IsSkip() {
			count += counters
		}
	}
	return count
}

// add counts a counter whose tallies have been booked.
func (r *Report) add(c counter, p placement, placer *placer) {
	var tokens float64
	for _, t := range p.tallies {
		tokens += float64(t.Charged)
	}
	fate := p.fate
	if fate == Charged && tokens == 0 {
		fate = UpToDate
		if slices.ContainsFunc(p.tallies, func(t *redisstore.Tally) bool { return t.Ended }) {
			fate = Ended
		}
	}
	r.Read++
	r.Counters[fate]++
	r.Tokens += tokens
	if tokens > 0 && p.unaligned {
		r.Unaligned++
	}
	if tokens > 0 && p.nested {
		r.Nested++
	}
	if fate.IsSkip() && len(r.Examples[fate]) < maxExamples {
		r.Examples[fate] = append(r.Examples[fate], Example{placer.maskedName(c, p.readings), c.hits})
	}
}
