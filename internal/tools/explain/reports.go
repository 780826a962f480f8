package explain

import (
	"context"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// reportReason is the reason that the server gives for a request of reports alone.
const reportReason = "report"

// withFullReports gives each report of req a real ticket and a cost. Whoever asks has
// seldom either at hand, and a report without them would touch fewer limits.
func withFullReports(ctx context.Context, l *limiter.Limiter, req limiter.Request) limiter.Request {
	req.Descriptors = slices.Clone(req.Descriptors)
	for i := range req.Descriptors {
		d := &req.Descriptors[i]
		if !descriptor.IsReport(d.Entries) {
			continue
		}
		taken, _ := l.Take(ctx, limiter.Demand{Limit: limiter.Concurrent(len(req.Descriptors), time.Minute)}) // the limit is valid
		ticket := rules.Entry{Key: rules.TicketKey, Value: taken.Hold.Ticket()}
		d.Entries, d.HasCost = slices.Insert(slices.Clone(d.Entries), 0, ticket), true // the first ticket counts
	}
	return req
}

func (l Limit) effectOfReport() string {
	switch {
	case l.countsSlots():
		return "the report frees its slot"
	case l.Settled:
		return "the report replaces its estimate, if it has a cost of its own"
	}
	return "the report charges its cost, if it has one of its own"
}
