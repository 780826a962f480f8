package storetest

import (
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// AnchoredOn returns b as a monthly quota of 3 that renews on a day of the month, or with 0 has no anchor.
func AnchoredOn(day int, b store.Bucket) store.Bucket {
	b.Limit = &bucket.Limit{Algorithm: bucket.FixedWindow, Align: bucket.Anchored, Count: 3, Period: bucket.Month, Months: 1}
	if day > 0 {
		b.Limit.Anchor = bucket.StartOfDay(2030, time.January, day, nil)
	}
	return b
}

func runAnchors(t *testing.T, open func(t *testing.T, now func() time.Time) store.Store) {
	runEach(t, "anchor/", open, map[string]func(world){
		"a quota renews on its day":     renewsOnItsDay,
		"only a later start clears":     onlyALaterStartClears,
		"a surplus stays in its window": surplusStaysWithItsAnchor,
	})
}

// The clock starts on 2 January 2040, in a leap year.
func renewsOnItsDay(w world) {
	b := AnchoredOn(31, NewBucket(bucket.Limit{}))
	for _, days := range []time.Duration{29, 29, 31, 30} {
		w.passes(left(0), Costing(3, b))
		w.Advance(days*bucket.Day - time.Microsecond)
		w.refuses(left(0), b)
		w.Advance(time.Microsecond)
	}
}

func onlyALaterStartClears(w world) {
	b := NewBucket(bucket.Limit{})
	w.passes(left(1), Costing(2, AnchoredOn(20, b)))
	w.passes(left(0), AnchoredOn(10, b))
	w.refuses(left(0), AnchoredOn(0, b)) // although the calendar's month began later
	w.passes(left(1), Costing(2, AnchoredOn(25, b)))
	w.passes(left(0), AnchoredOn(20, b))
	w.refuses(left(0), AnchoredOn(25, b))
}

func surplusStaysWithItsAnchor(w world) {
	b := NewBucket(bucket.Limit{})
	early, late := Holding(2, AnchoredOn(20, b)), Holding(2, AnchoredOn(25, b))
	w.passes(left(1), early)
	w.passes(left(1), late)
	w.passes(left(1), Settling(0, early))
	w.passes(left(2), AnchoredOn(0, Settling(1, late)))
}
