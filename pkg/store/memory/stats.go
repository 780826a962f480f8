package memory

import "github.com/weir-ratelimit/weir/pkg/bucket"

// sweepSlots is about how many slots one call of Stats searches for expired
// buckets. That takes a millisecond; a table of millions would hold up decisions.
const sweepSlots = 1 << 18

// Stats are a Store's counts.
type Stats struct {
	Buckets   int    // that have spent something
	Evictions uint64 // of such buckets, or of holds, to make room
}

// Stats counts the buckets, and frees the memory of those that have expired.
//
// It is quick at any size. In a store of more than about 200,000 buckets each
// call frees only a part, in turn, so the count includes some that have expired.
func (s *Store) Stats() Stats {
	s.sweepSome()
	var stats Stats
	for i := range s.shards {
		shard := &s.shards[i]
		shard.Lock()
		stats.Buckets += shard.used
		stats.Evictions += shard.evictions + shard.holds.evictions
		shard.Unlock()
	}
	return stats
}

// sweepSome goes on from the shard at which the last call stopped.
func (s *Store) sweepSome() {
	now := bucket.InstantOf(s.now())
	slots := 0
	for range s.shards {
		shard := &s.shards[s.swept.Add(1)%uint64(len(s.shards))]
		shard.Lock()
		slots += len(shard.ids) + bucketsPerHold*len(shard.holds.byBucket)
		shard.sweep(now)
		shard.holds.dropExpired(now)
		shard.Unlock()
		if slots >= sweepSlots {
			return
		}
	}
}
