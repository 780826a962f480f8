package grpclimit_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/grpclimit"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

func start(t *testing.T, text string, service healthpb.HealthServer) (*limiter.Limiter, healthpb.HealthClient) {
	t.Helper()
	return startWith(t, text, service, grpclimit.Options{Domain: "t"})
}

func startWith(t *testing.T, text string, service healthpb.HealthServer, opts grpclimit.Options) (*limiter.Limiter, healthpb.HealthClient) {
	t.Helper()
	set, err := rules.Parse([]rules.File{{Path: "t.yaml", Data: []byte("domain: t\n" + text)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	l := limiter.New(memory.New(memory.Options{Now: storetest.NewClock().Now}))
	l.SetRules(set)
	limit, err := grpclimit.New(l, opts)
	if err != nil {
		t.Fatal(err)
	}
	client, stop := serve(limit, service)
	t.Cleanup(stop)
	return l, client
}

func TestARefusalSaysHowLongToWait(t *testing.T) {
	_, client := start(t, "descriptors: [{key: remote_address, value: 127.0.0.1, rate_limit: {rate: 1/minute, message: Slow down.}}]", health.NewServer())
	var headers metadata.MD
	if _, err := client.Check(t.Context(), &healthpb.HealthCheckRequest{}, grpc.Header(&headers)); err != nil || strings.Join(headers["x-ratelimit-limit"], ",") != "1" {
		t.Fatalf("the first call gave %v, with %v", err, headers)
	}
	_, err := client.Check(t.Context(), &healthpb.HealthCheckRequest{}, grpc.Header(&headers))
	refusal := status.Convert(err)
	if refusal.Code() != codes.ResourceExhausted || refusal.Message() != "Slow down." || strings.Join(headers["retry-after"], ",") != "60" {
		t.Fatalf("the second call gave %v, with %v", err, headers)
	}
	if wait := refusal.Details()[0].(*errdetails.RetryInfo).GetRetryDelay().AsDuration(); wait != time.Minute {
		t.Errorf("the wait is %v, want 1m", wait)
	}
}

func TestTheSettingsForPlansAreHonoured(t *testing.T) {
	const text = `headers: github
body: none
keys: {plan: {in_bucket: false}}
descriptors: [{key: plan, descriptors: [{key: customer, rate_limit: [
  {name: month, rate: 4/month, algorithm: fixed_window, align: anchor, warn_at: 50%},
  {name: pace, rate: 2/hour, advertise: false, message: Slow down.}]}]}]`
	_, client := startWith(t, text, health.NewServer(), grpclimit.Options{Domain: "t", Descriptors: func(ctx context.Context, _ grpclimit.Call) []limiter.Descriptor {
		plan := metadata.ValueFromIncomingContext(ctx, "plan")[0]
		return []limiter.Descriptor{{Entries: []rules.Entry{{Key: "plan", Value: plan}, {Key: "customer", Value: "a"}, {Key: rules.AnchorKey, Value: "2024-06-15"}}}}
	}})
	// The clock shows 2 January 2040. The month renews on the 15th, and the pace in an hour.
	for _, step := range []struct{ plan, headers, refusal string }{
		{"free", "[month] [1] [2210198400] []", ""},
		{"pro", "[month] [2] [2210198400] [month]", ""},
		{"pro", "[pace] [2] [2209078800] []", "Slow down."},
	} {
		var h metadata.MD
		_, err := client.Check(metadata.AppendToOutgoingContext(t.Context(), "plan", step.plan), &healthpb.HealthCheckRequest{}, grpc.Header(&h))
		got := fmt.Sprint(h["x-ratelimit-resource"], h["x-ratelimit-used"], h["x-ratelimit-reset"], h["x-ratelimit-warning"])
		if got != step.headers || status.Convert(err).Message() != step.refusal {
			t.Errorf("the call gave %v with %s, want %+v", err, got, step)
		}
	}
}

func TestABlacklistedClientIsDenied(t *testing.T) {
	_, client := start(t, "blacklist: {remote_address: [127.0.0.0/8]}", health.NewServer())
	if _, err := client.Check(t.Context(), &healthpb.HealthCheckRequest{}); status.Code(err) != codes.PermissionDenied {
		t.Errorf("the call gave %v", err)
	}
}

// A settling service reports that each call has used 7.
type settling struct {
	healthpb.UnimplementedHealthServer
}

func (settling) Check(ctx context.Context, _ *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	limiter.HoldFrom(ctx).Settle(7)
	return &healthpb.HealthCheckResponse{}, nil
}

func (settling) Watch(_ *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	limiter.HoldFrom(stream.Context()).Settle(7)
	return status.Error(codes.Aborted, "over")
}

func TestAHoldEndsWithItsCall(t *testing.T) {
	l, client := start(t, "descriptors: [{key: remote_address, rate_limit: [{concurrent: 1}, {rate: 100/day, charge: settled}]}]", settling{})
	for range 2 {
		if _, err := client.Check(t.Context(), &healthpb.HealthCheckRequest{}); err != nil {
			t.Fatal(err)
		}
		// This handler reports nothing, so its estimate of 1 stands.
		if _, err := client.List(t.Context(), &healthpb.HealthListRequest{}); status.Code(err) != codes.Unimplemented {
			t.Fatal(err)
		}
		stream, _ := client.Watch(t.Context(), &healthpb.HealthCheckRequest{})
		if _, err := stream.Recv(); status.Code(err) != codes.Aborted {
			t.Fatal(err)
		}
	}
	d := l.Inspect(t.Context(), limiter.Request{Domain: "t", Descriptors: []limiter.Descriptor{{Entries: []rules.Entry{{Key: "remote_address", Value: "127.0.0.1"}}}}})
	if slots, spent := d.Outcomes[0].Spent, d.Outcomes[1].Spent; slots != 0 || spent != 30 {
		t.Errorf("%d slots are in use and %d is spent, want 0 and 30", slots, spent)
	}
}

func TestOptionsThatWouldLimitNothingAreRefused(t *testing.T) {
	l, _ := start(t, "", health.NewServer())
	if _, err := grpclimit.New(l, grpclimit.Options{Domain: "other"}); err == nil || !strings.Contains(err.Error(), `no domain "other"`) {
		t.Errorf("the error is %v", err)
	}
}
