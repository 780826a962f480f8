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
	"sync/atomic"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	defaultMaxBuckets = 10_000_000
	maxShards         = 256
	// Shards fill unevenly, which wastes room in a small store. So each has at least this many buckets.
	minPerShard = 4096
)

// Options configure a Store. The zero value is ready for use.
type Options struct {
	MaxBuckets int              // that it is sure to hold, and exceeds by 8% at most; 0 means 10 million
	Shared     bool             // every bucket has the scope store.Global
	Now        func() time.Time // nil means time.Now
}

// A Store is a store.Store in memory. When full, it forgets first the buckets
// that have spent least, and keeps those that are refusing.
type Store struct {
	now       func() time.Time
	allGlobal bool
	// Keys are public, so their places come from secret seeds: otherwise a
	// client could invent keys that collide with another's.
	shardSeed, idSeed maphash.Seed
	shards            []shard
	swept             atomic.Uint64 // how many shards have been swept, which says whose turn it is
	holdRoom          atomic.Int64  // how many more holds there is memory for
}

type shard struct {
	sync.Mutex
	table
	holds holdBook
}

// New returns an empty store. It takes memory as buckets come.
func New(opts Options) *Store {
	limit := cmp.Or(opts.MaxBuckets, defaultMaxBuckets)
	s := &Store{
		now:       opts.Now,
		allGlobal: opts.Shared,
		shardSeed: maphash.MakeSeed(),
		idSeed:    maphash.MakeSeed(),
		shards:    make([]shard, min(max(limit/minPerShard, 1), maxShards)),
	}
	if s.now == nil {
		s.now = time.Now
	}
	s.holdRoom.Store(int64(limit/bucketsPerHold + 1))
	each := limit / len(s.shards)
	if len(s.shards) > 1 {
		each += 5 * int(math.Sqrt(float64(each))) // room for what chance adds to the fullest shard
	}
	for i := range s.shards {
		s.shards[i].limit = max(each, 1)
		s.shards[i].holds.room = &s.holdRoom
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

// take holds the locks of all the request's shards, so that it pays all or nothing.
func (s *Store) take(req store.Request) {
	var held shardSet
	for i := range req.Buckets {
		held.add(s.shardIndex(&req.Buckets[i].Key))
	}
	held.each(s.shards, (*shard).Lock)
	defer held.each(s.shards, (*shard).Unlock)

	now := bucket.InstantOf(s.now())
	for i := range req.Buckets {
		b := &req.Buckets[i]
		s.read(b, now)
		switch kind := b.Kind(); {
		case b.Cost < 0:
			s.giveBack(b)
		case kind.Holds():
			s.checkHold(b)
		case kind != store.LateSpend:
			b.Exceeded = !b.Limit.Fits(b.State, now, b.Cost)
		}
	}
	refused := req.Refused()
	for i := range req.Buckets {
		switch b := &req.Buckets[i]; {
		case b.Kind().Holds():
			s.payHold(b, refused)
		case b.Cost >= 0:
			s.pay(b, refused)
		}
	}
}

// read starts b's result with its state as it stands now.
func (s *Store) read(b *store.Bucket, now bucket.Instant) {
	shard, id := s.locate(&b.Key)
	charge := b
	if s.allGlobal {
		global := *b
		global.SetScope(store.Global)
		charge = &global
	}
	b.Result = store.Result{Now: now, State: charge.Advance(shard.get(id, now), now)}
}

// giveBack applies a Refund or an Undo, unless the window of the charge has ended.
func (s *Store) giveBack(b *store.Bucket) {
	if b.Window == 0 || b.Window == b.State.At {
		b.State = b.Limit.Refund(b.State, -b.Cost)
		shard, id := s.locate(&b.Key)
		shard.put(id, b)
	}
	b.State = b.Limit.Summary(b.State, b.Cost)
}

// pay takes b's cost if the terms of its kind say so, and with it any lease that it can grant.
func (s *Store) pay(b *store.Bucket, refused bool) {
	shard, id := s.locate(&b.Key)
	b.Paid = b.Charged(refused)
	switch {
	case b.Paid && b.Kind() == store.LateSpend:
		b.State = b.PayLate(b.State, b.Now)
		shard.put(id, b)
	case b.Paid:
		b.State = b.Limit.Spend(b.State, b.Now, b.Cost)
		if b.Lease > 0 && !refused && !b.Exceeded {
			b.Leased = b.Limit.Spare(b.State, b.Now, b.Lease, b.Cost)
		}
		if b.Leased > 0 {
			b.State = b.Limit.Spend(b.State, b.Now, b.Leased)
		}
		shard.put(id, b)
	case b.Exceeded:
		shard.noteRefusal(id, b)
	}
	b.State = b.Limit.Summary(b.State, b.Cost)
}

// Put sets a bucket to the result that another store gave for it.
//
// Deprecated: exported only for Weir's own packages.
func (s *Store) Put(b *store.Bucket) {
	shard, id := s.locate(&b.Key)
	own := *b
	own.State.Log = slices.Clone(b.State.Log)
	shard.Lock()
	defer shard.Unlock()
	shard.put(id, &own)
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
