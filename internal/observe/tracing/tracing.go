// Package tracing adds an OpenTelemetry span for each check to the caller's trace.
//
// A span holds the verdict and names from the rules, and nothing that a client
// sent. With tracing off nothing is wrapped, so a check pays nothing.
package tracing

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/contrib/propagators/b3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

const spanName = "envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"

// A Tracer sends spans to a collector. A nil Tracer is tracing turned off.
type Tracer struct {
	provider *sdk.TracerProvider
	spans    trace.Tracer
	formats  propagation.TextMapPropagator
}

// New returns nil unless cfg is enabled. It does not wait for the collector;
// onError is called for each batch of spans that could not be delivered.
func New(ctx context.Context, cfg Config, onError func(error)) (*Tracer, error) {
	if !cfg.Enabled {
		return nil, nil
	}
	provider, err := newProvider(ctx, cfg, onError)
	if err != nil {
		return nil, err
	}
	return &Tracer{
		provider: provider,
		spans:    provider.Tracer("github.com/weir-ratelimit/weir"),
		// If a request has both B3 and W3C headers, the W3C ones win, being listed last.
		formats: propagation.NewCompositeTextMapPropagator(b3.New(), propagation.TraceContext{}),
	}, nil
}

// Close sends the spans that are still queued, until ctx ends.
func (t *Tracer) Close(ctx context.Context) error {
	if t == nil {
		return nil
	}
	return t.provider.Shutdown(ctx)
}

// Handler passes the trace in a request's headers on to the check that next makes.
func (t *Tracer) Handler(next http.Handler) http.Handler {
	if t == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := t.formats.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// Trace records a span for each check. It is nil for a nil Tracer.
func (t *Tracer) Trace() envoy.Trace {
	if t == nil {
		return nil
	}
	return t.startSpan
}

func (t *Tracer) startSpan(ctx context.Context) (end func(*limiter.Decision)) {
	if md, ok := metadata.FromIncomingContext(ctx); ok {
		ctx = t.formats.Extract(ctx, metadataCarrier{md: md})
	}
	_, span := t.spans.Start(ctx, spanName, trace.WithSpanKind(trace.SpanKindServer))
	return func(d *limiter.Decision) {
		if span.IsRecording() {
			describe(span, d)
		}
		span.End()
	}
}

// text is for names from the rules. They may hold bytes that are not UTF-8, and one such text would spoil a whole batch.
func text(key, value string) attribute.KeyValue { return attribute.String(key, mask.Plain(value)) }

func describe(span trace.Span, d *limiter.Decision) {
	if d.Report {
		span.SetAttributes(attribute.Bool("ratelimit.report", true))
	} else {
		span.SetAttributes(attribute.Bool("ratelimit.allowed", d.Allowed()), attribute.String("ratelimit.reason", d.Reason.String()))
	}
	describeHolds(span, d)
	span.SetAttributes(
		attribute.Bool("ratelimit.degraded", d.Degraded()),
		attribute.Int("ratelimit.descriptors", len(d.Statuses)),
	)
	if d.Domain != nil {
		span.SetAttributes(text("ratelimit.domain", d.Domain.Name))
	}
	if d.Binding != nil {
		span.SetAttributes(text("ratelimit.limit", d.Binding.Limit.Label), attribute.Int64("ratelimit.remaining", d.Binding.Remaining))
	}
	if wait, ok := d.RetryAfter(); ok {
		span.SetAttributes(attribute.Float64("ratelimit.retry_after_seconds", wait.Seconds()))
	}
	// Only a failure of the store marks the span as an error. A refusal does not.
	if d.Err != nil {
		span.SetStatus(codes.Error, "the store could not answer")
	}
}

// A metadataCarrier lets OpenTelemetry read a trace from gRPC metadata. That needs
// only Get: the empty MapCarrier is there to supply the interface's other methods.
type metadataCarrier struct {
	propagation.MapCarrier
	md metadata.MD
}

func (c metadataCarrier) Get(key string) string { return strings.Join(c.md.Get(key), ",") }
