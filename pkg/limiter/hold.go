package limiter

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/weir-ratelimit/weir/internal/engine"
)

// A Hold is what an allowed request keeps while it lasts: a slot of each concurrent
// limit, and an estimate in each settled one. End it with [Hold.Done] or [Hold.Settle].
// Otherwise it lapses after the limit's max_hold, and its estimates stand.
//
// Its methods do nothing on a nil Hold, so there is no need to ask whether a
// request holds anything. They are safe for concurrent use, and to repeat.
type Hold struct {
	*held
	outer *Hold // of an earlier middleware, which ends with it
}

type held struct {
	engine *engine.Engine
	ticket engine.Ticket
	// report has the rules by which the request was decided, so that a reload cannot misdirect it.
	report engine.Request

	done, settled atomic.Bool
}

// holdOf returns the hold of a decided call, or nil. It shares no memory with the call.
func holdOf(e *engine.Engine, call *engine.Call) *Hold {
	ticket := call.Verdict.Ticket
	if ticket.IsZero() {
		return nil
	}
	h := &held{engine: e, ticket: ticket, report: engine.Request{Domain: call.Request.Domain}}
	for i, d := range call.Request.Descriptors {
		if !slices.ContainsFunc(call.Plan.Claims, func(c engine.Claim) bool { return c.Descriptor == i && c.AwaitsReport() }) {
			continue
		}
		report := engine.Descriptor{Entries: slices.Clone(d.Entries), Limit: d.Limit, Report: true, Ticket: ticket}
		if d.Override != nil {
			report.Override = new(*d.Override)
		}
		h.report.Descriptors = append(h.report.Descriptors, report)
	}
	return &Hold{held: h}
}

// Done says that the request has ended. Its slots are freed, and its estimates stand unless Settle follows.
func (h *Hold) Done() {
	for ; h != nil; h = h.outer {
		if !h.done.Swap(true) {
			h.send(0, false)
		}
	}
}

// Settle says that the request has ended, and what it has used. That takes the place of each estimate,
// even if it does not fit, and only the first call counts. A `charge: always` limit that is met by the
// same descriptor as a hold is charged it too.
func (h *Hold) Settle(used uint64) {
	for ; h != nil; h = h.outer {
		if !h.settled.Swap(true) {
			h.done.Store(true)
			h.send(used, true)
		}
	}
}

// send takes no context, because a request often ends by the end of its own. It waits no longer than any check.
func (h *held) send(used uint64, hasCost bool) {
	batch := acquire(1)
	report := &batch.Calls[0].Request
	*report = engine.Request{Domain: h.report.Domain, Descriptors: append(report.Descriptors[:0], h.report.Descriptors...)}
	for i := range report.Descriptors {
		report.Descriptors[i].Cost, report.Descriptors[i].HasCost = used, hasCost
	}
	h.engine.Decide(context.Background(), batch)
	release(batch)
}

// Ticket lets another process end the hold, with a descriptor that has it as
// the entry rules.TicketKey. It is safe in a URL, and empty for a nil Hold.
func (h *Hold) Ticket() string {
	if h == nil {
		return ""
	}
	return h.ticket.String()
}

type holdKey struct{}

// WithHold returns a context in which a handler finds h. Middleware calls it. If ctx has a hold already, the handler gets both as one.
func WithHold(ctx context.Context, h *Hold) context.Context {
	if h == nil {
		return ctx
	}
	return context.WithValue(ctx, holdKey{}, &Hold{held: h.held, outer: HoldFrom(ctx)})
}

// HoldFrom returns what middleware holds for the request of ctx, or nil.
func HoldFrom(ctx context.Context) *Hold {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	return h
}

// A HoldEvent is what a request or a report has done to a hold in the store.
type HoldEvent uint8

// The events. An outcome has none if it holds nothing, if it was decided without the store, or if it repeats a report of an estimate.
const (
	NoHoldEvent  = HoldEvent(engine.NoHoldEvent)
	HoldTaken    = HoldEvent(engine.HoldTaken)
	HoldEnded    = HoldEvent(engine.HoldEnded)    // by its first report
	ReportLate   = HoldEvent(engine.ReportLate)   // it came after max_hold
	ReportUnheld = HoldEvent(engine.ReportUnheld) // it came in time, but the bucket has no such hold
)

// String is the event's name in metrics, and empty for NoHoldEvent.
func (e HoldEvent) String() string { return [...]string{"", "taken", "ended", "late", "unheld"}[e] }
