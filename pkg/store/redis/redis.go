// Package redis keeps buckets in Redis 6.2 or later, or in Valkey: on one
// server, under Sentinel, in a Cluster, or behind a sharding proxy. One script reads
// and charges all of a request's buckets that lie together, by Redis's clock.
//
// Requests that wait at the same moment share a round trip. No charge is ever
// sent twice: one is sent again only when Redis has said that it did not run it.
//
// Most programs need only [Options], as part of a limiter.Config. A [Store] from
// [Open] has no fast path and no failure policies.
package redis

import (
	"context"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/internal/engine/redisstore"
	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// DefaultPrefix starts the name of every key, unless Options say otherwise.
const DefaultPrefix = redisconn.DefaultPrefix

// Options configure a Store.
type Options struct {
	// URL is one of these, where rediss in place of redis turns TLS on:
	//
	//	redis://user:password@host:6379/db
	//	redis+sentinel://user:password@host:26379,host:26379/master/db
	//	redis+cluster://user:password@host:6379,host:6379
	//	unix://user:password@/path/to/socket?db=0
	URL   string
	Files Files

	Prefix  string        // of every key; empty means DefaultPrefix
	Timeout time.Duration // the longest that Take waits for a silent Redis; 0 means 50 ms

	// OnBreaker, if set, hears when a shard's breaker opens, and with a nil error when it closes.
	// It is called on a goroutine of its own, one change after another, and may ask the limiter for its state.
	OnBreaker func(shard string, err error)
	// OnTrip, if set, hears of each round trip that Redis answered. It must be quick.
	OnTrip func(requests int, took time.Duration)

	// Now replaces Redis's clock, for tests. Keys still expire by Redis's.
	Now func() time.Time
}

// Files are the paths of a connection's secrets. They are read again at each
// dial, so they can be rotated with no restart.
type Files struct {
	Password  string // wins over the URL's
	CA        string // the only authority to trust; empty trusts the system's
	Cert, Key string // the client's certificate
}

// A Store is a store.Store in Redis.
type Store struct {
	redis *redisconn.Redis
	slots *redisstore.Store
}

// Open returns a store that connects in the background, and again whenever it
// must. It fails on bad options, but not because Redis is down.
func Open(opts Options) (*Store, error) {
	redis, err := redisconn.Open(redisconn.Options{URL: opts.URL, Files: redisconn.Files(opts.Files), Prefix: opts.Prefix})
	if err != nil {
		return nil, err
	}
	slots, err := redisstore.New(redis, redisstore.Options{Timeout: opts.Timeout, OnBreaker: opts.OnBreaker, OnTrip: opts.OnTrip, Now: opts.Now})
	if err != nil {
		redis.Close()
		return nil, err
	}
	return &Store{redis, slots}, nil
}

// Take implements store.Store. It waits until shortly before ctx's deadline, or for
// the timeout if Redis takes that long over a round trip. It does so even if ctx is
// cancelled: hanging up dodges no charge.
// On a Cluster a request's slots are asked side by side, and if one refuses,
// what the others paid is undone.
func (s *Store) Take(ctx context.Context, batch []store.Request) {
	allornothing.Take(ctx, s.slots, batch)
}

// KeepsHolds implements store.HoldKeeper.
func (*Store) KeepsHolds() {}

// A Shard is a primary, and the state of its breaker.
type Shard struct {
	Addr string
	Err  error // why the breaker is open, or nil
}

// Shards returns the primaries in use, by address. Until they are known, it
// returns the URL's servers as one shard.
func (s *Store) Shards() []Shard {
	var shards []Shard
	for _, shard := range s.slots.Shards() {
		shards = append(shards, Shard(shard))
	}
	return shards
}

// Close implements store.Store.
func (s *Store) Close() error {
	defer s.redis.Close()
	return s.slots.Close()
}
