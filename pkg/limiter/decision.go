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

// Degraded reports whether an enforced limit was decided without the store.
func (d *Decision) Degraded() bool {
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; o.Degraded && !o.Limit.Shadow {
			return true
		}
	}
	return false
}
