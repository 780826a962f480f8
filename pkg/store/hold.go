package store

import (
	"math"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A Ticket names the holds of one request. The zero Ticket names none: with
// it a [Hold] only checks, and a [Settle] charges its whole cost each time.
type Ticket [12]byte

// A Holder says whose hold a charge takes or ends. It must not change once it is in use.
type Holder struct {
	Ticket  Ticket
	MaxHold time.Duration // how long a hold lasts, and then how long its report is remembered
}

// The most holds that a bucket of tokens keeps. Beyond them the oldest lapse early.
// A concurrent limit is its own bound.
const (
	MaxOpenHolds     = 100_000
	MaxReportedHolds = 10_000
)

// A Found is what a report has found under its ticket.
type Found uint8

// What a report may find. The numbers travel from the Redis script.
const (
	FoundNothing  Found = iota // the hold has lapsed, or was never taken here
	FoundOpen                  // this is the first report
	FoundReported              // an earlier report has come
)

// A HoldResult is the part of a [Result] that only the kinds of [Kind.Holds] fill in.
type HoldResult struct {
	Net    int64 // what a Settle took from the bucket, or if negative gave back
	Lapsed uint8 // holds of the bucket, of any request, that have just been found to have had no report
	Found  Found
}

// A HoldKeeper is a Store that knows the kinds of [Kind.Holds]. Weir's own stores are, and so is a type that embeds one.
type HoldKeeper interface {
	Store
	KeepsHolds()
}

// An Estimate is what a bucket remembers of a [Hold], so that a [Settle] can replace it.
type Estimate struct {
	Cost  float64
	At    bucket.Instant // the bucket's State.At once the cost was paid
	Spent float64        // and its State.Spent
}

// Replace returns s, which must be up to date, with b's cost in place of an
// estimate, and how much more s has then spent. It may reuse s.Log.
func (b *Bucket) Replace(s bucket.State, now bucket.Instant, e Estimate) (next bucket.State, net int64) {
	excess := float64(b.Cost) - e.Cost
	if excess > 0 {
		return b.Limit.Spend(s, now, int64(excess)), int64(excess)
	}
	next = giveSurplusBack(b.Limit, s, now, e, -excess)
	return next, int64(next.Spent - s.Spent)
}

// giveSurplusBack takes a surplus off the estimate where that still counts, and never off later spending.
func giveSurplusBack(l *bucket.Limit, s bucket.State, now bucket.Instant, e Estimate, surplus float64) bucket.State {
	period := bucket.Instant(l.Period.Microseconds())
	switch {
	case l.Algorithm == bucket.SlidingWindowLog:
		return lowerEntry(s, e.At, surplus, period)
	case l.Algorithm == bucket.TokenBucket:
		// What the bucket could have earned again by now must not come back twice.
		surplus = min(surplus, e.Spent-math.Floor(float64(max(now-e.At, 0))*l.Count/float64(period)))
	case l.Algorithm == bucket.SlidingWindowCounter && e.At == s.At-period:
		s.Carry = max(s.Carry-surplus, 0)
		return s
	case e.At != s.At:
		return s
	}
	if surplus = min(surplus, s.Spent); surplus <= 0 {
		return s
	}
	return l.Refund(s, int64(surplus))
}

// lowerEntry takes an amount off the entry in which a charge was recorded. In a
// long log, that entry may since have moved later by up to a grain of time.
func lowerEntry(s bucket.State, at bucket.Instant, amount float64, period bucket.Instant) bucket.State {
	i := slices.IndexFunc(s.Log, func(entry bucket.LogEntry) bool { return entry.At >= at })
	if i < 0 || s.Log[i].At-at > period/exactLogEntries {
		return s
	}
	amount = min(amount, s.Log[i].Cost)
	s.Spent -= amount
	s.Log[i].Cost -= amount
	if s.Log[i].Cost == 0 {
		s.Log = slices.Delete(s.Log, i, i+1)
	}
	if len(s.Log) == 0 || s.Spent <= 0 {
		return bucket.State{}
	}
	s.At = s.Log[len(s.Log)-1].At
	return s
}
