package limiter

import (
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Reason says why a request was allowed or refused.
type Reason uint8

// The reasons. Those from OverLimit on refuse.
const (
	NoLimit Reason = iota // nothing that the request met limits it
	WithinLimit
	Whitelisted
	OverLimit
	Blacklisted
	Unavailable // the store failed, and the limit says to refuse then
	Banned      // a limit's penalty has closed one of its buckets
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

	now  bucket.Instant // by the store's clock
	work workspace
}

// A workspace is memory that one check after another reuses.
type workspace struct {
	match    rules.Match
	replaced []string
	identity []byte
	charges  []store.Bucket // one per outcome
	merged   []store.Bucket
	batch    [1]store.Request
	text     []byte
}

// Allowed reports whether the request may go ahead.
func (d *Decision) Allowed() bool { return d.Reason < OverLimit }

// A Status is the verdict on one descriptor.
type Status struct {
	Refused     bool     // in quota mode, the request may pass even so
	Unlimited   bool     // whitelisted, or it met `unlimited: true` and no limit
	Unmatched   bool     // no list and no rule met it
	BadOverride bool     // its override was malformed, and ignored
	Binding     *Outcome // the longest wait if refused, else the least remaining; nil without a limit
}

// An Outcome is how one limit stands after a request.
type Outcome struct {
	Limit      *rules.Limit
	Descriptor int           // the index of the descriptor that met it
	Depth      int           // how many of that descriptor's entries lead to the limit
	Key        store.Key     // of its bucket
	Cost       int64         // negative for a refund
	Spent      int64         // in the bucket, which may be more than its capacity
	Exceeded   bool          // the cost did not fit; a shadow limit refuses nothing even so
	Banned     bool          // its bucket is closed for RetryAfter; Exceeded is set too
	Degraded   bool          // decided without the store
	Remaining  int64         // -1 if unknown
	RetryAfter time.Duration // after a refusal, until the cost fits, or bucket.Never
	FullAfter  time.Duration // until the bucket is full

	bucket   int   // its place in the store's request
	repeated bool  // its bucket counts another outcome's cost too
	later    int64 // what repeats of its descriptor were charged after it
	refund   bool
	moot     bool // a spent quota that has no say in the verdict
}

// ResetSeconds is the wait if the limit was exceeded and waiting helps, else
// the time until the bucket is full, rounded up.
func (o *Outcome) ResetSeconds() int64 {
	if o.Exceeded && o.RetryAfter != bucket.Never {
		return max(seconds(o.RetryAfter), 1)
	}
	return seconds(o.FullAfter)
}

func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

// outranks reports whether o matters more to the client than other, which may be nil.
func (o *Outcome) outranks(other *Outcome) bool {
	switch {
	case other == nil:
		return true
	case o.Limit.Shadow != other.Limit.Shadow:
		return other.Limit.Shadow
	case o.Banned != other.Banned:
		return o.Banned
	case o.Exceeded != other.Exceeded:
		return o.Exceeded
	case o.Exceeded:
		return o.RetryAfter > other.RetryAfter
	case o.Remaining != other.Remaining:
		return uint64(o.Remaining) < uint64(other.Remaining) // unknown, -1, counts as most
	}
	return o.FullAfter > other.FullAfter
}

// RetryAfter is how long a refused request must wait until every limit has room
// for it. ok is false if the request was allowed, or if waiting does not help.
func (d *Decision) RetryAfter() (wait time.Duration, ok bool) {
	if d.Allowed() || d.Binding == nil {
		return 0, false
	}
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; !o.Limit.Shadow && !o.moot {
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

// conclude turns the store's results into outcomes, statuses and a verdict.
// revoked says that the store passed the request, and has since refunded it.
func (d *Decision) conclude(answered store.Request, revoked bool) {
	chargedAsRefused, refused := answered.Refused() || revoked, false
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		b := &answered.Buckets[o.bucket]
		o.read(b, chargedAsRefused)
		refused = refused || o.Exceeded && !o.Limit.Shadow && !o.Limit.Quota
		d.now = max(d.now, b.Now)
		if b.Err != nil {
			d.Err = b.Err
		}
		status := &d.Statuses[o.Descriptor]
		status.Refused = status.Refused || o.Exceeded && !o.Limit.Shadow
		if o.outranks(status.Binding) {
			status.Binding = o
		}
	}
	refused = d.weighQuotas() || refused
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; !o.Limit.Shadow && !o.moot && o.outranks(d.Binding) {
			d.Binding = o
		}
	}
	switch {
	case refused && d.Binding.Remaining < 0:
		d.Reason = Unavailable
	case refused:
		d.Reason = OverLimit
	case d.Binding != nil:
		d.Reason = WithinLimit
	}
}

func (o *Outcome) read(b *store.Bucket, refused bool) {
	o.Exceeded, o.Degraded = b.Exceeded && !o.refund, b.Err != nil
	if !b.Known() {
		o.Exceeded = o.Exceeded && !o.Limit.Shadow // a failure says nothing about a limit on trial
		if o.Remaining = -1; o.Exceeded {
			o.RetryAfter = time.Second // when the store is tried again
		}
		return
	}
	state, limit := b.State, b.Limit
	if o.repeated {
		// The store judged the sum by the smallest limit. Each repeat has its own limit, and its own turn.
		if limit = &o.Limit.Limit; b.Charged(refused) {
			state.Spent -= float64(o.later)
		}
		o.Exceeded = o.Exceeded && state.Spent > float64(limit.Capacity()-1+min(o.Cost, 1))
	}
	o.Remaining, o.Spent = limit.Remaining(state, b.Now), int64(state.Spent)
	o.FullAfter = b.Limit.FullAt(b.State, b.Now).Sub(b.Now)
	// A bucket that is always charged may have had room for this request, and none for its retry.
	if o.Exceeded || refused && b.Charged(refused) {
		o.RetryAfter = b.Limit.Wait(b.State, b.Now, b.Cost)
	}
}

// WindowLeft is the time until the window of one of d's outcomes ends, even if
// nothing was spent in it. ok is false unless the limit is a fixed window.
func (d *Decision) WindowLeft(o *Outcome) (left time.Duration, ok bool) {
	l := &o.Limit.Limit
	if l.Algorithm != bucket.FixedWindow || o.Remaining < 0 {
		return 0, false
	}
	if o.FullAfter > 0 {
		return o.FullAfter, true
	}
	opened := l.Spend(l.Advance(bucket.State{}, d.now, false), d.now, 1)
	return l.FullAt(opened, d.now).Sub(d.now), true
}
