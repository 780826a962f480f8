package failover

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

func forEachAlgorithm(t *testing.T, test func(t *testing.T, algorithm bucket.Algorithm)) {
	for algorithm := range bucket.SlidingWindowLog + 1 {
		t.Run(algorithm.String(), func(t *testing.T) { test(t, algorithm) })
	}
}

// recover ends the outage of some buckets, and writes back what it can.
func (r rig) recover(buckets ...store.Bucket) {
	for _, b := range buckets {
		r.down[b.Key] = false
	}
	r.writeBackAll(r.Context())
}

func (r rig) inRedis(b store.Bucket) store.Bucket {
	return storetest.Take(r, r.redis, storetest.As(store.Book, storetest.Costing(0, b))).Buckets[0]
}

func (r rig) redisSpent(want float64, b store.Bucket) {
	r.Helper()
	if got := r.inRedis(b).State.Spent; got != want {
		r.Errorf("Redis has %v spent, want %v", got, want)
	}
}

func (r rig) counts(want Stats) {
	r.Helper()
	if got := r.Stats(); got != want {
		r.Errorf("the counts are %+v, want %+v", got, want)
	}
}

// A hook is a store that lets a test act in place of Take.
type hook struct {
	store.Store
	take func(batch []store.Request)
}

func (h hook) Take(_ context.Context, batch []store.Request) { h.take(batch) }

// failWhen fails the batches for which fail gives an error. If they land, that is first.
func (r rig) failWhen(land bool, fail func(first *store.Bucket) error) (restore func()) {
	next := r.next
	r.next = hook{next, func(batch []store.Request) {
		err := fail(&batch[0].Buckets[0])
		if err == nil || land {
			next.Take(r.Context(), batch)
		}
		for _, req := range batch {
			for i := range req.Buckets {
				if err != nil {
					req.Buckets[i].Result = store.Result{Err: err}
				}
			}
		}
	}}
	return func() { r.next = next }
}

func ifLate(err error) func(*store.Bucket) error {
	return func(b *store.Bucket) error {
		if b.Kind() == store.LateSpend {
			return err
		}
		return nil
	}
}

func TestWhatWasAdmittedAloneIsWrittenBackOnce(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, algorithm bucket.Algorithm) {
		for _, policy := range []store.Policy{store.Local, store.Allow} {
			r, b := newRig(t, Options{}), perMinute(algorithm, 100, policy)
			r.admits(10, 10, b)
			r.down[b.Key] = true
			r.admits(60, 60, b)
			r.writeBackAll(r.Context())
			if r.counts(Stats{Pending: 1}); !errors.Is(r.Err(), errDown) {
				t.Errorf("the error is %v", r.Err())
			}
			r.recover(b)
			r.recover(b)
			r.counts(Stats{Written: 60})
			r.admits(30, 100, b)
			if r.Err() != nil {
				t.Errorf("the error stays: %v", r.Err())
			}
		}
	})
}

func TestAWriteBackStopsAtEmpty(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, algorithm bucket.Algorithm) {
		for _, kind := range []store.Kind{store.Spend, store.Trial, store.Meter, store.Book} {
			first, b := newRig(t, Options{}), storetest.As(kind, perMinute(algorithm, 10, store.Local))
			replicas := []rig{first, first.another(Options{})}
			for _, r := range replicas {
				r.down[b.Key] = true
				r.admits(8, 8, b)
			}
			for _, r := range replicas {
				r.recover(b)
			}
			first.redisSpent(10, b)
		}
	})
}

// The outage is longer than the period, and the client keeps within the limit.
func TestAWriteBackLeavesWhatRedisWouldHaveHeld(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, algorithm bucket.Algorithm) {
		for seed := range uint64(20) {
			random := rand.New(rand.NewPCG(seed, 0))
			r, b := newRig(t, Options{}), perMinute(algorithm, 1000, []store.Policy{store.Local, store.Allow}[seed%2])
			if algorithm == bucket.FixedWindow {
				b.Limit.Align = bucket.Align(seed / 2 % 2)
			}
			onTime := memory.New(memory.Options{MaxBuckets: 10, Now: r.Now})
			r.down[b.Key] = true
			for range keptLogEntries {
				r.Advance(time.Duration(random.IntN(12_000)) * time.Millisecond)
				charge := storetest.Costing(1+random.Int64N(60), b)
				r.admits(1, 1, charge)
				storetest.Take(t, onTime, charge)
			}
			r.Advance(time.Duration(random.IntN(3)*random.IntN(20_000)) * time.Millisecond)
			r.recover(b)
			for range 14 {
				got, want := storetest.Remaining(r.inRedis(b)), storetest.Remaining(storetest.Take(t, onTime, storetest.Costing(0, b)).Buckets[0])
				if lostFraction := algorithm == bucket.TokenBucket && got == want-1; got != want && !lostFraction {
					t.Fatalf("seed %d: %d left, want %d", seed, got, want)
				}
				r.Advance(10 * time.Second)
			}
		}
	})
}

func TestALongLogIsWrittenBackInAFewChargesThatExpireNoLater(t *testing.T) {
	r, b := newRig(t, Options{}), perMinute(bucket.SlidingWindowLog, 1000, store.Local)
	r.down[b.Key] = true
	for range 500 {
		r.admits(1, 1, b)
		r.Advance(100 * time.Millisecond)
	}
	r.recover(b)
	if got := r.inRedis(b).State; got.Spent != 500 || len(got.Log) > keptLogEntries {
		t.Errorf("Redis has %+v", got)
	}
	r.Advance(35 * time.Second)
	if got := r.inRedis(b).State.Spent; got > 249 || got < 249-500/8 {
		t.Errorf("%v are still spent, want 249 or a little less", got)
	}
}

func TestAnOutcomeThatIsUnknownIsNeverSentAgain(t *testing.T) {
	r, b := newRig(t, Options{}), perMinute(bucket.FixedWindow, 100, store.Local)
	restore := r.failWhen(true, func(*store.Bucket) error { return errLost })
	r.Take(t.Context(), []store.Request{{Buckets: []store.Bucket{storetest.Costing(3, b)}}})
	restore()
	r.down[b.Key] = true
	r.admits(20, 20, b)

	restore = r.failWhen(false, ifLate(errDown))
	r.recover(b)
	r.counts(Stats{Pending: 1, Unknown: 3})
	restore()
	restore = r.failWhen(true, ifLate(errLost))
	r.recover(b)
	restore()
	r.recover(b)
	r.counts(Stats{Unknown: 23})
	r.redisSpent(23, b)
}

func TestAWriteBackIsNetOfRefundsAndUndos(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, algorithm bucket.Algorithm) {
		for _, policy := range []store.Policy{store.Local, store.Allow} {
			r, b := newRig(t, Options{}), perMinute(algorithm, 100, policy)
			before := storetest.Take(t, r.Store, storetest.Costing(30, b)).Buckets[0]
			r.down[b.Key] = true
			r.admits(1, 1, before.Undo(4))
			r.admits(10, 10, b)
			r.admits(1, 1, storetest.Costing(-3, b))
			r.admits(0, 5, b, perMinute(algorithm, 0, store.Local))

			refusedLater := store.Request{Buckets: []store.Bucket{storetest.Costing(7, b)}}
			r.Take(t.Context(), []store.Request{refusedLater})
			if paid := refusedLater.Buckets[0]; paid.Paid {
				r.admits(1, 1, paid.Undo(7))
			}
			r.recover(b)
			r.redisSpent(30-4+10-3, b)
			if len(*r.peers.log) > 0 {
				t.Errorf("an undo was announced: %+v", *r.peers.log)
			}
		}
	})
}

func TestARefundInAnOutageReachesRedisButAFailedResetDoesNot(t *testing.T) {
	r, b := newRig(t, Options{}), perMinute(bucket.FixedWindow, 100, store.Deny)
	r.admits(1, 1, storetest.Costing(30, b))
	r.down[b.Key] = true
	r.admits(1, 1, storetest.Costing(-5, b))
	r.admits(1, 1, storetest.Costing(-bucket.MaxCost, b))
	r.recover(b)
	r.redisSpent(25, b)
	if len(*r.peers.log) != 1 {
		t.Errorf("want the refund announced, got %+v", *r.peers.log)
	}
}

func TestARefundReachesAWindowThatItsReplicaNeverSaw(t *testing.T) {
	first, b := newRig(t, Options{}), perMinute(bucket.FixedWindow, 100, store.Local)
	b.Limit.Align = bucket.FirstRequest
	first.admits(60, 60, b)
	first.Advance(time.Second)
	r := first.another(Options{})
	r.down[b.Key] = true
	r.admits(1, 1, storetest.Costing(-20, b))
	r.recover(b)
	r.redisSpent(40, b)
}

func TestUnderDenyOnlyWhatCannotBeRefusedIsWrittenBack(t *testing.T) {
	r, b := newRig(t, Options{}), perMinute(bucket.FixedWindow, 100, store.Deny)
	r.down[b.Key] = true
	r.admits(0, 5, b)
	r.admits(0, 5, storetest.As(store.Meter, b))
	r.admits(3, 3, storetest.As(store.Book, b))
	r.recover(b)
	r.redisSpent(3, b)
}

func TestAFairShareIsWrittenBackAgainstTheWholeLimit(t *testing.T) {
	r, b := newRig(t, Options{Replicas: func() int { return 10 }}), perMinute(bucket.TokenBucket, 100, store.Local)
	r.admits(50, 50, b)
	r.down[b.Key] = true
	r.admits(10, 50, b)
	r.recover(b)
	r.redisSpent(60, b)
}

func TestGossipIsNotWrittenBack(t *testing.T) {
	r, b := newRig(t, Options{Gossip: true}), perMinute(bucket.FixedWindow, 10, store.Local)
	r.down[b.Key] = true
	r.ChargeLocally(t.Context(), []store.Request{{Buckets: []store.Bucket{storetest.As(store.Book, storetest.Costing(6, b))}}})
	r.admits(4, 10, b)
	r.recover(b)
	r.redisSpent(4, b)
}

// manyPending leaves more accounts than have their turn in one round.
func (r rig) manyPending() (buckets []store.Bucket) {
	for range 3 * roundCharges {
		b := perMinute(bucket.FixedWindow, 100, store.Local)
		r.down[b.Key] = true
		r.admits(1, 1, b)
		buckets = append(buckets, b)
	}
	return buckets
}

func TestADeadShardHoldsUpNoOther(t *testing.T) {
	r := newRig(t, Options{})
	buckets := r.manyPending()
	last := buckets[len(buckets)-1]
	r.recover(last)
	r.redisSpent(1, last)
	r.counts(Stats{Pending: len(buckets) - 1, Written: 1})
}

func TestABucketThatIsInUseGoesFirst(t *testing.T) {
	r := newRig(t, Options{})
	buckets := r.manyPending()
	clear(r.down)
	hot := buckets[len(buckets)-1]
	r.admits(1, 1, hot)
	r.writeBackSome(t.Context(), holdForResets)
	r.redisSpent(2, hot)
	r.counts(Stats{Pending: len(buckets) - roundCharges, Written: roundCharges})
}

func TestAFloodOfKeysDoesNotPushOutAClientWhoSpentMuch(t *testing.T) {
	r, b := newRig(t, Options{MaxBuckets: 10 * bucketsPerAccount}), perMinute(bucket.FixedWindow, 100, store.Allow)
	r.down[b.Key] = true
	r.admits(50, 50, b)
	flood := len(r.manyPending())
	r.counts(Stats{Pending: 10, Dropped: uint64(flood - 9)})
	r.recover(b)
	r.redisSpent(50, b)
}

func TestCloseWritesBack(t *testing.T) {
	r, b := newRig(t, Options{}), perMinute(bucket.FixedWindow, 100, store.Local)
	r.down[b.Key] = true
	r.admits(7, 7, b)
	clear(r.down)
	tries := 0
	r.failWhen(false, func(*store.Bucket) error { // the breaker closes only after the stop has begun
		if tries++; tries <= 2 {
			return errDown
		}
		return nil
	})
	r.stop, r.done = func() {}, make(chan struct{})
	close(r.done)
	r.Close()
	r.redisSpent(7, b)
}

func TestAnAnchoredWindowGoesOnThroughAnOutage(t *testing.T) {
	r, b := newRig(t, Options{}), storetest.AnchoredOn(3, storetest.NewBucket(bucket.Limit{}))
	r.admits(2, 2, b)
	r.down[b.Key] = true
	r.admits(1, 5, b)
	r.recover(b)
	r.redisSpent(3, b)

	r.down[b.Key] = true
	r.Advance(bucket.Day)
	r.admits(2, 2, b)
	r.recover(b)
	r.redisSpent(2, b)

	upgraded := storetest.AnchoredOn(4, b)
	r.Advance(bucket.Day)
	r.down[b.Key] = true
	r.admits(1, 1, upgraded)
	r.admits(1, 1, b) // with an old token, in the new window
	r.admits(1, 5, upgraded)
	r.recover(b)
	r.redisSpent(3, upgraded)
}
