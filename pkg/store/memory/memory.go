// Package memory keeps buckets in the process, in a bounded amount of memory.
package memory

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	defaultMaxBuckets = 10_000_000
	maxShards         = 256
	// Shards fill unevenly, so a small store has few of them.
	minPerShard = 4096
)

// Options configure a Store. The zero value is ready for use.
type Options struct {
	MaxBuckets int              // that it is sure to hold, and exceeds by 8% at most; 0 means 10 million
	Shared     bool             // every bucket counts as store.Bucket.Shared
	Now        func() time.Time // nil means time.Now
}

// A Store is a store.Store in memory. When full, it forgets first the buckets
// that have spent least, and keeps those that are refusing.
type Store struct {
	now    func() time.Time
	shared bool
	// Keys are public, so their places come from secret seeds: otherwise a
	// client could invent keys that collide with another's.
	shardSeed, idSeed maphash.Seed
	shards            []shard
}

type shard struct {
	sync.Mutex
	table
}

// New returns an empty store. It takes memory as buckets come.
func New(opts Options) *Store {
	limit := cmp.Or(opts.MaxBuckets, defaultMaxBuckets)
	s := &Store{
		now:       opts.Now,
		shared:    opts.Shared,
		shardSeed: maphash.MakeSeed(),
		idSeed:    maphash.MakeSeed(),
		shards:    make([]shard, min(max(limit/minPerShard, 1), maxShards)),
	}
	if s.now == nil {
		s.now = time.Now
	}
	each := limit / len(s.shards)
	if len(s.shards) > 1 {
		each += 5 * int(math.Sqrt(float64(each))) // what chance adds to the fullest
	}
	for i := range s.shards {
		s.shards[i].limit = max(each, 1)
	}
	return s
}

func (s *Store) shardIndex(key *store.Key) int {
	return int(maphash.Bytes(s.shardSeed, key[:]) % uint64(len(s.shards)))
}

func (s *Store) locate(key *store.Key) (*shard, uint64) {
	return &s.shards[s.shardIndex(key)], max(maphash.Bytes(s.idSeed, key[:]), 1)
}

// Take implements store.Store. It never fails.
func (s *Store) Take(_ context.Context, batch []store.Request) {
	for _, req := range batch {
		s.take(req)
	}
}

func (s *Store) take(req store.Request) {
	var held shardSet
	for i := range req.Buckets {
		held.add(s.shardIndex(&req.Buckets[i].Key))
	}
	held.each(s.shards, (*shard).Lock)
	defer held.each(s.shards, (*shard).Unlock)

	now := bucket.InstantOf(s.now())
	for i := range req.Buckets {
		s.check(&req.Buckets[i], now)
	}
	refused := req.Refused()
	for i := range req.Buckets {
		if b := &req.Buckets[i]; b.Cost >= 0 {
			s.settle(b, refused)
		}
	}
}

// check reads a bucket, and applies it if it is a refund.
func (s *Store) check(b *store.Bucket, now bucket.Instant) {
	shard, id := s.locate(&b.Key)
	rule := store.Bucket{Limit: b.Limit, Always: b.Always, Shared: b.Shared || s.shared}
	b.Result = store.Result{Now: now, State: rule.Advance(shard.get(id, now), now)}
	if b.Cost >= 0 {
		b.Exceeded = !b.Limit.Fits(b.State, now, b.Cost)
		return
	}
	if b.Window == 0 || b.Window == b.State.At {
		b.State = b.Limit.Refund(b.State, -b.Cost)
		shard.put(id, b)
	}
	b.State = b.Limit.Summary(b.State, b.Cost)
}

func (s *Store) settle(b *store.Bucket, refused bool) {
	shard, id := s.locate(&b.Key)
	if b.Charged(refused) {
		b.State = b.Limit.Spend(b.State, b.Now, b.Cost)
		if b.Lease > 0 && !refused && !b.Exceeded {
			if b.Leased = b.Limit.Spare(b.State, b.Now, b.Lease, b.Cost); b.Leased > 0 {
				b.State = b.Limit.Spend(b.State, b.Now, b.Leased)
			}
		}
		shard.put(id, b)
	} else if b.Exceeded {
		shard.noteRefusal(id, b)
	}
	b.State = b.Limit.Summary(b.State, b.Cost)
}

// Put sets a bucket to the result that another store gave for it.
func (s *Store) Put(b *store.Bucket) {
	shard, id := s.locate(&b.Key)
	own := *b
	own.State.Log = slices.Clone(b.State.Log)
	shard.Lock()
	defer shard.Unlock()
	shard.put(id, &own)
}

// Stats are a Store's counts.
type Stats struct {
	Buckets   int    // that have spent something
	Evictions uint64 // of such buckets, to make room
}

// Stats counts the buckets, and frees the memory of those that have expired.
func (s *Store) Stats() Stats {
	var stats Stats
	now := bucket.InstantOf(s.now())
	for i := range s.shards {
		shard := &s.shards[i]
		shard.Lock()
		shard.sweep(now)
		stats.Buckets += shard.used
		stats.Evictions += shard.evictions
		shard.Unlock()
	}
	return stats
}

// Close implements store.Store.
func (s *Store) Close() error { return nil }

// A shardSet is visited in rising order, so that locking one cannot deadlock.
type shardSet [maxShards / 64]uint64

func (set *shardSet) add(i int) { set[i/64] |= 1 << (i % 64) }

func (set *shardSet) each(shards []shard, do func(*shard)) {
	for w, word := range set {
		for ; word != 0; word &= word - 1 {
			do(&shards[w*64+bits.TrailingZeros64(word)])
		}
	}
}

// Now is the time by the store's clock.
func (s *Store) Now() time.Time { return s.now() }
