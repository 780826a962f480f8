package tracing

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// describeHolds adds an event for each limit at which a call holds or reports something.
// It leaves the ticket out, because whoever has that can end the holds.
func describeHolds(span trace.Span, d *limiter.Decision) {
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		isReport := d.Statuses[o.Descriptor].Report
		switch {
		case isReport:
			span.AddEvent("ratelimit.report", trace.WithAttributes(holdAttributes(o, "ratelimit.charged")...))
		case o.Event == limiter.HoldTaken:
			span.AddEvent("ratelimit.hold", trace.WithAttributes(holdAttributes(o, "ratelimit.estimate")...))
		}
	}
}

// holdAttributes gives the cost of a limit of tokens under costKey.
func holdAttributes(o *limiter.Outcome, costKey string) []attribute.KeyValue {
	all := []attribute.KeyValue{text("ratelimit.limit", o.Limit.Label)}
	if o.Event != limiter.NoHoldEvent {
		all = append(all, attribute.String("ratelimit.event", o.Event.String()))
	}
	switch {
	case o.Limit.Algorithm != bucket.Concurrent:
		all = append(all, attribute.Int64(costKey, o.Cost))
	case !o.Degraded:
		all = append(all, attribute.Int64("ratelimit.slots_in_use", o.Spent))
	}
	return all
}
