package engine

import (
	"cmp"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A Standing is how a claim's limit stands after the request.
type Standing struct {
	Exceeded   bool          // the cost did not fit
	Advisory   bool          // a Translator has ruled that it has no say in the verdict
	Banned     bool          // its bucket is closed for RetryAfter; Exceeded is set too
	Degraded   bool          // it was decided without Redis
	Spent      int64         // in the bucket, which may be more than its capacity
	Used       int64         // what does not remain of the capacity, and any debt
	Warns      bool          // so much is used that the limit's warn_at is reached
	Remaining  int64         // -1 if unknown
	RetryAfter time.Duration // after a refusal, until the cost fits, or bucket.Never
	FullAfter  time.Duration // until the bucket is full
	NextAfter  time.Duration // if nothing remains, until a token does, or bucket.Never

	Event  HoldEvent
	Lapsed int   // holds of its bucket that have just been found to have had no report
	Net    int64 // what a report has taken from the bucket, beyond the estimate
}

// breakerProbe is how soon a Redis that has failed is tried again.
const breakerProbe = time.Second

// ReadStandings sets each claim's standing from the result of its charge.
func (p *Plan) ReadStandings() {
	refused := p.Charges.Refused()
	for i := range p.Claims {
		p.readStanding(&p.Claims[i], refused)
	}
}

func (p *Plan) readStanding(c *Claim, refused bool) {
	b := p.BucketOf(c)
	c.Standing = Standing{Exceeded: b.Exceeded && !c.Refund && !c.Report, Degraded: b.Err != nil}
	if !b.Known() {
		c.Remaining = -1
		c.Exceeded = c.Exceeded && !c.Limit.Shadow // a failure says nothing about a limit on trial
		if c.Exceeded {
			c.RetryAfter = breakerProbe
		}
		return
	}
	limit := cmp.Or(b.Share, b.Limit)
	c.Spent = int64(b.State.Spent)
	c.Remaining = limit.Remaining(b.State, b.Now)
	c.Used = max(limit.Capacity()-c.Remaining, c.Spent)
	c.Warns = c.Limit.WarnAt > 0 && !c.Report && 100*float64(c.Used) >= c.Limit.WarnAt*float64(limit.Capacity())
	c.FullAfter = limit.FullAt(b.State, b.Now).Sub(b.Now)
	if c.Remaining == 0 {
		c.NextAfter = limit.Wait(b.State, b.Now, 1)
	}
	switch {
	case c.Exceeded && c.Remaining == 0 && b.Cost == 1:
		c.RetryAfter = c.NextAfter // the usual refusal, which need not be worked out twice
	case c.Exceeded, refused && b.Paid && !c.Report:
		// A bucket that paid for a refused request had room for it, but may have none for its retry.
		c.RetryAfter = limit.Wait(b.State, b.Now, b.Cost)
	}
}

func (c *Claim) countsSlots() bool { return c.Limit.Algorithm == bucket.Concurrent }

// Outranks reports whether c matters more to the client than other, which may be nil.
func (c *Claim) Outranks(other *Claim) bool {
	switch {
	case other == nil:
		return true
	case c.Limit.Shadow != other.Limit.Shadow:
		return other.Limit.Shadow
	case c.Banned != other.Banned:
		return c.Banned
	case c.Exceeded != other.Exceeded:
		return c.Exceeded
	case c.Exceeded:
		return c.RetryAfter > other.RetryAfter
	case c.countsSlots() != other.countsSlots():
		return other.countsSlots() // a free slot says little about what the client may send
	case c.Limit.Unadvertised != other.Limit.Unadvertised:
		return other.Limit.Unadvertised
	case c.Remaining != other.Remaining:
		return uint64(c.Remaining) < uint64(other.Remaining) // as unsigned, the unknown -1 is the most
	}
	return c.FullAfter > other.FullAfter
}
