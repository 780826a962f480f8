package memory

import (
	"math"
	"math/bits"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A table is a hash table with linear probing. A Go map would take twice the
// memory: here a slot is 37 bytes, and the collector has no pointers to scan.
type table struct {
	ids     []uint64 // 0 marks a free slot
	states  []state
	expires []uint32 // in Unix seconds, rounded up
	ranks   []rank
	logs    map[uint64][]bucket.LogEntry

	used      int
	logWeight int // what the logs take, in slots
	limit     int // of used plus logWeight
	protected int // slots whose rank is refusing
	evictions uint64
}

type state struct {
	at           bucket.Instant
	spent, carry float64
}

func expiry(t bucket.Instant) uint32 { return uint32(min((t+999_999)/1_000_000, math.MaxUint32)) }

func (t *table) expired(i int, now bucket.Instant) bool {
	return bucket.Instant(t.expires[i])*1_000_000 <= now
}

func (t *table) home(id uint64) int {
	slot, _ := bits.Mul64(id, uint64(len(t.ids)))
	return int(slot)
}

func (t *table) next(i int) int {
	if i++; i == len(t.ids) {
		return 0
	}
	return i
}

// find returns id's slot, or else the free slot where it would go.
func (t *table) find(id uint64) (i int, found bool) {
	if len(t.ids) == 0 {
		return 0, false
	}
	for i = t.home(id); t.ids[i] != id && t.ids[i] != 0; {
		i = t.next(i)
	}
	return i, t.ids[i] == id
}

func (t *table) get(id uint64, now bucket.Instant) bucket.State {
	i, found := t.find(id)
	if !found || t.expired(i, now) {
		return bucket.State{}
	}
	return bucket.State{At: t.states[i].at, Spent: t.states[i].spent, Carry: t.states[i].carry, Log: t.logs[id]}
}

// put stores b's state.
func (t *table) put(id uint64, b *store.Bucket) {
	i, found := t.find(id)
	if b.State.Untouched() {
		if found {
			t.remove(i)
		}
		return
	}
	if !found {
		t.makeRoom(b.Now)
		i, _ = t.find(id)
		t.ids[i] = id
		t.used++
	}
	t.states[i] = state{b.State.At, b.State.Spent, b.State.Carry}
	t.expires[i] = expiry(b.Limit.FullAt(b.State, b.Now))
	t.rerank(i, b)
	if len(b.State.Log) > 0 {
		t.setLog(id, b.State.Log)
		for t.used+t.logWeight > t.limit && t.used > 1 {
			t.evict(b.Now)
		}
	}
}

// noteRefusal keeps a bucket that is refusing from eviction, and from expiring
// on the schedule of a limit that has since been cut.
func (t *table) noteRefusal(id uint64, b *store.Bucket) {
	if i, found := t.find(id); found && !b.State.Untouched() {
		t.rerank(i, b)
		if b.Cost > 0 {
			t.expires[i] = max(t.expires[i], expiry(b.Limit.FullAt(b.State, b.Now)))
		}
	}
}

func (t *table) setLog(id uint64, log []bucket.LogEntry) {
	// An entry takes 16 bytes, twice that with a slice's spare room, and a log's place in the map about 80.
	weight := func(log []bucket.LogEntry) int { return len(log) + 2*min(len(log), 1) }
	t.logWeight += weight(log) - weight(t.logs[id])
	switch {
	case len(log) == 0:
		delete(t.logs, id)
	case t.logs == nil:
		t.logs = map[uint64][]bucket.LogEntry{id: log}
	default:
		t.logs[id] = log
	}
}

// remove frees slot i, and closes the gap so that every id can still be found.
func (t *table) remove(i int) {
	t.setLog(t.ids[i], nil)
	t.setRank(i, 0)
	t.used--
	for j := t.next(i); t.ids[j] != 0; j = t.next(j) {
		size := len(t.ids)
		if (j-t.home(t.ids[j])+size)%size >= (j-i+size)%size {
			t.copySlot(i, t, j)
			i = j
		}
	}
	t.ids[i], t.ranks[i] = 0, 0
}

func (t *table) copySlot(i int, from *table, j int) {
	t.ids[i], t.states[i], t.expires[i], t.ranks[i] = from.ids[j], from.states[j], from.expires[j], from.ranks[j]
}

// slotsFor keeps a table at most seven eighths full, where probes are still short.
func slotsFor(buckets int) int { return buckets + buckets/7 + 1 }

// makeRoom lets one more bucket in.
func (t *table) makeRoom(now bucket.Instant) {
	if t.used+t.logWeight >= t.limit {
		t.evict(now)
	}
	if slotsFor(t.used+1) > len(t.ids) {
		t.dropExpired(now)
		t.resize()
	}
}

// sweep drops what has expired, and gives memory back if that was much.
func (t *table) sweep(now bucket.Instant) {
	if t.dropExpired(now); len(t.ids) > 2*t.fittingSize() {
		t.resize()
	}
}

func (t *table) dropExpired(now bucket.Instant) {
	for i := range t.ids {
		for t.ids[i] != 0 && t.expired(i, now) {
			t.remove(i)
		}
	}
}

// fittingSize leaves an eighth to grow into: doubling would waste too much.
func (t *table) fittingSize() int { return slotsFor(min(t.used+max(t.used/8, 64), t.limit)) }

func (t *table) resize() {
	old, size := *t, t.fittingSize()
	t.ids, t.states = make([]uint64, size), make([]state, size)
	t.expires, t.ranks = make([]uint32, size), make([]rank, size)
	for j, id := range old.ids {
		if id != 0 {
			i, _ := t.find(id)
			t.copySlot(i, &old, j)
		}
	}
}
