package engine

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Reason says why a request was allowed or refused. Package limiter explains each.
type Reason uint8

// The reasons. Their numbers are released, as those of limiter.Reason.
const (
	NoLimit Reason = iota
	WithinLimit
	Whitelisted
	OverLimit
	Blacklisted
	Unavailable
	Banned
)

// A Verdict is the answer to a request. Its claims are those of the call's plan.
type Verdict struct {
	Reason   Reason
	Statuses []Status       // one for each descriptor
	Binding  *Claim         // the enforced limit that matters most, if any
	Err      error          // why the store could not answer for some limit
	Now      bucket.Instant // by the store's clock
	Ticket   Ticket         // if the request is allowed, and holds something
	Report   bool           // every descriptor is a report
}

// A Status is the verdict on one descriptor.
type Status struct {
	Refused     bool
	Unlimited   bool // whitelisted, or it met `unlimited: true` and no limit
	Unmatched   bool // no list and no rule met it
	BadOverride bool // its override was malformed, and ignored
	Report      bool
	HasTicket   bool   // it is a report with a well-formed ticket
	Binding     *Claim // the one of its claims that matters most, if it has any
}

func (v *Verdict) reset(descriptors int) {
	*v = Verdict{Statuses: slices.Grow(v.Statuses[:0], descriptors)[:descriptors]}
	clear(v.Statuses)
}

// decideByList decides the whole request, since a list holds one of its descriptors.
func (v *Verdict) decideByList(listing rules.Listing) {
	v.Reason = Whitelisted
	if listing == rules.Blacklisted {
		v.Reason = Blacklisted
	}
	for i, s := range v.Statuses {
		v.Statuses[i] = Status{Refused: s.Refused, Report: s.Report, HasTicket: s.HasTicket, Unlimited: listing == rules.Whitelisted}
	}
}

// noteStore takes the store's time, and any error, from the results.
func (call *Call) noteStore() {
	for i := range call.Plan.Claims {
		b := call.Plan.BucketOf(&call.Plan.Claims[i])
		call.Verdict.Now = max(call.Verdict.Now, b.Now)
		if b.Err != nil {
			call.Verdict.Err = b.Err
		}
	}
}

// conclude draws the verdict from the claims' standings.
func (call *Call) conclude() {
	v := &call.Verdict
	for i := range call.Plan.Claims {
		c := &call.Plan.Claims[i]
		if c.Report {
			continue
		}
		enforced := !c.Limit.Shadow
		status := &v.Statuses[c.Descriptor]
		status.Refused = status.Refused || enforced && c.Exceeded
		if c.Outranks(status.Binding) {
			status.Binding = c
		}
		if enforced && !c.Advisory && c.Outranks(v.Binding) {
			v.Binding = c
		}
	}
	// An exceeded claim outranks all that are not, so the binding one tells the verdict.
	switch c := v.Binding; {
	case c == nil: // the reason stays NoLimit, or that of a list
	case c.Banned:
		v.Reason = Banned
	case c.Exceeded && c.Remaining < 0:
		v.Reason = Unavailable
	case c.Exceeded:
		v.Reason = OverLimit
	default:
		v.Reason = WithinLimit
	}
}
