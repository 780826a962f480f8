package limiter

import (
	"time"

	"github.com/weir-ratelimit/weir/pkg/rules"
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
)

// String is the reason's name in metadata and logs.
func (r Reason) String() string {
	return [...]string{"no_limit", "within_limit", "whitelisted", "over_limit", "blacklisted"}[r]
}

// A Decision is the answer to a Request.
type Decision struct {
	Reason   Reason
	Domain   *rules.Domain // nil if the rules do not know the request's
	Statuses []Status      // one per descriptor, in order
	Outcomes []Outcome     // one per limit met, shadow limits too
	Binding  *Outcome      // the enforced limit that matters most, if any
	Err      error         // why the store could not answer for some limit
}

// Allowed reports whether the request may go ahead.
func (d *Decision) Allowed() bool { return d.Reason < OverLimit }

// A Status is the verdict on one descriptor.
type Status struct {
	Refused     bool
	Unlimited   bool     // whitelisted, or it met `unlimited: true` and no limit
	Unmatched   bool     // no list and no rule met it
	BadOverride bool     // its override was malformed, and ignored
	Binding     *Outcome // the longest wait if refused, else the least remaining; nil without a limit
}

// An Outcome is how one limit stands after a request.
type Outcome struct {
	Limit      *rules.Limit
	Descriptor int           // the index of the descriptor that met it
	Exceeded   bool          // the cost did not fit; a shadow limit refuses nothing even so
	Degraded   bool          // decided without the store
	Remaining  int64         // -1 if unknown
	RetryAfter time.Duration // if exceeded, until the cost fits, or bucket.Never
	FullAfter  time.Duration // until the bucket is full
}

// ResetSeconds is the wait if the limit was exceeded and waiting helps, else
// the time until the bucket is full, rounded up.
func (o *Outcome) ResetSeconds() int64 { panic("not written") }

// EachHeader calls add with the lower-case name and the value of each response
// header. The value is valid only during that call.
func (d *Decision) EachHeader(add func(name string, value []byte)) { panic("not written") }

// AppendBody appends the JSON body of a refusal, and nothing for an allowed request.
func (d *Decision) AppendBody(dst []byte) []byte { panic("not written") }
