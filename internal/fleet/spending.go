// Package fleet keeps limits across processes that share no store: replicas
// whose Redis is away (gossip), and regions that each have their own.
//
// Both do one thing: report what was spent here, and charge what others report.
// Reports come in numbered batches, so one that is repeated changes nothing.
// Gossip and Link hold that logic with no I/O; Members and Regions carry their messages.
package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	// interval is how often spending is reported.
	interval = 100 * time.Millisecond
	// fresh is the age up to which a report is charged in full.
	fresh = time.Second
	// maxPending bounds the buckets whose spending waits to be reported to one audience.
	maxPending = 100_000
)

// A Charger applies what others have spent. It reports none of that on.
type Charger func(ctx context.Context, batch []store.Request)

// A Clock gives the time of day, which only windows need, and a time that never steps.
type Clock struct {
	Now    func() time.Time
	Uptime func() time.Duration
}

// SystemClock returns the real clock.
func SystemClock() Clock {
	start := time.Now()
	return Clock{time.Now, func() time.Duration { return time.Since(start) }}
}

// A spending is what one bucket was charged, less refunds.
type spending struct {
	key    store.Key
	group  uint32
	limit  bucket.Limit
	window bucket.Instant // its end, where all processes have the same windows; else 0
	amount int64
	since  time.Duration // the sender's uptime at the first of it
	busy   float64       // how many such requests the bucket holds, from anywhere
}

// spendingOf returns what a decided request did to b, which may be nothing.
func spendingOf(b *store.Bucket, now time.Duration) (spending, bool) {
	amount := amountOf(b)
	if !b.Known() || amount == 0 {
		return spending{}, false
	}
	s := spending{key: b.Key, group: b.Group, limit: *b.Limit, amount: amount, since: now}
	s.busy = b.State.Spent / float64(max(b.Cost, 1))
	if hasCommonWindows(b.Limit) {
		s.window = b.State.At
	}
	return s, true
}

// amountOf is what b has taken from its bucket, or if negative given back. Slots are each store's own.
func amountOf(b *store.Bucket) int64 {
	switch {
	case b.Limit.Algorithm == bucket.Concurrent:
		return 0
	case b.Kind().EndsHolds():
		return b.Net
	case b.Cost < 0 || b.Paid:
		return b.Cost
	}
	return 0
}

func hasCommonWindows(l *bucket.Limit) bool {
	return l.Algorithm == bucket.SlidingWindowCounter || l.Algorithm == bucket.FixedWindow && l.Align != bucket.FirstRequest
}

// stillCounts is the part of s that a bucket would still hold, had it been
// charged on time. Without this, the backlog of a partition would lock out
// clients who kept within their limits all along.
func (s *spending) stillCounts(age time.Duration, now time.Time) int64 {
	l := &s.limit
	switch {
	case l.Align == bucket.Anchored:
		// The window may be that of another anchor than this request's, so only its end counts.
		if s.window <= bucket.InstantOf(now) {
			return 0
		}
	case hasCommonWindows(l):
		if l.Advance(bucket.State{}, bucket.InstantOf(now), true).At != s.window {
			return 0
		}
	case s.amount < 0 || age <= fresh:
	case l.Algorithm == bucket.TokenBucket:
		return s.amount - int64(min(l.Count*float64(age-fresh)/float64(l.Period), float64(s.amount)))
	case age > l.Period:
		return int64(float64(s.amount) * float64(l.Period) / float64(age)) // as if spent evenly
	}
	return s.amount
}

// charge returns the charge that enters an amount of s here, or takes it back.
//
// A report does not say what its limit's on_failure is. If that is local, the
// buckets for an outage must count the report, and if not, they are never read.
func (s *spending) charge(amount int64) store.Bucket {
	b := store.Bucket{Key: s.key, Group: s.group, Limit: &s.limit, Cost: amount, OnFailure: store.Local}
	if amount < 0 {
		b.SetKind(store.Undo)
	} else {
		b.SetKind(store.Book)
	}
	return b
}

// charge applies a batch. sentAt is the sender's uptime now, as well as that is
// known. It returns how many reports were too old or could not be stored.
func charge(ctx context.Context, to Charger, reports []spending, sentAt, maxAge time.Duration, now time.Time) (stale, failed int) {
	buckets := make([]store.Bucket, 0, len(reports))
	for i := range reports {
		s := &reports[i]
		if age := sentAt - s.since; age > maxAge {
			stale++
		} else if amount := s.stillCounts(age, now); amount != 0 {
			buckets = append(buckets, s.charge(amount))
		}
	}
	for some := range slices.Chunk(buckets, 256) { // so as not to hold up clients' requests
		to(ctx, allornothing.EachAlone(nil, some))
		for i := range some {
			if some[i].Err != nil {
				failed++
			}
		}
	}
	return stale, failed
}

// A tally sums spending by bucket until it is reported.
type tally struct {
	mu      sync.Mutex
	pending map[store.Key]*spending
	since   time.Duration // of the oldest, kept up so that no scrape walks the backlog while requests wait
	dropped uint64        // for lack of room
}

// note adds the buckets of a decided request that pick accepts.
func (t *tally) note(req store.Request, uptime func() time.Duration, pick func(*store.Bucket) bool) {
	for i := range req.Buckets {
		if b := &req.Buckets[i]; pick(b) {
			if s, ok := spendingOf(b, uptime()); ok {
				t.add(s)
			}
		}
	}
}

func (t *tally) add(s spending) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.pending) == 0 || s.since < t.since {
		t.since = s.since
	}
	switch sum := t.pending[s.key]; {
	case sum == nil && len(t.pending) >= maxPending:
		t.dropped++
	case sum == nil:
		if t.pending == nil {
			t.pending = map[store.Key]*spending{}
		}
		t.pending[s.key] = new(s)
	case s.window > sum.window:
		*sum = s
	case s.window == sum.window:
		s.amount, s.since = min(max(s.amount+sum.amount, -bucket.MaxCost), bucket.MaxCost), min(s.since, sum.since)
		*sum = s
	}
}

// take removes and returns the busiest buckets' spending, up to so many bytes
// of it, and keeps so many of the next busiest. It forgets what began before
// oldest, and returns how many those were.
func (t *tally) take(bytes, keep int, oldest time.Duration) (taken []spending, stale int) {
	// Sorting happens outside the lock, which requests need.
	t.mu.Lock()
	all := t.pending
	t.pending = nil
	t.mu.Unlock()
	var dropped uint64
	for _, s := range slices.SortedFunc(maps.Values(all), func(a, b *spending) int {
		return cmp.Or(cmp.Compare(b.busy, a.busy), cmp.Compare(a.since, b.since), slices.Compare(a.key[:], b.key[:]))
	}) {
		switch size := s.wireSize(); {
		case s.amount == 0:
		case s.since < oldest:
			stale++
		case size <= bytes:
			taken, bytes = append(taken, *s), bytes-size
		case keep > 0:
			keep--
			t.add(*s)
		default:
			dropped++
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropped += dropped
	return taken, stale
}

// backlog returns how many buckets wait, the uptime when the first began to, and how many found no room.
func (t *tally) backlog(now time.Duration) (buckets int, since time.Duration, dropped uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.pending) == 0 {
		return 0, now, t.dropped
	}
	return len(t.pending), min(t.since, now), t.dropped
}
