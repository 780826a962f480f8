package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	// maxQueued bounds the buckets that wait for one node.
	maxQueued = 16384
	// tripBuckets is about the most that one round trip carries.
	tripBuckets = 512
)

var (
	errRetired = errors.New("the Redis node is no longer a primary")
	errBacklog = fmt.Errorf("%w: Redis would answer too late", store.ErrOverloaded)
)

// A node is one primary: a bounded queue, and a goroutine that sends all that
// waits in it as one round trip. With one trip at a time, batches grow with
// the load, and a lone request goes at once.
type node struct {
	store *Store
	addr  string
	stop  context.CancelFunc
	wake  chan struct{}

	mu     sync.Mutex
	queue  []*job
	queued int              // buckets
	busy   bool             // a trip is under way
	recent [3]time.Duration // of the last trips
	down   error            // why the breaker is open
}

func (n *node) enqueue(j *job, deadline time.Time) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.down != nil {
		return n.down
	}
	// The quickest recent trip is the estimate, so that one stall sheds nothing.
	var expected time.Duration
	if n.busy {
		expected = slices.Min(n.recent[:]) * time.Duration(1+n.queued/tripBuckets)
	}
	if n.queued >= maxQueued || time.Until(deadline) <= expected {
		return errBacklog
	}
	n.queue, n.queued = append(n.queue, j), n.queued+len(j.buckets)
	if !n.busy {
		n.busy = true
		select {
		case n.wake <- struct{}{}:
		default:
		}
	}
	return nil
}

// dequeue appends the next trip's jobs. If there are none, the next enqueue wakes the sender.
func (n *node) dequeue(jobs []*job) []*job {
	n.mu.Lock()
	defer n.mu.Unlock()
	taken, size := 0, 0
	for ; taken < len(n.queue) && size < tripBuckets; taken++ {
		j := n.queue[taken]
		if n.queued -= len(j.buckets); !j.pointless() {
			jobs, size = append(jobs, j), size+len(j.buckets)
		}
	}
	n.queue = slices.Delete(n.queue, 0, taken)
	n.busy = len(jobs) > 0
	return jobs
}

func (n *node) noteTrip(took time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.recent = [3]time.Duration{took, n.recent[0], n.recent[1]}
}

// setBreaker opens the breaker, which fails all that waits, or with nil closes it.
func (n *node) setBreaker(cause error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if errors.Is(n.down, errRetired) {
		return
	}
	changed := (n.down == nil) != (cause == nil)
	if n.down, n.recent = cause, [3]time.Duration{}; cause != nil {
		n.down = fmt.Errorf("the breaker of %s is open: %w", n.addr, cause)
		for _, j := range n.queue {
			j.finish(n.down)
		}
		n.queue, n.queued = nil, 0
	}
	if changed && !errors.Is(cause, errRetired) {
		n.store.opts.OnBreaker(n.addr, cause)
	}
}

func (n *node) breaker() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.down
}

// retire sends the waiting jobs back to be routed anew, and ends the sender.
func (n *node) retire() {
	n.setBreaker(errRetired)
	n.stop()
}
