package storetest

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// Run checks the contract, for every algorithm, on stores that read the given clock.
func Run(t *testing.T, open func(t *testing.T, now func() time.Time) store.Store) {
	RunOnWrapper(t, open)
	run(t, open, map[string]func(world, perMinute){
		"leases shrink to nothing":           leases,
		"a late spend stops at empty":        lateSpendStopsAtEmpty,
		"a late charge counts as if on time": lateCountsAsIfOnTime,
		"a late charge forgives nothing":     lateForgivesNothing,
	})
}

// RunOnWrapper is Run for a store that takes leases itself. It grants none, and gets no late charges.
func RunOnWrapper(t *testing.T, open func(t *testing.T, now func() time.Time) store.Store) {
	run(t, open, map[string]func(world, perMinute){
		"admits its count":                 admitsItsCount,
		"a retry after the wait passes":    retryPasses,
		"all or nothing":                   allOrNothing,
		"shadow buckets refuse nothing":    shadowBuckets,
		"cost 0 only checks":               freeChecks,
		"refunds stop at full":             refunds,
		"always charged":                   alwaysCharged,
		"what is spent stays spent":        limitChanges,
		"a clock that goes back":           clockGoesBack,
		"a batch is decided in order":      batchInOrder,
		"racing callers get the limit":     racingCallers,
		"spared when another refuses":      spared,
		"a global bucket may be overdrawn": overdrawn,
		"already refused":                  alreadyRefused,
		"booked whatever happens":          booked,
		"counts of 0 and 2^53":             extremeCounts,
		"an undo does not reach a new one": undoAfterTheWindow,
	})
	runHolds(t, open)
	runAnchors(t, open)
}

func run(t *testing.T, open func(t *testing.T, now func() time.Time) store.Store, checks map[string]func(world, perMinute)) {
	for algorithm := bucket.TokenBucket; algorithm <= bucket.SlidingWindowLog; algorithm++ {
		for name, check := range checks {
			t.Run(algorithm.String()+"/"+name, func(t *testing.T) {
				clock := NewClock()
				check(world{t, clock, open(t, clock.Now)}, func(count float64) store.Bucket {
					return NewBucket(bucket.Limit{Algorithm: algorithm, Count: count, Period: time.Minute})
				})
			})
		}
	}
}

// runEach runs checks that need no algorithm to be chosen for them.
func runEach(t *testing.T, prefix string, open func(t *testing.T, now func() time.Time) store.Store, checks map[string]func(world)) {
	for name, check := range checks {
		t.Run(prefix+name, func(t *testing.T) {
			clock := NewClock()
			check(world{t, clock, open(t, clock.Now)})
		})
	}
}

// perMinute makes a new bucket of the algorithm under test.
type perMinute func(count float64) store.Bucket

func admitsItsCount(w world, fresh perMinute) {
	b := fresh(3)
	w.refuses(left(3), Costing(4, b))
	w.passes(left(2), b)
	w.passes(left(0), Costing(2, b))
	w.refuses(left(0), b)
	w.passes(left(2), fresh(3))
	w.Advance(2 * time.Minute)
	w.passes(left(2), b)
}

func retryPasses(w world, fresh perMinute) {
	b := fresh(40)
	for i := range int64(40) {
		w.Advance(time.Millisecond)
		w.passes(left(39-i), b)
	}
	got := w.refuses(left(0), Costing(7, b)).Buckets[0]
	w.Advance(b.Limit.Wait(got.State, got.Now, 7) - time.Microsecond)
	if !Take(w, w.store, Costing(7, b)).Refused() {
		w.Fatal("passed before the wait was over")
	}
	w.Advance(time.Microsecond)
	if Take(w, w.store, Costing(7, b)).Refused() {
		w.Fatal("refused after the wait")
	}
}

func allOrNothing(w world, fresh perMinute) {
	wide, narrow := fresh(10), fresh(1)
	w.passes(left(9, 0), wide, narrow)
	if got := w.refuses(left(9, 0), wide, narrow).Buckets; got[0].Exceeded || !got[1].Exceeded {
		w.Fatalf("exceeded = %v, %v, want only the second", got[0].Exceeded, got[1].Exceeded)
	}
	w.passes(left(8), wide)
}

func shadowBuckets(w world, fresh perMinute) {
	enforced, shadow, roomy := fresh(2), As(store.Trial, fresh(1)), As(store.Trial, fresh(5))
	w.passes(left(1, 0, 4), enforced, shadow, roomy)
	if !w.passes(left(0, 0, 3), enforced, shadow, roomy).Buckets[1].Exceeded {
		w.Fatal("the shadow bucket does not report that it is exceeded")
	}
	w.refuses(left(0, 3), enforced, roomy)
}

func alreadyRefused(w world, fresh perMinute) {
	kinds := []store.Kind{store.Spend, store.Trial, store.Meter, store.Book}
	req := store.Request{AlreadyRefused: true}
	for _, kind := range kinds {
		req.Buckets = append(req.Buckets, As(kind, fresh(3)))
	}
	w.store.Take(context.Background(), []store.Request{req})
	for i, want := range left(3, 3, 2, 2) {
		if b := req.Buckets[i]; b.Err != nil || b.Exceeded || Remaining(b) != want || b.Paid != (want < 3) {
			w.Fatalf("the %s: %+v, want %d left", kinds[i], b.Result, want)
		}
	}
}

func booked(w world, fresh perMinute) {
	b := fresh(5)
	w.refuses(left(4, 0), As(store.Book, b), fresh(0))
	w.passes(left(0, 2), As(store.Book, Costing(6, b)), fresh(3))
	w.passes(left(1), As(store.Undo, Costing(-3, b)))
}

func freeChecks(w world, fresh perMinute) {
	b := fresh(1)
	w.passes(left(1), Costing(0, b))
	w.passes(left(0), b)
	w.refuses(left(0), Costing(0, b))
}

func refunds(w world, fresh perMinute) {
	b := fresh(4)
	w.passes(left(0), Costing(4, b))
	w.passes(left(1), Costing(-1, b))
	w.refuses(left(2, 0), Costing(-1, b), fresh(0))
	w.passes(left(3, 0), Costing(-1, b), Costing(3, b))
	w.passes(left(4), Costing(-bucket.MaxCost, b))
	w.passes(left(3), b)
}

func alwaysCharged(w world, fresh perMinute) {
	b := As(store.Meter, fresh(5))
	w.refuses(left(4, 0), b, fresh(0))
	w.refuses(left(0), Costing(7, b))
	w.passes(left(0), As(store.Undo, Costing(-3, b)))
	w.passes(left(1), As(store.Undo, Costing(-1, b)))

	got := w.refuses(left(0), Costing(bucket.MaxCost, b)).Buckets[0]
	want := map[bucket.Algorithm]time.Duration{
		bucket.TokenBucket: 11 * time.Minute, bucket.FixedWindow: time.Minute,
		bucket.SlidingWindowCounter: 2 * time.Minute, bucket.SlidingWindowLog: time.Minute,
	}[b.Limit.Algorithm]
	if full := b.Limit.FullAt(got.State, got.Now).Sub(got.Now); full != want {
		w.Fatalf("the largest debt is paid off in %v, want %v", full, want)
	}
	w.Advance(want)
	w.passes(left(4), b)
}

func limitChanges(w world, fresh perMinute) {
	b := fresh(3)
	w.passes(left(0), Costing(3, b))
	b.Limit = fresh(10).Limit
	w.passes(left(7), Costing(0, b))
	b.Limit = fresh(1).Limit
	got := w.refuses(left(0), b).Buckets[0]
	if wait := b.Limit.Wait(got.State, got.Now, 1); wait > time.Minute && b.Limit.Algorithm != bucket.SlidingWindowCounter {
		w.Fatalf("after a cut the wait is %v: the bucket is worse than empty", wait)
	}
	w.passes(left(1), Costing(-1, b))
}

func clockGoesBack(w world, fresh perMinute) {
	b := fresh(2)
	w.passes(left(1), b)
	w.Advance(-time.Hour)
	w.passes(left(0), b)
	w.Advance(time.Hour)
	w.refuses(left(0), b)
}

func batchInOrder(w world, fresh perMinute) {
	b := fresh(3)
	var batch []store.Request
	for _, cost := range []int64{2, 2, 1, -2, 2} {
		batch = append(batch, store.Request{Buckets: []store.Bucket{Costing(cost, b)}})
	}
	w.store.Take(context.Background(), batch)
	for i, want := range left(1, 1, 0, 2, 0) {
		if got := batch[i].Buckets[0]; got.Err != nil || Remaining(got) != want || got.Exceeded != (i == 1) {
			w.Fatalf("request %d: %+v, want %d left", i, got.Result, want)
		}
	}
}

func racingCallers(w world, fresh perMinute) {
	a, b := fresh(50), fresh(80)
	b.Group = a.Group
	var passed atomic.Int64
	var callers sync.WaitGroup
	for range 8 {
		a, b = b, a // locks must be taken in one order, whatever the request's
		buckets := []store.Bucket{a, b}
		callers.Go(func() {
			for range 20 {
				if !Take(w, w.store, buckets...).Refused() {
					passed.Add(1)
				}
			}
		})
	}
	callers.Wait()
	if passed.Load() != 50 {
		w.Fatalf("%d passed, want 50", passed.Load())
	}
	w.Advance(500 * time.Millisecond) // earns no token, but outlasts what a wrapper remembers
	w.refuses(left(0, 30), a, b)
}

func extremeCounts(w world, fresh perMinute) {
	w.refuses(left(0), Costing(0, fresh(0)))
	b := fresh(bucket.MaxCount)
	w.refuses(left(bucket.MaxCount), Costing(bucket.MaxCount+1, b))
	w.passes(left(1), Costing(bucket.MaxCount-1, b))
	w.refuses(left(1), Costing(2, b))
	w.passes(left(0), b)
	w.refuses(left(0), b)
}

func undoAfterTheWindow(w world, fresh perMinute) {
	b := fresh(5)
	charged := w.passes(left(2), Costing(3, b)).Buckets[0]
	w.passes(left(3), charged.Undo(1))
	if undo := charged.Undo(1); undo.Window != 0 {
		w.Advance(2 * time.Minute)
		w.passes(left(4), b)
		w.passes(left(4), undo)
	}
}

func leases(w world, fresh perMinute) {
	b := fresh(1001)
	b.Lease = 40
	w.refuses(left(1001, 0), b, fresh(0))
	if got := w.passes(left(960), b).Buckets[0].Leased; got != 40 {
		w.Fatalf("%d leased, want 40", got)
	}
	b.Lease = 500
	w.passes(left(900), b)
	w.passes(left(65), Costing(835, b))
	w.passes(left(60), b)
	w.passes(left(59), b)
}

func spared(w world, fresh perMinute) {
	b := As(store.Meter, fresh(5))
	b.Spared = true
	w.refuses(left(5, 0), b, fresh(0))
	w.passes(left(4), b)
	w.refuses(left(0), Costing(6, b))
	w.passes(left(1), As(store.Undo, Costing(-3, b)))
}

func overdrawn(w world, fresh perMinute) {
	b := fresh(5)
	w.passes(left(0), As(store.Book, Costing(7, b)))
	b.SetScope(store.Global)
	w.passes(left(0), Costing(-2, b))
	w.refuses(left(0), b)
	w.passes(left(1), Costing(-1, b))
}

// late returns b as a charge that was admitted when another one was.
func late(cost int64, b, admittedWith store.Bucket) store.Bucket {
	b = As(store.LateSpend, Costing(cost, b))
	b.Window = admittedWith.State.At
	return b
}

func lateSpendStopsAtEmpty(w world, fresh perMinute) {
	b := fresh(5)
	first := w.passes(left(4), b).Buckets[0]
	w.passes(left(2), late(2, b, first))
	w.passes(left(0), late(9, b, first))
	b.Limit = fresh(8).Limit
	w.passes(left(3), Costing(0, b))
}

func lateForgivesNothing(w world, fresh perMinute) {
	raised := fresh(10)
	first := w.passes(left(2), Costing(8, raised)).Buckets[0]
	old := raised
	old.Limit = fresh(5).Limit
	w.passes(left(0), late(1, old, first))
	w.passes(left(2), Costing(0, raised))
}

func lateCountsAsIfOnTime(w world, fresh perMinute) {
	for _, align := range []bucket.Align{bucket.Epoch, bucket.FirstRequest} {
		for _, delay := range []time.Duration{0, 20 * time.Second, 70 * time.Second, 3 * time.Minute} {
			onTime, b := fresh(60), fresh(60)
			if b.Limit.Algorithm == bucket.FixedWindow {
				onTime.Limit.Align, b.Limit.Align = align, align
			}
			first := w.passes(left(10), Costing(50, onTime)).Buckets[0]
			w.Advance(delay)
			Take(w, w.store, late(50, b, first))
			for range 6 {
				got := Take(w, w.store, Costing(0, b), Costing(0, onTime)).Buckets
				if Remaining(got[0]) != Remaining(got[1]) {
					w.Fatalf("%v late: %d left, want %d", delay, Remaining(got[0]), Remaining(got[1]))
				}
				w.Advance(15 * time.Second)
			}
		}
	}
}
