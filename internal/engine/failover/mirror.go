package failover

import (
	"context"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/refunds"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

// clockSlack is how far two readings of Redis's clock may differ through latency alone.
const clockSlack = 50 * time.Millisecond

// A mirror holds the local buckets. Each answer from Redis overwrites its
// bucket, so an outage starts from what was spent, and reopens no quota.
type mirror struct {
	*memory.Store
	now func() time.Time
	// The states carry times by Redis's clock, so the mirror must go by that clock
	// too. skew is how far it is ahead of ours.
	skew   atomic.Int64
	latest [1024]report
}

// A report is the newest answer that was put for some key. It is kept because
// the answers of one round trip reach the mirror in any order.
type report struct {
	sync.Mutex
	key   store.Key
	now   bucket.Instant
	spent float64
}

func newMirror(opts Options) *mirror {
	m := &mirror{now: opts.Now}
	if m.now == nil {
		m.now = time.Now
	}
	m.Store = memory.New(memory.Options{MaxBuckets: opts.MaxBuckets, Shared: opts.Gossip, Now: func() time.Time {
		return m.now().Add(time.Duration(m.skew.Load()))
	}})
	return m
}

func (m *mirror) put(b *store.Bucket) {
	if b.Cost > 0 && !b.ComesFirst() && slight(b) {
		// Most clients come only once, and keeping them all would fill the mirror. Forgetting one
		// costs a single request in an outage. The bucket was full, so what is kept of it has run out too.
		return
	}
	last := m.lockLatest(&b.Key)
	defer last.Unlock()
	if last.isNewerThan(b) {
		return
	}
	last.key, last.now, last.spent = b.Key, b.Now, b.State.Spent
	if slight(b) {
		m.Put(&store.Bucket{Key: b.Key})
	} else {
		m.Put(b)
	}
}

func (m *mirror) lockLatest(key *store.Key) *report {
	last := &m.latest[int(binary.LittleEndian.Uint16(key[:]))%len(m.latest)]
	last.Lock()
	return last
}

// lowerUnlessNewer is lower, unless the mirror is known to hold an answer that Redis gave since.
func (m *mirror) lowerUnlessNewer(told *store.Bucket) {
	last := m.lockLatest(&told.Key)
	defer last.Unlock()
	if last.key != told.Key || last.now <= told.Now {
		m.lower(told)
	}
}

// lower gives a local bucket back whatever it has spent beyond told's state.
func (m *mirror) lower(told *store.Bucket) {
	b := store.Bucket{Key: told.Key, Limit: told.Limit}
	b.SetKind(store.Book) // reads any debt too
	held := m.takeOne(b).State
	if excess := refunds.Used(b.Limit, held) - told.State.Spent; excess > 0 {
		b.Cost = -int64(min(excess, bucket.MaxCost))
		b.SetKind(store.Undo)
		m.takeOne(b)
	}
}

func (m *mirror) takeOne(b store.Bucket) store.Result {
	req := store.Request{Buckets: []store.Bucket{b}}
	m.Take(context.Background(), []store.Request{req})
	return req.Buckets[0].Result
}

// redisNow is the time by Redis's clock, as well as that is known.
func (m *mirror) redisNow() bucket.Instant { return bucket.InstantOf(m.Now()) }

func (m *mirror) followClock(redisNow bucket.Instant) {
	skew := redisNow.Sub(bucket.InstantOf(m.now()))
	if change := skew - time.Duration(m.skew.Load()); change.Abs() > clockSlack {
		m.skew.Store(int64(skew))
	}
}

func (r *report) isNewerThan(b *store.Bucket) bool {
	switch {
	case r.key != b.Key:
		return false
	case r.now == b.Now:
		// One run of the script has one time. Within it, the later charge has spent more.
		return !b.ComesFirst() && r.spent > b.State.Spent
	}
	// An answer from more than a second earlier is not late: Redis's clock was set back.
	return r.now > b.Now && r.now.Sub(b.Now) < time.Second
}

// slight reports whether b has spent only this request, and that is at most a fiftieth of its capacity.
func slight(b *store.Bucket) bool {
	s := &b.State
	return s.Spent <= float64(b.Cost) && s.Carry == 0 && 50*s.Spent <= float64(b.Limit.Capacity())
}
