package fastpath

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Store stands in front of the store that replicas have in common. It decides
// a request's buckets one by one, so it needs package allornothing above it.
type Store struct {
	next   store.Store
	uptime func() time.Duration // all times in this package that are durations are uptimes
	table  table
	outbox outbox
	passes sync.Pool

	local, forwarded, leased, unused atomic.Uint64

	stop context.CancelFunc
	done chan struct{}
}

// New wraps a store, which it closes when it is closed itself.
func New(next store.Store) *Store {
	start := time.Now()
	s := newStore(next, func() time.Duration { return time.Since(start) })
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	go s.flushInBackground(ctx)
	return s
}

func newStore(next store.Store, uptime func() time.Duration) *Store {
	s := &Store{next: next, uptime: uptime, done: make(chan struct{})}
	s.outbox.wake = make(chan struct{}, 1)
	s.passes.New = func() any { return &pass{Store: s} }
	return s
}

// ForgetRefusal makes the next check of a bucket ask Redis, if it would have been refused here.
func (s *Store) ForgetRefusal(key store.Key) {
	set := s.table.lock(&key)
	defer set.Unlock()
	if e := set.find(&key); e != nil && e.answer.state == refusing {
		e.answer.void()
	}
}

// LeaveOutLeases takes what is leased here and not yet spent off the states that Redis has given for a request.
func (s *Store) LeaveOutLeases(req store.Request) {
	for i := range req.Buckets {
		b := &req.Buckets[i]
		set := s.table.lock(&b.Key)
		if e := set.find(&b.Key); e != nil && b.Err == nil && e.lease.left > 0 && e.lease.accepts(new(b.Undo(0))) {
			b.State = b.Limit.Refund(b.State, e.lease.left)
		}
		set.Unlock()
	}
}

// Stats count what the fast path has done.
type Stats struct {
	Local, Forwarded uint64 // requests decided without and with Redis
	Leased, Unused   uint64 // tokens paid for in advance, and those of them not spent
}

// Stats returns the counts.
func (s *Store) Stats() Stats {
	return Stats{s.local.Load(), s.forwarded.Load(), s.leased.Load(), s.unused.Load()}
}

// Close gives back the leases and pays the arrears. No Take may be under way.
func (s *Store) Close() error {
	s.stop()
	<-s.done
	s.flush(true)
	return s.next.Close()
}
