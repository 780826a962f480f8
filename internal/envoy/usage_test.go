package envoy

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/proto"

	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

func limiterOnPlans(t *testing.T) *limiter.Limiter {
	t.Helper()
	set, err := rules.Parse([]rules.File{{Path: "t.yaml", Data: []byte(`domain: t
descriptors:
  - key: k
    rate_limit:
      - {name: month, rate: 2/month, algorithm: fixed_window, warn_at: 100%}
      - {name: slots, concurrent: 5}
      - {name: trial, rate: 1/day, shadow_mode: true}`)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	l := limiter.New(memory.New(memory.Options{Now: storetest.NewClock().Now}))
	l.SetRules(set)
	return l
}

func checkPlan(t *testing.T, l *limiter.Limiter) *limiter.Decision {
	d := l.Check(t.Context(), limiter.Request{Domain: "t", Descriptors: []limiter.Descriptor{{Entries: []rules.Entry{{Key: "k", Value: "a"}}}}})
	return &d
}

type usageUnknown struct{}

func (usageUnknown) Usage(context.Context, limiter.Request) ([]limiter.Usage, error) {
	return nil, errors.New("10.0.0.7:6379 refuses connections")
}

func TestUsage(t *testing.T) {
	l := limiterOnPlans(t)
	checkPlan(t, l)
	const ask = `{"domain":"t","descriptors":[{"entries":[{"key":"k","value":"a"}]}]}`
	const answer = `{"limits":[{"name":"month","limit":2,"used":1,"remaining":1,"reset_at":"2040-02-01T00:00:00Z","window_seconds":2592000},` +
		`{"name":"slots","limit":5,"used":1,"remaining":4,"reset_at":null,"window_seconds":null}]}` + "\n"
	for _, c := range []struct {
		reader UsageReader
		body   string
		status int
		want   string
	}{
		{l, ask, http.StatusOK, answer},
		{l, ask, http.StatusOK, answer},
		{l, `{"domain":"other"}`, http.StatusOK, `{"limits":[]}`},
		{l, `{"customer":"a"}`, http.StatusBadRequest, "the body must be a RateLimitRequest"},
		{l, strings.Repeat(" ", maxRequestBytes+1), http.StatusRequestEntityTooLarge, "the body must be"},
		{usageUnknown{}, ask, http.StatusServiceUnavailable, "the usage is unknown, because the store does not answer\n"},
	} {
		w := httptest.NewRecorder()
		UsageHandler(c.reader).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/usage", strings.NewReader(c.body)))
		if w.Code != c.status || !strings.HasPrefix(w.Body.String(), c.want) {
			t.Errorf("%.80s: got %d %s, want %d %s", c.body, w.Code, w.Body, c.status, c.want)
		}
	}
}

func TestMetadataOfWarningsShadowsAndRefusals(t *testing.T) {
	l := limiterOnPlans(t)
	for i, want := range []map[string]string{
		{"warning": "", "shadow": "", "limit_value": ""},
		{"warning": "month", "shadow": "trial", "limit_value": ""},
		{"warning": "", "limit_value": "2", "retry_after": "2592000", "reset": "2211667200"},
	} {
		var got rls.RateLimitResponse
		if err := proto.Unmarshal(appendResponse(nil, checkPlan(t, l)), &got); err != nil {
			t.Fatal(err)
		}
		for name, value := range want {
			if field := got.GetDynamicMetadata().GetFields()[name].GetStringValue(); field != value {
				t.Errorf("request %d: %s is %q, want %q", i+1, name, field, value)
			}
		}
	}
}
