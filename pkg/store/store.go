// Package store is the contract between a limiter and the places that keep
// its buckets.
//
// A program that only uses a limiter needs nothing here but [Policy]. The rest
// is for writing a [Store]. For each [Request], a store reads every [Bucket]
// with [Bucket.Advance], applies the negative costs, and notes which other costs
// do not fit. Then it pays those for which [Bucket.Charged] is true. These two
// methods follow the table of each charge's [Kind], so a store need not.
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

// A Request is paid for by all its buckets or by none, except for the kinds of
// charge that apply whatever the verdict.
//
// A key appears once, except in the charges that come first (see [Bucket.ComesFirst]).
type Request struct {
	Buckets []Bucket

	// AlreadyRefused says that something outside these buckets has refused the
	// request. They are still read, and pay as they do in any refused request.
	AlreadyRefused bool
}

// Refused reports, after Take, whether the request is refused.
func (r Request) Refused() bool {
	for i := range r.Buckets {
		if r.Buckets[i].Refuses() {
			return true
		}
	}
	return r.AlreadyRefused
}

// A Key names a bucket. It is a collision-resistant hash, never a client's value.
type Key [16]byte

// A Bucket is one charge of a request, and after Take its result. The charge is
// a [Spend] on a [Regional] bucket, or with a negative cost a [Refund], unless
// [Bucket.SetKind] and [Bucket.SetScope] say otherwise.
type Bucket struct {
	Key   Key
	Group uint32 // buckets of one group lie in one Redis Cluster slot
	Limit *bucket.Limit
	Cost  int64 // up to bucket.MaxCost; a negative one gives tokens back, and 0 only checks

	// Deprecated: use Kind and SetKind, with Trial or Book.
	Shadow bool
	// Deprecated: use Kind and SetKind, with Meter, Book or Undo.
	Always bool
	// Spared takes PaidIfRefused out of the charge's Terms.
	//
	// Deprecated: exported only for Weir's own packages.
	Spared bool
	// Deprecated: use Scope and SetScope, with Global.
	Shared    bool
	newerKind Kind

	Strict    bool // it is never leased
	OnFailure Policy

	// Lease asks, if the cost fits and is paid, for up to so many tokens
	// more. The store grants what bucket.Limit.Spare allows.
	Lease int64

	// Window and PaidAt describe the charge that an Undo takes back, if it is
	// one known charge: they are its State.At and its Now. A window that has
	// begun since then gets nothing back. Window also dates a LateSpend.
	Window, PaidAt bucket.Instant

	Holder *Holder // for the kinds of Kind.Holds, and otherwise nil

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

	// Paid says that a positive cost was taken from the bucket. For a store
	// that is given to limiter.New, the limiter works this out itself.
	Paid bool

	// Share, if set, is the part of the limit that one replica enforced alone
	// during an outage. State is then counted against it.
	Share *bucket.Limit

	HoldResult
}

// Known reports whether the result has a State.
func (r *Result) Known() bool { return r.Now != 0 }

// ErrOverloaded marks work that missed its deadline, or would have, although the store was answering in time.
var ErrOverloaded = errors.New("overloaded")
