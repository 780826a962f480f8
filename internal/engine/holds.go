package engine

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// This file is what the stages know of requests that last: how a claim comes
// to hold something, how a report is read, and what became of each.

// readTicket makes a descriptor a report if it has the reserved entry.
func (d *Descriptor) readTicket() {
	for i := range d.Entries {
		if e := &d.Entries[i]; e.Key == rules.TicketKey {
			d.Report, d.Ticket = true, parseTicket(e.Value)
			return
		}
	}
}

// endsHolds reports whether d brings a ticket back. Its request has passed
// the lists, so an entry that was added since must not keep its holds open.
func (d *Descriptor) endsHolds() bool { return d.Report && !d.Ticket.IsZero() }

// touches reports whether a report concerns a limit.
func (d *Descriptor) touches(l *rules.Limit) bool {
	usesTokens := d.HasCost && (l.Settled || l.ChargeAlways)
	return usesTokens || l.Holds() && d.endsHolds()
}

// reportKind is the kind of charge that a report makes on a limit that it touches.
func (c *Claim) reportKind(hasCost bool) store.Kind {
	switch {
	case !c.Limit.Holds():
		return store.Book
	case hasCost && c.Limit.Settled:
		return store.Settle
	}
	return store.Release
}

// holderFor returns whose hold a claim's charge takes or ends. The request gets its ticket with the first that it may take.
func (p *Plan) holderFor(c *Claim, d *Descriptor) *store.Holder {
	p.holds = true
	ticket := d.Ticket
	// An estimate of 0 holds nothing, but what is then used must still be reported.
	if !d.Report && !c.Refund && (c.Cost > 0 || c.Limit.Settled) {
		if p.ticket.IsZero() {
			p.ticket = newTicket()
		}
		ticket = p.ticket
	}
	return &store.Holder{Ticket: ticket.ID, MaxHold: c.Limit.MaxHold()}
}

// issueTicket gives an allowed request its ticket. It does so even if Redis was
// away and nothing is held, since without a ticket no report of its use would come.
func (call *Call) issueTicket() {
	if v := &call.Verdict; v.Reason < OverLimit && slices.ContainsFunc(call.Plan.Claims, Claim.AwaitsReport) {
		v.Ticket = call.Plan.ticket
		v.Ticket.issued = millisOf(v.Now)
	}
}

// AwaitsReport reports whether c, if its request is allowed, is to be ended by a report.
func (c Claim) AwaitsReport() bool {
	return !c.Report && c.Charge.Holder != nil && c.Charge.Holder.Ticket != store.Ticket{}
}

// A HoldEvent is what has become of a claim's hold. Package limiter explains each.
type HoldEvent uint8

// The events. Their numbers are released, as those of limiter.HoldEvent.
const (
	NoHoldEvent HoldEvent = iota
	HoldTaken
	HoldEnded
	ReportLate
	ReportUnheld
)

// readHolds sets what has become of each claim's hold. Where claims share a charge, the first tells of it.
func (call *Call) readHolds() {
	plan := &call.Plan
	for i := range plan.Claims {
		c := &plan.Claims[i]
		b := plan.BucketOf(c)
		if b.Holder == nil || slices.ContainsFunc(plan.Claims[:i], func(earlier Claim) bool { return earlier.merged == c.merged }) {
			continue
		}
		ticket := call.Request.Descriptors[c.Descriptor].Ticket
		c.Lapsed, c.Net = int(b.Lapsed), b.Net
		switch {
		case b.Err != nil:
		case !c.Report && b.Paid:
			c.Event = HoldTaken
		case !c.Report, ticket.IsZero(), b.Found == store.FoundReported:
		case b.Found == store.FoundOpen:
			c.Event = HoldEnded
		case ticket.isOlderThan(c.Limit.MaxHold(), b.Now):
			c.Event = ReportLate
		default:
			c.Event = ReportUnheld
		}
	}
}
