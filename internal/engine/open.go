package engine

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/internal/engine/failover"
	"github.com/weir-ratelimit/weir/internal/engine/fastpath"
	"github.com/weir-ratelimit/weir/internal/engine/penalty"
	"github.com/weir-ratelimit/weir/internal/engine/redisstore"
	"github.com/weir-ratelimit/weir/internal/engine/refunds"
	"github.com/weir-ratelimit/weir/internal/fleet/census"
	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/pkg/store"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

// Config says where an Engine keeps its buckets.
type Config struct {
	// These are as in limiter.Config.
	Redis      redis.Options
	MaxBuckets int
	OnFailure  store.Policy
	FairShare  bool
	NoFastPath bool

	// OnTake, if set, sees each request's charges once they are final. It must be quick, and keep nothing.
	OnTake func(store.Request)
	// Gossip says that other replicas' spending comes in through ChargeLocally.
	Gossip bool
	// WrapConn, if set, may replace each new connection to Redis.
	WrapConn func(net.Conn) net.Conn
}

// MostBuckets is MaxBuckets, or its default.
func (c Config) MostBuckets() int {
	if c.Redis.URL != "" {
		return cmp.Or(c.MaxBuckets, 1_000_000)
	}
	return cmp.Or(c.MaxBuckets, 10_000_000)
}

// An Engine is the stores and the bans by which requests are decided. It is safe for concurrent use.
type Engine struct {
	layers store.Store // the top layer, which passes on to the others what it cannot decide
	exact  store.Store // the top layer that is not the fast path
	bans   *penalty.Keeper
	onTake func(store.Request)

	patience time.Duration // the longest that a batch waits for a silent Redis, or 0 without it

	// An engine has only some of these.
	local    *memory.Store
	redis    *redisconn.Redis
	slots    *redisstore.Store
	replicas *census.Census
	fast     *fastpath.Store
	guarded  *failover.Store
	refunds  *refunds.Log
}

// Open assembles the layers that cfg describes. It does not wait for Redis.
//
// Without Redis the only layer is a store in memory. With it, a charge goes
// down through these, and its result comes back up:
//
//	fastpath    answers from a lease or a remembered refusal, if it can
//	failover    decides by on_failure whatever the layer below could not, and writes that back
//	redisstore  runs the script, once for each slot
func Open(cfg Config) (*Engine, error) {
	if cfg.MaxBuckets < 0 {
		return nil, errors.New("the most buckets to keep must not be negative")
	}
	e := &Engine{onTake: cfg.OnTake}
	if cfg.Redis.URL == "" {
		e.local = memory.New(memory.Options{MaxBuckets: cfg.MostBuckets(), Shared: cfg.Gossip})
		e.layers, e.exact = e.local, e.local
		e.bans = penalty.New(time.Now)
		return e, nil
	}
	if err := e.openRedis(cfg); err != nil {
		return nil, err
	}
	fallback := failover.Options{Policy: cfg.OnFailure, MaxBuckets: cfg.MostBuckets(), Gossip: cfg.Gossip}
	if cfg.FairShare {
		e.replicas = census.Start(e.redis)
		fallback.Replicas = e.replicas.Count
	}
	e.patience = e.slots.Timeout()
	e.refunds = refunds.New(e.redis, e.patience)
	e.guarded = failover.New(e.slots, e.refunds, fallback)
	e.layers, e.exact, e.local = e.guarded, e.guarded, e.guarded.Local()
	if !cfg.NoFastPath {
		e.fast = fastpath.New(e.guarded)
		e.layers = e.fast
	}
	e.refunds.Start(e.hearOfRefund)
	e.bans = penalty.NewInRedis(e.redis)
	return e, nil
}

func (e *Engine) openRedis(cfg Config) (err error) {
	r := cfg.Redis
	e.redis, err = redisconn.Open(redisconn.Options{URL: r.URL, Files: redisconn.Files(r.Files), Prefix: r.Prefix, WrapConn: cfg.WrapConn})
	if err != nil {
		return err
	}
	e.slots, err = redisstore.New(e.redis, redisstore.Options{
		Timeout: r.Timeout, OnBreaker: r.OnBreaker, OnTrip: r.OnTrip, Now: r.Now,
		OnOverpaid: func(undo store.Bucket) { e.guarded.GiveBack(undo) },
	})
	if err != nil {
		e.redis.Close()
	}
	return err
}

// On returns an engine whose only layer is a store that decides each request as
// a whole. Its bans are its own, and go by the store's Now method if there is one.
func On(s store.Store) *Engine {
	now := time.Now
	if clock, ok := s.(interface{ Now() time.Time }); ok {
		now = clock.Now
	}
	return &Engine{layers: wholeRequests{s}, exact: wholeRequests{s}, bans: penalty.New(now)}
}

// wholeRequests works out what a store has paid, which a store of the user's need not say.
type wholeRequests struct{ store.Store }

func (s wholeRequests) Take(ctx context.Context, batch []store.Request) {
	if _, keepsHolds := s.Store.(store.HoldKeeper); !keepsHolds && slices.ContainsFunc(batch, concernsHolds) {
		batch = failHolds(batch)
	}
	s.Store.Take(ctx, batch)
	for _, req := range batch {
		allornothing.MarkPaid(req)
	}
}

var errNoHolds = errors.New("the store is no store.HoldKeeper, so it cannot decide a concurrent or a settled limit")

func concernsHolds(req store.Request) bool {
	return slices.ContainsFunc(req.Buckets, func(b store.Bucket) bool { return b.Holder != nil })
}

// failHolds refuses the requests that concern holds, and returns the others.
// To allow them would leave their limits unenforced, with nobody the wiser.
func failHolds(batch []store.Request) (others []store.Request) {
	for _, req := range batch {
		if !concernsHolds(req) {
			others = append(others, req)
			continue
		}
		for i := range req.Buckets {
			req.Buckets[i].Result = store.Result{Exceeded: true, Err: errNoHolds}
		}
	}
	return others
}

// Redis returns the engine's way to Redis, for others that keep something there, or nil.
func (e *Engine) Redis() *redisconn.Redis { return e.redis }

// Close gives back what is leased, writes back what is owed, and releases the stores.
func (e *Engine) Close() error {
	e.bans.Close()
	if e.replicas != nil {
		e.replicas.Close()
	}
	if e.redis != nil {
		defer e.redis.Close()
		defer e.refunds.Close()
	}
	return e.layers.Close()
}
