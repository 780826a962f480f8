package redisstore

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A setup is the options of a Store and of its way to Redis.
type setup struct {
	URL, Prefix string
	Files       redisconn.Files
	Timeout     time.Duration
	OnBreaker   func(shard string, err error)
	Now         func() time.Time
	OnOverpaid  func(store.Bucket)
}

// opened is a Store that is all or nothing across slots, and that closes its way to Redis.
type opened struct {
	*Store
	url string
}

func (s opened) Take(ctx context.Context, batch []store.Request) {
	allornothing.Take(ctx, s.Store, batch)
}

func (s opened) Close() error {
	defer s.redis.Close()
	return s.Store.Close()
}

// open returns a store that is patient, unless opts say otherwise.
func open(t testing.TB, opts setup) opened {
	t.Helper()
	redis := storetest.OpenRedis(t, redisconn.Options{URL: opts.URL, Prefix: opts.Prefix, Files: opts.Files})
	s, err := New(redis, Options{Timeout: cmp.Or(opts.Timeout, 10*time.Second), OnBreaker: opts.OnBreaker, OnOverpaid: opts.OnOverpaid, Now: opts.Now})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return opened{s, opts.URL}
}

func jobOf(b store.Bucket) *job {
	return &job{alarm: newAlarm(), part: store.Request{Buckets: []store.Bucket{b}}}
}

func direct(t testing.TB, addr string) *goredis.Client {
	client := goredis.NewClient(&goredis.Options{Addr: addr})
	t.Cleanup(func() { client.Close() })
	return client
}

func perHour(count float64) store.Bucket {
	return storetest.NewBucket(bucket.Limit{Count: count, Period: time.Hour})
}

func TestContract(t *testing.T) {
	defer func(source string) { takeSource = source }(takeSource)
	takeSource = storetest.ForbidNumbers(takeSource)
	server := testenv.StartRedis(t)
	storetest.Run(t, func(t *testing.T, now func() time.Time) store.Store {
		return open(t, setup{URL: server.URL, Now: now})
	})
}

func TestTheStoredFormat(t *testing.T) {
	for lane, take := range map[string]func(*testing.T, opened, store.Bucket){
		"alone": func(t *testing.T, s opened, b store.Bucket) { storetest.Take(t, s, b) },
		"in a run": func(t *testing.T, s opened, b store.Bucket) {
			jobs := []*job{jobOf(b), jobOf(perHour(5))}
			client := direct(t, strings.TrimPrefix(s.url, "redis://"))
			if err := (&trip{store: s.Store, now: s.opts.Now}).run(t.Context(), client, jobs, oneSlot); err != nil {
				t.Fatal(err)
			}
		},
		"with another bucket": func(t *testing.T, s opened, b store.Bucket) { storetest.Take(t, s, b, perHour(5)) },
	} {
		t.Run(lane, func(t *testing.T) { checkStoredFormat(t, take) })
	}
}

func checkStoredFormat(t *testing.T, take func(*testing.T, opened, store.Bucket)) {
	server, clock := testenv.StartRedis(t), storetest.NewClock()
	s, client := open(t, setup{URL: server.URL, Now: clock.Now}), direct(t, server.Addr)
	b := store.Bucket{Key: store.Key{1, 2, 3, 15: 255}, Limit: &bucket.Limit{Count: 6, Period: time.Minute}, Cost: 2}
	take(t, s, b)

	const name = "weir:1:AQIDAAAAAAAAAAAAAAAA_w"
	if got, want := client.Get(t.Context(), name).Val(), string(appendFloats(nil, float64(clock.At.UnixMicro()), 2, 0)); got != want {
		t.Errorf("the value is %q, want %q", got, want)
	}
	expires := func() time.Duration {
		return client.PExpireTime(t.Context(), name).Val() - time.Duration(clock.At.UnixNano())
	}
	if expires() != 20*time.Second {
		t.Errorf("the key expires in %v, want 20s, when the bucket is full", expires())
	}
	b.Limit, b.Cost = &bucket.Limit{Count: 1, Period: time.Minute}, 1
	if take(t, s, b); expires() != time.Minute {
		t.Errorf("refusing after a cut, the key expires in %v, want 1m", expires())
	}
}

func TestWhatSpendsNothingLeavesNoKey(t *testing.T) {
	server := testenv.StartRedis(t)
	s, refunded := open(t, setup{URL: server.URL}), perHour(5)
	storetest.Take(t, s, perHour(5), perHour(0))
	storetest.Take(t, s, storetest.Costing(0, perHour(5)))
	storetest.Take(t, s, storetest.Costing(-1, perHour(5)))
	storetest.Take(t, s, refunded)
	storetest.Take(t, s, storetest.Costing(-1, refunded))
	if keys := direct(t, server.Addr).Keys(t.Context(), "*").Val(); len(keys) > 0 {
		t.Fatalf("keys are left: %q", keys)
	}
}

func TestARequestIsOneScriptCallByRedisClock(t *testing.T) {
	server := testenv.StartRedis(t)
	s, client := open(t, setup{URL: server.URL}), direct(t, server.Addr)
	storetest.Take(t, s, perHour(5))
	client.ConfigResetStat(t.Context())
	storetest.Take(t, s, perHour(5), perHour(5), perHour(5))
	stats := client.Info(t.Context(), "commandstats").Val()
	for _, want := range []string{"evalsha:calls=1,", "time:calls=1,", "mget:calls=1,", "cmdstat_set:calls=3,"} {
		if !strings.Contains(stats, want) {
			t.Errorf("no %s in\n%s", want, stats)
		}
	}
}

func TestNewBucketsAreCreatedTogetherWhereThatIsAllowed(t *testing.T) {
	server, clock := testenv.StartRedis(t), storetest.NewClock()
	testenv.DataACL.Grant(t, server)
	client := direct(t, server.Addr)
	for url, want := range map[string]string{server.URL: "cmdstat_msetex:calls=1,", testenv.AsWeirUser(server.URL): "cmdstat_set:calls=3,"} {
		s := open(t, setup{URL: url, Now: clock.Now})
		storetest.Take(t, s, perHour(5)) // so that the probes of a new store are over
		server.Do("flushall")
		server.Do("config", "resetstat")
		limit, batch := perHour(5).Limit, make([]store.Request, 3)
		for i := range batch {
			batch[i].Buckets = []store.Bucket{perHour(5)}
			batch[i].Buckets[0].Limit = limit
		}
		s.Take(t.Context(), batch)
		if stats := server.Do("info", "commandstats"); !strings.Contains(stats, want) {
			t.Errorf("no %s in\n%s", want, stats)
		}
		keys := client.Keys(t.Context(), "*").Val()
		for _, key := range keys {
			if life := client.PExpireTime(t.Context(), key).Val() - time.Duration(clock.At.UnixNano()); life != 12*time.Minute {
				t.Errorf("a key expires in %v, want 12m", life)
			}
		}
		if len(keys) != len(batch) {
			t.Errorf("there are %d keys, want %d", len(keys), len(batch))
		}
	}
	testenv.ExpectNothingDenied(t, server)
}

func TestAFrozenRedisFailsEveryBucket(t *testing.T) {
	server := testenv.StartRedis(t)
	s := open(t, setup{URL: server.URL, Timeout: 20 * time.Millisecond})
	server.Freeze()
	batch := []store.Request{{Buckets: []store.Bucket{perHour(5), perHour(5)}}}
	s.Take(context.Background(), batch)
	for _, b := range batch[0].Buckets {
		if b.Err == nil || b.Exceeded {
			t.Errorf("got %+v, want an error", b.Result)
		}
	}
}
