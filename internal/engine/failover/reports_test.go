package failover

import (
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

func (r rig) slotsInUse(want float64, b store.Bucket) {
	r.Helper()
	if got := storetest.Take(r, r.redis, storetest.Holding(0, b)).Buckets[0].State.Spent; got != want {
		r.Errorf("Redis has %v slots in use, want %v", got, want)
	}
}

func TestNoSlotIsHeldWithoutRedis(t *testing.T) {
	for policy, admitted := range map[store.Policy]int{store.Local: 5, store.Allow: 5, store.Deny: 0} {
		r, b, closed := newRig(t, Options{Policy: policy}), storetest.Slots(1), storetest.Slots(0)
		r.admits(1, 1, storetest.Holding(1, b))
		r.down[b.Key], r.down[closed.Key] = true, true
		r.admits(admitted, 5, storetest.Holding(1, b))
		r.admits(0, 1, storetest.Holding(1, closed))
		r.recover(b)
		r.slotsInUse(1, b)
	}
}

func TestASlotIsFreedWhenRedisReturns(t *testing.T) {
	for _, policy := range []store.Policy{store.Local, store.Allow, store.Deny} {
		r, b := newRig(t, Options{Policy: policy}), storetest.Slots(2)
		ended, running, other := storetest.Holding(1, b), storetest.Holding(1, b), r.another(Options{Policy: policy})
		r.admits(1, 1, ended)
		r.admits(1, 1, running)
		other.down[b.Key] = true
		other.admits(2, 2, storetest.Releasing(ended))
		other.writeBackAll(t.Context())
		other.counts(Stats{Reports: 1})
		other.recover(b)
		other.counts(Stats{})
		r.slotsInUse(1, b)
	}
}

func TestAnOutageChecksEstimatesAndChargesReports(t *testing.T) {
	for algorithm := range bucket.SlidingWindowLog + 1 {
		r, b := newRig(t, Options{}), perMinute(algorithm, 100, store.Local)
		before, during := storetest.Holding(60, b), storetest.Holding(40, b)
		r.admits(1, 1, before)
		r.down[b.Key] = true
		r.admits(0, 1, storetest.Holding(41, b))
		r.admits(3, 3, during)
		r.admits(3, 3, storetest.Settling(30, during))
		r.admits(0, 1, storetest.Holding(11, b))
		r.admits(1, 1, storetest.Releasing(before))
		r.admits(2, 2, storetest.Settling(50, before))
		r.recover(b)
		r.redisSpent(80, b)
		r.admits(1, 1, storetest.Settling(30, during))
		r.redisSpent(80, b)
	}
}

func TestAReportWithNoAnswerIsChargedOnce(t *testing.T) {
	for _, landed := range []bool{false, true} {
		r, b := newRig(t, Options{}), perMinute(bucket.FixedWindow, 100, store.Local)
		hold := storetest.Holding(60, b)
		r.admits(1, 1, hold)
		restore := r.failWhen(landed, func(*store.Bucket) error { return errLost })
		r.Take(t.Context(), []store.Request{{Buckets: []store.Bucket{storetest.Settling(25, hold)}}})
		restore()
		r.recover(b)
		r.redisSpent(25, b)
	}
}

func TestWhatWasUsedInAnOutageStaysInItsWindow(t *testing.T) {
	r, b := newRig(t, Options{}), perMinute(bucket.FixedWindow, 100, store.Local)
	r.down[b.Key] = true
	r.admits(1, 1, storetest.Settling(70, storetest.Holding(0, b)))
	r.Advance(time.Minute)
	r.recover(b)
	r.redisSpent(0, b)
}

func TestUnsentReportsAreBounded(t *testing.T) {
	r, b := newRig(t, Options{MaxBuckets: 3 * bucketsPerAccount}), storetest.Slots(9)
	r.down[b.Key] = true
	for range 5 {
		r.admits(1, 1, storetest.Releasing(storetest.Holding(1, b)))
	}
	r.counts(Stats{Reports: 3, DroppedReports: 2})
	r.Advance(b.Limit.Period)
	r.writeBackAll(t.Context())
	r.counts(Stats{DroppedReports: 2})
}

func TestAHoldOnALiveShardIsUndoneWhenADeadOneRefuses(t *testing.T) {
	r, slots, budget, strict := newRig(t, Options{}), storetest.Slots(1), perMinute(bucket.FixedWindow, 100, store.Local), perMinute(bucket.FixedWindow, 9, store.Deny)
	r.down[strict.Key] = true
	r.admits(0, 1, storetest.Holding(1, slots), storetest.Holding(40, budget), strict)
	r.slotsInUse(0, slots)
	r.redisSpent(0, budget)
}
