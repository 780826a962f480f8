package memory

import (
	"math"
	"math/rand/v2"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A rank is how much would be lost by forgetting a bucket: from 0, with next
// to nothing spent, up to empty, and above that refusing.
type rank uint8

const (
	empty    rank = math.MaxUint8 - 1
	refusing rank = math.MaxUint8

	// candidates is how many buckets that are not refusing compete for eviction.
	candidates = 8
)

// rerank ranks slot i by b's result. A bucket that has refused keeps that rank
// until it is half full again. At most three quarters of a full table hold it, so
// that newcomers always find room.
func (t *table) rerank(i int, b *store.Bucket) {
	spent := 1 - float64(b.Limit.Remaining(b.State, b.Now))/float64(max(b.Limit.Capacity(), 1))
	kept := t.ranks[i] == refusing && (b.Exceeded || spent >= 0.5)
	roomy := t.protected < t.used*3/4 || t.used+t.logWeight <= t.limit*3/4
	if kept || b.Exceeded && roomy {
		t.setRank(i, refusing)
	} else {
		t.setRank(i, rank(spent*float64(empty)))
	}
}

func (t *table) setRank(i int, r rank) {
	if t.ranks[i] == refusing {
		t.protected--
	}
	if t.ranks[i] = r; r == refusing {
		t.protected++
	}
}

// evict forgets one bucket: an expired one, or the lowest in rank of a few.
// It starts at a random slot, because a moving hand would crowd the slots ahead of it.
func (t *table) evict(now bucket.Instant) {
	victim, seen, i := -1, 0, rand.IntN(len(t.ids))
	for range t.ids {
		if i = t.next(i); t.ids[i] == 0 {
			continue
		}
		if t.expired(i, now) {
			t.remove(i)
			return
		}
		if victim < 0 || t.ranks[i] < t.ranks[victim] {
			victim = i
		}
		if t.ranks[i] != refusing {
			if seen++; seen == candidates {
				break
			}
		}
	}
	t.evictions++
	t.remove(victim)
}
