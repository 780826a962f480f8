package storetest

import (
	"crypto/rand"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// maxHold is that of the holds in the contract. It is longer than the limits' minute, so that a hold can outlast its window.
const maxHold = 5 * time.Minute

// Holding returns b as a Hold under a new ticket.
func Holding(cost int64, b store.Bucket) store.Bucket {
	b.Holder = &store.Holder{MaxHold: maxHold}
	if b.Limit.Algorithm == bucket.Concurrent {
		b.Holder.MaxHold = b.Limit.Period
	}
	_, _ = rand.Read(b.Holder.Ticket[:]) // it never fails
	return As(store.Hold, Costing(cost, b))
}

// Settling returns the report that a hold's request has used so much.
func Settling(used int64, hold store.Bucket) store.Bucket {
	return As(store.Settle, Costing(used, hold))
}

// Releasing returns the report that a hold's request has ended.
func Releasing(hold store.Bucket) store.Bucket { return As(store.Release, Costing(0, hold)) }

// Slots returns a new bucket of a concurrent limit.
func Slots(count float64) store.Bucket {
	return NewBucket(bucket.Limit{Algorithm: bucket.Concurrent, Count: count, Period: maxHold})
}

func runHolds(t *testing.T, open func(t *testing.T, now func() time.Time) store.Store) {
	run(t, open, map[string]func(world, perMinute){
		"an estimate is replaced once":         estimateIsReplaced,
		"a report may make a debt":             reportMakesDebt,
		"an estimate stands until replaced":    estimateStands,
		"a surplus stays in its window":        surplusStaysInItsWindow,
		"a report with no hold pays it all":    unheldReport,
		"holds are all or nothing":             holdsAreAllOrNothing,
		"a hold that comes after its report":   holdAfterReport,
		"a surplus comes off its own estimate": surplusComesOffItsEstimate,
	})
	runEach(t, "concurrent/", open, map[string]func(world){
		"a slot comes back once":       slotComesBackOnce,
		"slots lapse":                  slotsLapse,
		"racing callers get the slots": racingCallersGetSlots,
		"slots are vacated":            slotsAreVacated,
	})
}

// finds sends a report, and checks what it has left and found.
func (w world) finds(want store.HoldResult, remaining int64, report store.Bucket) {
	w.Helper()
	if got := w.passes(left(remaining), report).Buckets[0].HoldResult; got != want {
		w.Fatalf("the report's result is %+v, want %+v", got, want)
	}
}

func estimateIsReplaced(w world, fresh perMinute) {
	b := fresh(1000)
	small, large := Holding(400, b), Holding(400, b)
	w.passes(left(600), small)
	w.passes(left(200), large)
	w.refuses(left(200), Holding(400, b))
	w.finds(store.HoldResult{Net: -350, Found: store.FoundOpen}, 550, Settling(50, small))
	w.finds(store.HoldResult{Found: store.FoundReported}, 550, Settling(70, small))
	w.finds(store.HoldResult{Net: 100, Found: store.FoundOpen}, 450, Settling(500, large))
}

func reportMakesDebt(w world, fresh perMinute) {
	b := fresh(100)
	first, second := Holding(50, b), Holding(50, b)
	w.passes(left(50), first)
	w.passes(left(0), second)
	w.passes(left(0), Settling(130, first))
	w.refuses(left(0), Holding(0, b))
	if got := w.passes(left(0), Settling(0, second)).Buckets[0].State.Spent; got != 130 {
		w.Fatalf("%v is spent, want 130", got)
	}
}

func estimateStands(w world, fresh perMinute) {
	hold := Holding(40, fresh(100))
	w.passes(left(60), hold)
	w.finds(store.HoldResult{Found: store.FoundOpen}, 60, Releasing(hold))
	w.finds(store.HoldResult{Found: store.FoundReported}, 60, Releasing(hold))
	w.finds(store.HoldResult{Net: -30, Found: store.FoundReported}, 90, Settling(10, hold))
}

func surplusStaysInItsWindow(w world, fresh perMinute) {
	b := fresh(100)
	early := Holding(80, b)
	w.passes(left(20), early)
	w.Advance(2 * time.Minute)
	w.passes(left(0), Holding(100, b))
	w.finds(store.HoldResult{Found: store.FoundOpen}, 0, Settling(0, early))
}

// Half a period on, each algorithm has let go of a different part of the estimate. None may give that part back again.
func surplusComesOffItsEstimate(w world, fresh perMinute) {
	b := fresh(100)
	w.Advance(45 * time.Second)
	early := Holding(80, b)
	w.passes(left(20), early)
	w.Advance(30 * time.Second)
	Take(w, w.store, Holding(20, b))
	w.passes(left(80), Settling(0, early))
}

func unheldReport(w world, fresh perMinute) {
	b := fresh(100)
	stranger, nameless := Settling(10, Holding(0, b)), Settling(5, b)
	nameless.Holder = &store.Holder{MaxHold: maxHold}
	w.finds(store.HoldResult{Net: 10}, 90, stranger)
	w.finds(store.HoldResult{Found: store.FoundReported}, 90, stranger)
	w.finds(store.HoldResult{Net: 5}, 85, nameless)
	w.finds(store.HoldResult{Net: 5}, 80, nameless)

	late := Holding(30, b)
	w.passes(left(50), late)
	w.Advance(maxHold)
	w.finds(store.HoldResult{Net: 7, Lapsed: 1}, 93, Settling(7, late))
}

func holdsAreAllOrNothing(w world, fresh perMinute) {
	slots, budget, pace := Slots(1), fresh(100), fresh(1)
	w.refuses(left(1, 100, 1), Holding(1, slots), Holding(60, budget), Costing(2, pace))
	w.refuses(left(1, 100, 1), Holding(1, slots), Holding(101, budget), pace)
	w.passes(left(0, 40), Holding(1, slots), Holding(60, budget))
	w.refuses(left(0, 40, 1), Holding(1, slots), Holding(10, budget), pace)
	w.passes(left(0, 0), As(store.TrialHold, Holding(1, slots)), pace)
}

func holdAfterReport(w world, fresh perMinute) {
	hold := Holding(40, fresh(100))
	w.passes(left(90), Settling(10, hold))
	w.passes(left(90), hold)
}

func slotComesBackOnce(w world) {
	b := Slots(2)
	first := Holding(1, b)
	w.passes(left(2), Holding(0, b))
	w.passes(left(1), first)
	w.passes(left(0), Holding(1, b))
	w.refuses(left(0), Holding(1, b))
	w.finds(store.HoldResult{}, 0, Releasing(Holding(1, b)))
	w.finds(store.HoldResult{Found: store.FoundOpen}, 1, Releasing(first))
	w.finds(store.HoldResult{}, 1, Releasing(first))
}

// A charge removes only so many lapsed holds, but none of them may count.
func slotsLapse(w world) {
	b := Slots(100)
	for i := range int64(100) {
		w.passes(left(99-i), Holding(1, b))
	}
	w.Advance(maxHold - time.Microsecond)
	w.refuses(left(0), Holding(1, b))
	w.Advance(time.Microsecond)
	w.passes(left(100), Holding(0, b)) // a look must not hide them from the count below
	lapsed := w.passes(left(99), Holding(1, b)).Buckets[0].Lapsed
	lapsed += w.passes(left(98), Holding(1, b)).Buckets[0].Lapsed
	if lapsed != 100 {
		w.Fatalf("%d holds are counted as lapsed, want 100", lapsed)
	}
}

func racingCallersGetSlots(w world) {
	b := Slots(5)
	var admitted atomic.Int64
	var callers sync.WaitGroup
	for range 40 {
		callers.Go(func() {
			if !Take(w, w.store, Holding(1, b)).Refused() {
				admitted.Add(1)
			}
		})
	}
	callers.Wait()
	if admitted.Load() != 5 {
		w.Fatalf("%d were admitted, want 5", admitted.Load())
	}
}

func slotsAreVacated(w world) {
	b := Slots(1)
	w.passes(left(0), Holding(1, b))
	w.passes(left(1, 0), As(store.Vacate, Holding(0, b)), Holding(1, b))
	w.refuses(left(0), Holding(1, b))
}
