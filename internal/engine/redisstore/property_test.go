package redisstore

import (
	"cmp"
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

var (
	freshSeeds = flag.Int("fresh-seeds", 0, "compare Lua with Go on so many random `seeds`, in place of the fixed ones")
	oneSeed    = flag.Int("seed", -1, "compare Lua with Go on this `seed` alone")
)

// seeds returns the seeds from 0 up to fixed, so that CI cannot fail by chance, unless a flag asks for others.
func seeds(t *testing.T, fixed int) []int {
	if *oneSeed >= 0 {
		return []int{*oneSeed}
	}
	drawn := make([]int, cmp.Or(*freshSeeds, fixed))
	for i := range drawn {
		drawn[i] = i
		if *freshSeeds > 0 {
			drawn[i] = int(rand.Int32())
		}
	}
	if *freshSeeds > 0 {
		fmt.Println(t.Name(), "draws the seeds", drawn)
	}
	return drawn
}

// A history draws random buckets, costs and clock steps from one seed.
type history struct {
	*rand.Rand
	*storetest.Clock
}

func newHistory(seed int) history {
	return history{rand.New(rand.NewPCG(uint64(seed), 0)), storetest.NewClock()}
}

func pick[T any](h history, from ...T) T { return from[h.IntN(len(from))] }

func (h history) bucket(t *testing.T, algorithm bucket.Algorithm) store.Bucket {
	limit := bucket.Limit{Algorithm: algorithm, Period: pick(h, 7*time.Millisecond, time.Second, 90*time.Minute, bucket.Day, bucket.Month)}
	if algorithm == bucket.FixedWindow {
		limit.Align = pick(h, bucket.Epoch, bucket.FirstRequest, bucket.Calendar, bucket.Anchored, bucket.Anchored)
	}
	if limit.Align == bucket.Calendar || limit.Align == bucket.Anchored {
		zone, err := time.LoadLocation(pick(h, "UTC", "America/Havana", "Australia/Lord_Howe"))
		if err != nil {
			t.Fatal(err)
		}
		limit.Period, limit.Zone = pick(h, time.Hour, 12*time.Hour, bucket.Day, bucket.Week, bucket.Month, 3*bucket.Month, bucket.Year), zone
	}
	if limit.Align == bucket.Anchored && h.IntN(4) > 0 {
		limit.Months = int(limit.Period / bucket.Month)
	}
	b := storetest.NewBucket(limit)
	h.changeRule(&b)
	return b
}

func (h history) changeRule(b *store.Bucket) {
	limit := *b.Limit
	limit.Count = pick[float64](h, 0, 1, 3, 3, 7, 60, 1000, 5e9, bucket.MaxCount)
	if limit.Algorithm == bucket.TokenBucket {
		limit.Count += pick(h, 0, 0, 0, 0.67)
		limit.Burst = pick[int64](h, 0, 0, 1, 25, bucket.MaxCount)
	}
	if limit.Align == bucket.Anchored {
		limit.Anchor = pick(h, 0, bucket.StartOfDay(2024, time.January, 29+h.IntN(3), limit.Zone), bucket.InstantOf(h.At.Add(h.step(limit.Period))))
	}
	b.Limit = &limit
	b.SetKind(pick(h, store.Spend, store.Spend, store.Spend, store.Spend, store.Trial, store.Meter, store.Meter, store.Book))
	b.SetScope(pick(h, store.Regional, store.Regional, store.Regional, store.Global))
	b.Spared = h.IntN(2) == 0
}

// charge returns b with a random cost, and the kind that the cost's sign calls for.
func (h history) charge(b store.Bucket) store.Bucket {
	b.Cost = h.cost(b)
	if b.Cost < 0 {
		b.SetKind(pick(h, store.Refund, store.Undo))
	} else if h.IntN(5) == 0 {
		b.SetKind(store.LateSpend)
		b.Window = h.date(b.Limit)
	}
	return b
}

// date returns the Window of a late charge that was admitted up to a few periods ago, or by a clock that is ahead.
func (h history) date(limit *bucket.Limit) bucket.Instant {
	admitted := bucket.InstantOf(h.At.Add(pick[time.Duration](h, -1, -1, -1, 1) * h.step(limit.Period)))
	if limit.Algorithm == bucket.SlidingWindowLog {
		return admitted
	}
	return limit.Advance(bucket.State{}, admitted, false).At
}

func (h history) cost(b store.Bucket) int64 {
	capacity := b.Limit.Capacity()
	return pick(h, 0, 1, 1, 1, 1, 2, -1, h.Int64N(capacity/3+1), capacity, -h.Int64N(capacity+1), pick[int64](h, bucket.MaxCost, -bucket.MaxCost))
}

func (h history) step(period time.Duration) time.Duration {
	return time.Duration(pick(h, 0, 0, 1e-6, 0.003, 0.02, 0.1, 0.1, 0.6, 2.5) * h.Float64() * float64(period)).Truncate(time.Microsecond)
}

// twins sends every batch to Redis and to the Go arithmetic, and demands equal answers.
type twins struct {
	*testing.T
	lua    opened
	golang *memory.Store
}

func newTwins(t *testing.T, url string, h history) twins {
	return twins{t, open(t, setup{URL: url, Now: h.Now}), memory.New(memory.Options{MaxBuckets: 100_000, Now: h.Now})}
}

func (w twins) take(batch ...store.Request) {
	w.Helper()
	var copies []store.Request
	for _, req := range batch {
		copies = append(copies, store.Request{Buckets: slices.Clone(req.Buckets), AlreadyRefused: req.AlreadyRefused})
	}
	w.lua.Take(w.Context(), batch)
	w.golang.Take(w.Context(), copies)
	for i, req := range batch {
		for j, b := range req.Buckets {
			if want := copies[i].Buckets[j]; !reflect.DeepEqual(b.Result, want.Result) {
				w.Fatalf("%+v, cost %d, %s:\nLua %+v\nGo  %+v", *b.Limit, b.Cost, b.Kind(), b.Result, want.Result)
			}
		}
	}
}

// expire does by the test's clock what Redis does by its own, at the embedded store's grain.
func (w twins) expire(client *goredis.Client, now time.Time, buckets []store.Bucket) {
	for _, b := range buckets {
		for _, name := range []string{string(w.lua.appendKeyName(nil, &b)), string(w.lua.appendHoldsKeyName(nil, &b))} {
			if at, _ := client.Do(w.Context(), "pexpiretime", name).Int64(); at > 0 && at <= now.Unix()*1000 {
				client.Del(w.Context(), name)
			}
		}
	}
	w.golang.Stats()
}

func TestLuaAgreesWithGo(t *testing.T) {
	server := testenv.StartRedis(t)
	client := direct(t, server.Addr)
	for _, seed := range seeds(t, 32) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newHistory(seed)
			w := newTwins(t, server.URL, h)
			var buckets []store.Bucket
			for algorithm := range bucket.SlidingWindowLog + 1 {
				buckets = append(buckets, h.bucket(t, algorithm))
			}
			for range 120 {
				if h.Advance(h.step(buckets[seed%4].Limit.Period)); h.IntN(12) == 0 {
					h.Advance(-h.step(buckets[seed%4].Limit.Period))
				}
				w.expire(client, h.At, buckets)
				batch := make([]store.Request, 1+h.IntN(3))
				for i := range batch {
					batch[i].AlreadyRefused = h.IntN(10) == 0
					for _, n := range h.Perm(len(buckets))[:1+h.IntN(3)] {
						if h.IntN(15) == 0 {
							h.changeRule(&buckets[n])
						}
						buckets[n].Lease = pick[int64](h, 0, 0, 9, bucket.MaxCount)
						batch[i].Buckets = append(batch[i].Buckets, h.charge(buckets[n]))
					}
				}
				w.take(append(batch, store.Request{Buckets: slices.Clone(batch[len(batch)-1].Buckets)})...)
			}
		})
	}
}

// The script has lanes for a lone plain charge and for such charges in a row.
func TestLuaAgreesWithGoOnRuns(t *testing.T) {
	server := testenv.StartRedis(t)
	client := direct(t, server.Addr)
	for _, seed := range seeds(t, 8) {
		t.Log("seed", seed)
		h := newHistory(seed)
		w := newTwins(t, server.URL, h)
		buckets := make([]store.Bucket, 12)
		for i := range buckets {
			buckets[i] = perHour(0)
		}
		for range 40 {
			h.Advance(h.step(time.Hour))
			w.expire(client, h.At, buckets)
			var batch []store.Request
			for range 3 {
				limit, cost := &bucket.Limit{Count: pick[float64](h, 0, 2, 5, 5), Period: time.Hour}, pick[int64](h, 1, 1, 2, 6)
				for range h.IntN(20) {
					b := storetest.Costing(cost, pick(h, buckets...))
					b.Limit = limit
					batch = append(batch, store.Request{Buckets: []store.Bucket{b}})
				}
			}
			for calls := range slices.Chunk(batch, pick(h, 1, 100, 100)) {
				w.take(calls...)
			}
		}
	}
}

func TestLuaAgreesWithGoOnALongLog(t *testing.T) {
	h := newHistory(1)
	w := newTwins(t, testenv.StartRedis(t).URL, h)
	b := storetest.NewBucket(bucket.Limit{Algorithm: bucket.SlidingWindowLog, Count: 2000, Period: time.Second})
	for range 3000 {
		h.Advance(time.Duration(h.IntN(1000)) * time.Microsecond)
		w.take(store.Request{Buckets: []store.Bucket{storetest.Costing(pick[int64](h, 1, 1, 1, 1, 1, 2, 2, 3, -1, 1900), b)}})
		if h.IntN(20) == 0 {
			late := storetest.As(store.LateSpend, b)
			late.Window = h.date(b.Limit)
			w.take(store.Request{Buckets: []store.Bucket{late}})
		}
	}
}

// A naive model keeps every admission, and answers from the algorithm's definition.
type naive struct {
	limit    *bucket.Limit
	admitted []bucket.LogEntry
}

func (n *naive) sum(from, to bucket.Instant) (total int64) {
	for _, e := range n.admitted {
		if from <= e.At && e.At < to {
			total += int64(e.Cost)
		}
	}
	return total
}

func (n *naive) admits(now bucket.Instant, cost int64) bool {
	period, capacity := bucket.Instant(n.limit.Period.Microseconds()), n.limit.Capacity()
	start := now - now%period
	switch n.limit.Algorithm {
	case bucket.TokenBucket: // any span T holds at most burst + rate × T
		for _, e := range n.admitted {
			earned := big.NewRat(int64(n.limit.Count)*int64(now-e.At), int64(period))
			if big.NewRat(n.sum(e.At, now+1)+cost-capacity, 1).Cmp(earned) > 0 {
				return false
			}
		}
		return cost <= capacity
	case bucket.FixedWindow:
		return n.sum(start, now+1)+cost <= capacity
	case bucket.SlidingWindowCounter:
		previous := big.NewRat(n.sum(start-period, start)*int64(start+period-now), int64(period))
		return previous.Cmp(big.NewRat(capacity-cost-n.sum(start, now+1), 1)) <= 0
	default:
		return n.sum(now-period+1, now+1)+cost <= capacity
	}
}

// Each algorithm admits all that its bound allows, and nothing more.
func TestAdmissionBounds(t *testing.T) {
	server := testenv.StartRedis(t)
	for seed := range 24 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newHistory(seed)
			w := newTwins(t, server.URL, h)
			b := storetest.NewBucket(bucket.Limit{
				Algorithm: bucket.Algorithm(seed % 4), Count: pick[float64](h, 3, 7, 20), Burst: pick[int64](h, 0, 4, 30),
				Period: pick(h, 10*time.Millisecond, time.Second, 90*time.Minute),
			})
			model, refusals := naive{limit: b.Limit}, 0
			for range 150 {
				h.Advance(h.step(b.Limit.Period / 2))
				now, cost := bucket.InstantOf(h.At), 1+h.Int64N(b.Limit.Capacity()/2+1)
				req := store.Request{Buckets: []store.Bucket{storetest.Costing(cost, b)}}
				if w.take(req); req.Refused() == model.admits(now, cost) {
					t.Fatalf("%+v: cost %d refused = %v, unlike the model", *b.Limit, cost, req.Refused())
				}
				if !req.Refused() {
					model.admitted = append(model.admitted, bucket.LogEntry{At: now, Cost: float64(cost)})
					continue
				}
				refusals++
				retry := now.Add(b.Limit.Wait(req.Buckets[0].State, now, cost))
				if !model.admits(retry, cost) || model.admits(retry-1, cost) {
					t.Fatalf("%+v: the wait of %v is not the shortest that passes", *b.Limit, retry.Sub(now))
				}
			}
			if refusals == 0 || len(model.admitted) == 0 {
				t.Fatalf("%d refusals and %d admissions test nothing", refusals, len(model.admitted))
			}
		})
	}
}
