package limiter

import (
	"time"

	"github.com/weir-ratelimit/weir/internal/engine"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Reason says why a request was allowed or refused.
type Reason uint8

// The reasons. Those from OverLimit on refuse.
const (
	NoLimit     = Reason(engine.NoLimit) // nothing that the request met limits it
	WithinLimit = Reason(engine.WithinLimit)
	Whitelisted = Reason(engine.Whitelisted)
	OverLimit   = Reason(engine.OverLimit)
	Blacklisted = Reason(engine.Blacklisted)
	Unavailable = Reason(engine.Unavailable) // the store failed, and the limit says to refuse then
	Banned      = Reason(engine.Banned)      // a limit's penalty has closed one of its buckets
)

// String is the reason's name in metadata and logs.
func (r Reason) String() string {
	return [...]string{"no_limit", "within_limit", "whitelisted", "over_limit", "blacklisted", "unavailable", "banned"}[r]
}

// A Decision is the answer to a Request.
type Decision struct {
	Reason   Reason
	Domain   *rules.Domain // nil if the rules do not know the request's
	Statuses []Status      // one per descriptor, in order
	Outcomes []Outcome     // one per limit met, shadow limits too; after a check that a ban refused, only the banned
	Binding  *Outcome      // the enforced limit that matters most, if any
	Err      error         // why the store could not answer for some limit

	Hold   *Hold // what an allowed request keeps until it ends, or nil
	Report bool  // all its descriptors are reports, so it is no request to count, and its Reason is NoLimit

	now bucket.Instant // by the store's clock
}

// Allowed reports whether the request may go ahead.
func (d *Decision) Allowed() bool { return d.Reason < OverLimit }

// A Status is the verdict on one descriptor.
type Status struct {
	Refused     bool     // in quota mode, the request may pass even so
	Unlimited   bool     // whitelisted, or it met `unlimited: true` and no limit
	Unmatched   bool     // no list and no rule met it
	BadOverride bool     // its override was malformed, and ignored
	Report      bool     // it had the entry rules.TicketKey
	HasTicket   bool     // that entry was a ticket, and not other text
	Binding     *Outcome // the longest wait if refused, else the least remaining; nil without a limit
}

// An Outcome is how one limit stands after a request.
type Outcome struct {
	Limit      *rules.Limit
	Descriptor int           // the index of the descriptor that met it
	Depth      int           // how many of that descriptor's entries lead to the limit
	Key        store.Key     // of its bucket
	Cost       int64         // negative for a refund; of a report on an estimate, what was used less the estimate
	Spent      int64         // in the bucket, which may be more than its capacity
	Used       int64         // what does not remain of the capacity, and any debt
	Warns      bool          // so much is used that the limit's warn_at is reached
	Exceeded   bool          // the cost did not fit; a shadow limit refuses nothing even so
	Banned     bool          // its bucket is closed for RetryAfter; Exceeded is set too
	Degraded   bool          // decided without the store
	Remaining  int64         // -1 if unknown
	RetryAfter time.Duration // after a refusal, until the cost fits, or bucket.Never
	FullAfter  time.Duration // until the bucket is full

	Event  HoldEvent
	Lapsed int // holds of the bucket, of any request, that have just been found to have had no report

	advisory  bool          // it has no say in the verdict, though it is exceeded
	nextAfter time.Duration // if nothing remains, until a token does, or bucket.Never
}

// ResetSeconds is the wait if the limit was exceeded and waiting helps, else
// the time until the bucket is full, rounded up.
func (o *Outcome) ResetSeconds() int64 {
	if o.Exceeded && o.RetryAfter != bucket.Never {
		return max(seconds(o.RetryAfter), 1)
	}
	if o.countsSlots() {
		return 0
	}
	return seconds(o.FullAfter)
}

// Advertised reports whether headers may describe the limit. A concurrent limit, whose free slots say nothing
// of what a client may send next, and one with `advertise: false` are described only when they refuse.
func (o *Outcome) Advertised() bool { return o.Exceeded || !o.countsSlots() && !o.Limit.Unadvertised }

func (o *Outcome) countsSlots() bool { return o.Limit.Algorithm == bucket.Concurrent }

func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

// RetryAfter is how long a refused request must wait until every limit has room
// for it. ok is false if the request was allowed, or if waiting does not help.
func (d *Decision) RetryAfter() (wait time.Duration, ok bool) {
	if d.Allowed() || d.Binding == nil {
		return 0, false
	}
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; !o.Limit.Shadow && !o.advisory {
			wait = max(wait, o.RetryAfter)
		}
	}
	if wait == bucket.Never {
		return 0, false
	}
	return wait, true
}

// RetryAfterSeconds is RetryAfter as its header has it: rounded up, and at least 1.
func (d *Decision) RetryAfterSeconds() (wait int64, ok bool) {
	exact, ok := d.RetryAfter()
	return max(seconds(exact), 1), ok
}

// ResetAt is when the binding limit is full, rounded up to a second. For slots it is the
// time to try again. ok is false without a binding limit, or if what is left of it is unknown.
func (d *Decision) ResetAt() (at time.Time, ok bool) {
	o := d.Binding
	switch {
	case o == nil || o.Remaining < 0:
		return at, false
	case o.countsSlots() && o.RetryAfter != bucket.Never:
		return d.after(o.RetryAfter), true
	}
	return d.after(o.FullAfter), true
}

// after is the time so long after the decision, by the store's clock and rounded up to a second.
func (d *Decision) after(wait time.Duration) time.Time {
	return time.Unix((int64(d.now.Add(wait))+999_999)/1_000_000, 0).UTC()
}

// Warning returns the enforced limit of an allowed request that has reached its warn_at, or nil.
// Of several it returns an advertised one if it can, and then the one of which most is used.
func (d *Decision) Warning() (warned *Outcome) {
	share := func(o *Outcome) float64 { return float64(o.Used) / float64(max(o.Limit.Capacity(), 1)) }
	for i := range d.Outcomes {
		switch o := &d.Outcomes[i]; {
		case !o.Warns || o.Limit.Shadow || !d.Allowed():
		case warned == nil, warned.Limit.Unadvertised && !o.Limit.Unadvertised:
			warned = o
		case warned.Limit.Unadvertised == o.Limit.Unadvertised && share(o) > share(warned):
			warned = o
		}
	}
	return warned
}

// Degraded reports whether an enforced limit was decided without the store.
func (d *Decision) Degraded() bool {
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; o.Degraded && !o.Limit.Shadow {
			return true
		}
	}
	return false
}
