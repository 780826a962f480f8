// Package failover decides the buckets for which Redis could not answer.
//
// Each bucket's policy says how: store.Allow and store.Deny need no state, and
// store.Local goes on counting in memory, from Redis's last answer (mirror.go).
//
// What was paid or given back meanwhile waits in the ledger, in one account for
// each bucket, and is written back when Redis answers again (writeback.go). A
// reset or a refund through any replica lowers all that is kept here (refund.go).
// Holds are not kept here, but their reports wait for Redis too (reports.go).
package failover

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/redisstore"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

// bucketsPerAccount keeps the ledger smaller than the mirror, since an account takes the memory of several buckets.
const bucketsPerAccount = 10

// Options configure a Store.
type Options struct {
	Policy     store.Policy     // of buckets that name none; the zero value means store.Local
	MaxBuckets int              // bounds the local buckets, and a tenth of it the accounts, and the unsent reports
	Gossip     bool             // other replicas' spending is booked in the local buckets
	Replicas   func() int       // if set, each of N replicas enforces 2/N of a limit
	Now        func() time.Time // nil means time.Now
}

// A Store passes requests on to the next store, and applies each bucket's
// policy where that fails. Such a result keeps its Err.
type Store struct {
	next     store.Store
	policy   store.Policy
	replicas func() int
	peers    Peers
	mirror   *mirror
	ledger   *ledger
	reports  unsentReports
	lastErr  atomic.Pointer[error] // of writing back

	stop context.CancelFunc
	done chan struct{}
}

// New wraps a store, which it closes when it is closed itself. The peers' notices must go to Hear.
func New(next store.Store, peers Peers, opts Options) *Store {
	s := newStore(next, peers, opts)
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.done = stop, make(chan struct{})
	go s.writeBackInBackground(ctx)
	return s
}

func newStore(next store.Store, peers Peers, opts Options) *Store {
	s := &Store{next: next, policy: cmp.Or(opts.Policy, store.Local), replicas: opts.Replicas, peers: peers, mirror: newMirror(opts)}
	s.ledger = newLedger(max(opts.MaxBuckets/bucketsPerAccount, 1), s.mirror.redisNow)
	s.reports.room = s.ledger.room
	return s
}

// Take implements store.Store. If a policy refuses a request, what healthy
// shards have paid for it is left for package allornothing to undo.
func (s *Store) Take(ctx context.Context, batch []store.Request) {
	s.next.Take(ctx, batch)
	var redisNow bucket.Instant
	for _, req := range batch {
		failed := false
		for i := range req.Buckets {
			b := &req.Buckets[i]
			if b.Err != nil {
				failed = true
				continue
			}
			if redisNow == 0 {
				redisNow = b.Now
				s.mirror.followClock(redisNow)
			}
			s.learn(b)
			s.ledger.hurry(&b.Key)
		}
		if failed {
			s.fallBackWithoutHolds(ctx, req)
		}
	}
}

// learn keeps Redis's answer, as the point from which an outage would start.
func (s *Store) learn(b *store.Bucket) {
	if s.policyOf(b) == store.Local {
		s.mirror.put(s.share(b))
	}
	if isRefund(b) {
		s.announce(b)
	}
}

func (s *Store) policyOf(b *store.Bucket) store.Policy {
	policy := cmp.Or(b.OnFailure, s.policy)
	switch {
	case b.Err != nil && max(b.Cost, 1) > b.Limit.Capacity():
		// Redis would refuse this cost in any state. The local bucket says so too, where Allow would let it pass.
		return store.Local
	case policy == store.Deny && b.ComesFirst():
		return store.Allow // reports, and tokens that are given back, are never refused
	case policy == store.Local && b.Limit.Algorithm == bucket.Concurrent:
		return store.Allow // a slot that was taken here might never be freed
	}
	return policy
}

// fallBack decides the buckets of a request that have no answer.
func (s *Store) fallBack(ctx context.Context, req store.Request) {
	var failed []*store.Bucket
	var local store.Request // two buckets for each of failed
	for i := range req.Buckets {
		b := &req.Buckets[i]
		if b.Err == nil {
			continue
		}
		switch s.policyOf(b) {
		case store.Local:
			mirrored := *s.share(b)
			mirrored.Lease = 0 // only tokens that Redis granted may be leased
			failed = append(failed, b)
			local.Buckets = append(local.Buckets, mirrored, soloOf(&mirrored))
		case store.Deny:
			b.Exceeded = true // whether that refuses the request depends on the charge's kind
		}
	}
	local.AlreadyRefused = req.Refused()
	s.mirror.Take(ctx, []store.Request{local})
	refused := local.Refused()
	for i, b := range failed {
		binding := tighter(&local.Buckets[2*i], &local.Buckets[2*i+1])
		b.Result = store.Result{Exceeded: binding.Exceeded, State: binding.State, Now: binding.Now, Err: b.Err}
		b.Paid = b.Charged(refused)
		if binding.Limit != b.Limit {
			b.Share = binding.Limit
		}
	}
	s.enterUnanswered(req)
}

// enterUnanswered notes in the ledger what a decided request has paid or given back without Redis.
func (s *Store) enterUnanswered(req store.Request) {
	refused := req.Refused()
	for i := range req.Buckets {
		b := &req.Buckets[i]
		if b.Err == nil {
			continue
		}
		paid := b.Paid
		if !b.Known() {
			// No local bucket has counted it. A charge that store.Deny turned away costs the client nothing.
			paid = b.Charged(refused) && !b.Refuses()
			b.Paid = paid && neverRan(b) // only then is there something that an undo could take back
		}
		if paid || b.Cost < 0 {
			s.ledger.enter(b)
		}
	}
}

// GiveBack has an undo sent with the write-back, which goes on trying while Redis is away.
func (s *Store) GiveBack(undo store.Bucket) {
	undo.Err = redisstore.ErrNeverRan
	if undo.Holder != nil {
		s.keepReport(&undo)
		return
	}
	s.ledger.enter(&undo)
}

// Local returns the buckets that decide during an outage.
func (s *Store) Local() *memory.Store { return s.mirror.Store }

// Close writes back what it can. No Take may be under way.
func (s *Store) Close() error {
	s.stop()
	<-s.done
	s.writeBackAtLast()
	return s.next.Close()
}
