package integration

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlptrace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const (
	tracedKey = "sk_traced_client"
	parentID  = "00f067aa0ba902b7"
)

// A collector takes OTLP over gRPC and HTTP, on loopback.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	t                 *testing.T
	grpcAddr, httpURL string

	mu      sync.Mutex
	batches []*otlptrace.ResourceSpans
}

func startCollector(t *testing.T) *collector {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := &collector{t: t, grpcAddr: listener.Addr().String()}
	overGRPC, overHTTP := grpc.NewServer(), httptest.NewServer(c)
	otlp.RegisterTraceServiceServer(overGRPC, c)
	go func() { _ = overGRPC.Serve(listener) }()
	t.Cleanup(overGRPC.Stop)
	t.Cleanup(overHTTP.Close)
	c.httpURL = overHTTP.URL
	return c
}

func (c *collector) Export(_ context.Context, req *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batches = append(c.batches, req.GetResourceSpans()...)
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var req otlp.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &req) != nil {
		c.t.Errorf("the collector got something other than spans at %s: %v", r.URL.Path, err)
	}
	_, _ = c.Export(r.Context(), &req)
}

// spans returns what a service has sent of one trace.
func (c *collector) spans(service, trace string) (found []*otlptrace.Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, batch := range c.batches {
		from := false
		for _, a := range batch.GetResource().GetAttributes() {
			from = from || a.GetKey() == "service.name" && a.GetValue().GetStringValue() == service
		}
		for _, scope := range batch.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if from && hex.EncodeToString(span.GetTraceId()) == trace {
					found = append(found, span)
				}
			}
		}
	}
	return found
}

func traceID(n int) string { return fmt.Sprintf("%032x", n) }

func traceparent(n int, flags string) string {
	return "00-" + traceID(n) + "-" + parentID + "-" + flags
}

func attributesOf(span *otlptrace.Span) map[string]string {
	all := map[string]string{}
	for _, a := range span.GetAttributes() {
		value := a.GetValue().ProtoReflect()
		all[a.GetKey()] = value.Get(value.WhichOneof(value.Descriptor().Oneofs().Get(0))).String()
	}
	return all
}

// The page's settings make Envoy trace, and Weir's span hangs under Envoy's call to it.
func TestTraceContinuesEnvoys(t *testing.T) {
	c := startCollector(t)
	weir := testenv.StartWeir(t, testenv.WeirOptions{
		Args: []string{"--rules", ruleFile(t, perKey("{name: trial, rate: 1/day}"))},
		Env:  []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.httpURL, "OTEL_BSP_SCHEDULE_DELAY=10"},
	})
	_, settings, _ := strings.Cut(testenv.ReadFile(t, "docs/observability.md"), "```yaml\ntracing:\n")
	settings, _, _ = strings.Cut(settings, "```")
	host, port, _ := net.SplitHostPort(c.grpcAddr)
	envoy := testenv.StartEnvoy(t, testenv.EnvoyOptions{Weir: weir.GRPCAddr, Timeout: longTimeout, Replace: map[string]string{
		"stat_prefix: public": strings.ReplaceAll("stat_prefix: public\ntracing:\n"+settings, "\n", "\n"+strings.Repeat(" ", 16)),
		"static_resources:":   "layered_runtime: {layers: [{name: test, static_layer: {tracing.opentelemetry.min_flush_spans: 1}}]}\nstatic_resources:",
		"  clusters:\n": `  clusters:
    - name: collector
      http2_protocol_options: {}
      load_assignment:
        cluster_name: collector
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: ` + host + `, port_value: ` + port + `}}}}]}]
`,
	}})

	for i, want := range []struct {
		status          int
		allowed, reason string
	}{{200, "true", "within_limit"}, {429, "false", "over_limit"}} {
		trace := traceID(i + 1)
		expect(t, testenv.Get(t, envoy.URL+"/private-path", "x-api-key", tracedKey, "traceparent", traceparent(i+1, "01")), want.status)
		var span *otlptrace.Span
		testenv.Eventually(t, "a span from Weir under one from Envoy", func() bool {
			for _, span = range c.spans("weir", trace) {
				for _, parent := range c.spans("envoy", trace) {
					if bytes.Equal(span.GetParentSpanId(), parent.GetSpanId()) {
						return true
					}
				}
			}
			return false
		})
		got := attributesOf(span)
		for key, value := range map[string]string{"allowed": want.allowed, "reason": want.reason, "domain": "api", "limit": "trial", "remaining": "0"} {
			if got["ratelimit."+key] != value {
				t.Errorf("ratelimit.%s = %q, want %q", key, got["ratelimit."+key], value)
			}
		}
		for _, sent := range []string{tracedKey, "private-path", "127.0.0.1"} {
			if strings.Contains(span.String(), sent) {
				t.Errorf("the span holds the client's %q: %v", sent, span)
			}
		}
	}
}

func TestTraceFormatsAndFlushAtExit(t *testing.T) {
	c := startCollector(t)
	weir := testenv.StartWeir(t, testenv.WeirOptions{Env: []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + c.grpcAddr, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
		"OTEL_SERVICE_NAME=limits", "OTEL_BSP_SCHEDULE_DELAY=3600000",
	}})
	client := testenv.RateLimitClient(t, weir.GRPCAddr)
	cases := []struct {
		headers []string
		spans   int
	}{
		{[]string{"traceparent", traceparent(1, "01")}, 2},
		{[]string{"b3", traceID(2) + "-" + parentID + "-1"}, 2},
		{[]string{"x-b3-traceid", traceID(3), "x-b3-spanid", parentID, "x-b3-sampled", "1"}, 2},
		{[]string{"traceparent", traceparent(4, "00")}, 0}, // the caller does not sample it
		{[]string{"traceparent", "00-" + traceID(5) + "-nonsense"}, 0},
	}
	for _, sent := range cases {
		ctx := metadata.AppendToOutgoingContext(t.Context(), sent.headers...)
		if _, err := client.ShouldRateLimit(ctx, testenv.Request("api", "api_key", tracedKey)); err != nil {
			t.Fatal(err)
		}
		req, _ := http.NewRequest(http.MethodPost, weir.HTTPURL+"/json", strings.NewReader(`{"domain": "api"}`))
		for i := 0; i < len(sent.headers); i += 2 {
			req.Header.Set(sent.headers[i], sent.headers[i+1])
		}
		response, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	weir.Signal(syscall.SIGINT)
	weir.Wait()
	for i, sent := range cases {
		spans := c.spans("limits", traceID(i+1))
		if len(spans) != sent.spans {
			t.Errorf("%v: %d spans from gRPC and /json, want %d", sent.headers, len(spans), sent.spans)
		}
		for _, span := range spans {
			if got := hex.EncodeToString(span.GetParentSpanId()); got != parentID {
				t.Errorf("%v: the parent is %s", sent.headers, got)
			}
		}
	}
}

func TestTraceCollectorFailureCostsNoCheck(t *testing.T) {
	broken := httptest.NewServer(http.NotFoundHandler())
	defer broken.Close()
	weir := testenv.StartWeir(t, testenv.WeirOptions{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + broken.URL, "OTEL_BSP_SCHEDULE_DELAY=10"}})
	client := testenv.RateLimitClient(t, weir.GRPCAddr)
	for range 2 {
		if _, err := client.ShouldRateLimit(t.Context(), testenv.Request("api", "api_key", tracedKey)); err != nil {
			t.Fatal(err)
		}
		weir.WaitForLog("spans did not reach the collector")
	}
}
