// Package store is the contract between a limiter and the places that keep
// its buckets.
package store

import (
	"context"
	"errors"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A Store keeps buckets. It is safe for concurrent use.
type Store interface {
	// Take decides each request, in order, and fills in every bucket's Result.
	// It keeps no reference to the batch after it returns.
	Take(ctx context.Context, batch []Request)
	// Close releases the store's resources.
	Close() error
}

// A Request is charged to all its buckets or to none. Only refunds and buckets
// that are charged Always apply regardless.
//
// A key appears once, except that refunds may come before a charge.
type Request struct {
	Buckets []Bucket
}

// Refused reports, after Take, whether any bucket refused the request.
func (r Request) Refused() bool {
	for i := range r.Buckets {
		if r.Buckets[i].Refuses() {
			return true
		}
	}
	return false
}

// A Key names a bucket. It is a collision-resistant hash, never a client's value.
type Key [16]byte

// A Bucket is one charge of a request, and after Take its result.
type Bucket struct {
	Key    Key
	Group  uint32 // buckets of one group share a Redis Cluster slot
	Limit  *bucket.Limit
	Cost   int64 // up to bucket.MaxCost; negative refunds, and 0 only checks
	Shadow bool  // it cannot refuse; a cost that does not fit is left uncharged
	Always bool  // it is charged whatever the verdict, into debt if need be
	Spared bool  // with Always: except when its cost fits and another bucket refuses
	Shared bool  // what others spend on it comes late, so it may be overdrawn without Always

	Strict    bool // it is never leased
	OnFailure Policy

	// Lease asks, if the cost fits and is charged, for up to so many tokens
	// more. The store grants what bucket.Limit.Spare allows.
	Lease int64

	// Window, on a refund that undoes a charge, is that charge's State.At.
	// A window that began since then gets nothing back.
	Window bucket.Instant

	Result
}

// A Result is how a bucket stands after a request.
type Result struct {
	Exceeded bool           // the cost did not fit
	State    bucket.State   // as bucket.Limit.Summary gives it
	Now      bucket.Instant // by the store's clock
	Leased   int64          // tokens charged beyond the cost

	// Err says that the store could not answer. The charge may have landed
	// all the same, so it must not be sent again. A store that wraps the one
	// that failed may have filled in the rest.
	Err error
}

// Known reports whether the result has a State.
func (r *Result) Known() bool { return r.Now != 0 }

// ErrOverloaded marks work that was not tried, because it could not be done in time.
var ErrOverloaded = errors.New("overloaded")

// Refuses reports whether the bucket stops its request.
func (b *Bucket) Refuses() bool { return b.Exceeded && !b.Shadow }

// Charged reports whether the bucket pays its cost, given the request's verdict.
func (b *Bucket) Charged(refused bool) bool {
	return b.Cost > 0 && (!refused && !b.Exceeded || b.Always && (b.Exceeded || !b.Spared))
}

// Advance is bucket.Limit.Advance with the debt that b may have. A shared token
// bucket owes its capacity at most, so that a cut locks nobody out for long.
func (b *Bucket) Advance(s bucket.State, now bucket.Instant) bucket.State {
	if b.Shared && !b.Always && b.Limit.Algorithm == bucket.TokenBucket {
		s.Spent = min(s.Spent, 2*float64(b.Limit.Capacity()))
	}
	return b.Limit.Advance(s, now, b.Always || b.Shared)
}

// Revocable reports whether b, given the verdict of those that were asked with
// it, paid a cost that must go back if the request is refused elsewhere.
func (b *Bucket) Revocable(refused bool) bool {
	return b.Err == nil && b.Charged(refused) && !b.Charged(true)
}

// Revoke takes b's lease away, and returns the refund of all that b was charged.
func (b *Bucket) Revoke() Bucket {
	amount := b.Cost + b.Leased
	b.Leased = 0
	return b.Undo(amount)
}

// Undo returns the refund of an amount that b was charged. It is marked Always
// so that it cuts no spending down to a limit that may since have been raised.
func (b *Bucket) Undo(amount int64) Bucket {
	undo := Bucket{Key: b.Key, Group: b.Group, Limit: b.Limit, Cost: -amount, Always: true}
	if a := b.Limit.Algorithm; a == bucket.FixedWindow || a == bucket.SlidingWindowCounter {
		undo.Window = b.State.At
	}
	return undo
}
