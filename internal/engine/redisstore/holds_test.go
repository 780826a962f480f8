package redisstore

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// holdCharge returns a random charge on b, under one of a few tickets, so that most reports find a hold.
func (h history) holdCharge(b store.Bucket, maxHold time.Duration) store.Bucket {
	slots := b.Limit.Algorithm == bucket.Concurrent
	if !slots && h.IntN(8) == 0 {
		return h.charge(b)
	}
	b.Holder = &store.Holder{Ticket: store.Ticket{byte(h.IntN(12))}, MaxHold: maxHold}
	b.Cost = max(h.cost(b), 0)
	kind := pick(h, store.Hold, store.Hold, store.Hold, store.TrialHold, store.Release, store.Settle, store.Settle)
	if h.IntN(40) == 0 {
		kind = store.Vacate
	}
	if kind == store.Release || kind == store.Vacate {
		b.Cost = 0
	} else if slots {
		b.Cost = min(b.Cost, 1)
	}
	b.SetKind(kind)
	return b
}

func TestLuaAgreesWithGoOnHolds(t *testing.T) {
	server := testenv.StartRedis(t)
	client := direct(t, server.Addr)
	var found [3]int
	var lapsed, surpluses int
	for _, seed := range seeds(t, 20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newHistory(seed)
			w := newTwins(t, server.URL, h)
			pair := []store.Bucket{h.bucket(t, bucket.Algorithm(seed%4)), storetest.Slots(pick[float64](h, 1, 3, 8))}
			period := pair[0].Limit.Period
			maxHold := pick(h, period/2, 3*period).Truncate(time.Microsecond)
			for range 150 {
				h.Advance(h.step(period / 2))
				if h.IntN(12) == 0 {
					h.Advance(-h.step(period / 2))
				}
				if h.IntN(15) == 0 {
					h.changeRule(&pair[0])
				}
				w.expire(client, h.At, pair)
				batch := make([]store.Request, 1+h.IntN(4))
				for i := range batch {
					batch[i].AlreadyRefused = h.IntN(10) == 0
					for _, n := range h.Perm(2)[:1+h.IntN(2)] {
						batch[i].Buckets = append(batch[i].Buckets, h.holdCharge(pair[n], maxHold))
					}
				}
				w.take(batch...)
				for _, req := range batch {
					for _, b := range req.Buckets {
						found[b.Found]++
						lapsed += int(b.Lapsed)
						surpluses += int(oneIf(b.Net < 0))
					}
				}
			}
		})
	}
	if *oneSeed < 0 && slices.Min(append(found[:], lapsed, surpluses)) < 20 {
		t.Errorf("the histories test too little: reports found %v, with %d lapses and %d surpluses", found, lapsed, surpluses)
	}
}

func TestLuaAgreesWithGoOnEstimatesInALongLog(t *testing.T) {
	h := newHistory(2)
	w := newTwins(t, testenv.StartRedis(t).URL, h)
	b := storetest.NewBucket(bucket.Limit{Algorithm: bucket.SlidingWindowLog, Count: 1e6, Period: time.Second})
	var holds []store.Bucket
	var used, spent int64
	for range 1500 {
		h.Advance(time.Duration(1+h.IntN(500)) * time.Microsecond)
		holds = append(holds, storetest.Holding(5, b))
		w.take(store.Request{Buckets: []store.Bucket{holds[len(holds)-1]}})
	}
	for _, i := range h.Perm(len(holds)) {
		report := []store.Bucket{storetest.Settling(h.Int64N(7), holds[i])}
		w.take(store.Request{Buckets: report})
		used, spent = used+report[0].Cost, int64(report[0].State.Spent)
	}
	if spent != used {
		t.Errorf("%d is spent, and %d was used", spent, used)
	}
}

func TestABucketsHoldsAreBounded(t *testing.T) {
	h := newHistory(3)
	server := testenv.StartRedis(t)
	w, b := newTwins(t, server.URL, h), perHour(1e9)
	reports := make([]store.Request, store.MaxReportedHolds+50)
	for i := range reports {
		reports[i].Buckets = []store.Bucket{storetest.Settling(1, storetest.Holding(0, b))}
	}
	for some := range slices.Chunk(reports, 200) {
		h.Advance(time.Millisecond)
		w.take(some...)
	}
	members := direct(t, server.Addr).ZCard(t.Context(), string(w.lua.appendHoldsKeyName(nil, &b))).Val()
	if want := int64(2*store.MaxReportedHolds + 1); members != want {
		t.Errorf("the set has %d members, want %d", members, want)
	}
	w.take(reports[:200]...) // both have forgotten the same ones
}

func TestTheStoredFormatOfHolds(t *testing.T) {
	server, clock := testenv.StartRedis(t), storetest.NewClock()
	s, client := open(t, setup{URL: server.URL, Now: clock.Now}), direct(t, server.Addr)
	estimate, slot := perHour(100), storetest.Slots(2)
	estimate.Key, slot.Key = store.Key{1}, store.Key{2}
	estimate, slot = storetest.Holding(40, estimate), storetest.Holding(1, slot)
	storetest.Take(t, s, estimate, slot)

	deadline := appendFloats(nil, float64(clock.At.Add(5*time.Minute).UnixMicro()))
	slices.Reverse(deadline)
	const slotsKey = "weir:1:AgAAAAAAAAAAAAAAAAAAAA"
	for name, hold := range map[string]struct {
		ticket   store.Ticket
		estimate []byte
	}{
		"weir:1:h{weir:1:AQAAAAAAAAAAAAAAAAAAAA}": {estimate.Holder.Ticket, appendFloats(nil, 40, float64(clock.At.UnixMicro()), 40)},
		slotsKey: {slot.Holder.Ticket, nil},
	} {
		want := []string{"", fmt.Sprintf("o%s%s%s", deadline, hold.ticket[:], hold.estimate), fmt.Sprintf("r%so%s%s", hold.ticket[:], deadline, hold.estimate)}
		if got := client.ZRange(t.Context(), name, 0, -1).Val(); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
		if got := client.PExpireTime(t.Context(), name).Val() - time.Duration(clock.At.UnixNano()); got != 10*time.Minute {
			t.Errorf("%s expires in %v, want twice max_hold", name, got)
		}
	}
	storetest.Take(t, s, storetest.Releasing(slot))
	if client.Exists(t.Context(), slotsKey).Val() != 0 {
		t.Error("a limit with no slot in use still has a key")
	}
}
