package stats

import (
	"context"
	"maps"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const shopRules = `
domain: shop
descriptors:
  - {key: user, rate_limit: {unit: year, requests_per_unit: 10}}
  - {key: trial, shadow_mode: true, rate_limit: {unit: year, requests_per_unit: 2}}
  - {key: free, rate_limit: {unlimited: true}}
  - {key: ip, value: "10.0.0.1:80", rate_limit: {unit: year, requests_per_unit: 10}}
  - {key: host, detailed_metric: true, rate_limit: {unit: year, requests_per_unit: 10}}
  - key: org
    value_to_metric: true
    descriptors:
      - {key: path, value: "/a*", rate_limit: {unit: year, requests_per_unit: 10}}
  - key: file
    value: "img*"
    share_threshold: true
    descriptors:
      - key: a
        descriptors:
          - {key: b, detailed_metric: true, rate_limit: {unit: year, requests_per_unit: 10}}
`

// A rig is Stats behind a real limiter.
type rig struct {
	*Stats
	t       testing.TB
	limiter *limiter.Limiter
}

func newRig(t testing.TB, cfg Config) rig {
	t.Helper()
	cfg.NearLimitRatio = 0.8
	s, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	l, err := limiter.Open(limiter.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	r := rig{s, t, l}
	r.load(shopRules)
	return r
}

func (r rig) load(text string) {
	r.t.Helper()
	options := rules.Options{DefaultAlgorithm: bucket.FixedWindow, Compat: &rules.Compat{}}
	set, err := rules.Parse([]rules.File{{Path: "shop.yaml", Data: []byte(text)}}, options)
	if err != nil {
		r.t.Fatal(err)
	}
	r.limiter.SetRules(set)
	r.ConfigLoaded()
}

// request has one descriptor, of alternating keys and values.
func request(cost uint64, pairs ...string) limiter.Request {
	var d limiter.Descriptor
	for i := 0; i < len(pairs); i += 2 {
		d.Entries = append(d.Entries, rules.Entry{Key: pairs[i], Value: pairs[i+1]})
	}
	return limiter.Request{Domain: "shop", Cost: cost, Descriptors: []limiter.Descriptor{d}}
}

func overridden(req limiter.Request) limiter.Request {
	req.Descriptors[0].Override = &limiter.Override{Count: 100, Period: time.Hour}
	return req
}

func inDomain(domain string, req limiter.Request) limiter.Request {
	req.Domain = domain
	return req
}

func (r rig) send(requests ...limiter.Request) {
	for _, req := range requests {
		d := r.limiter.Check(context.Background(), req)
		r.Observe(&req, &d, 900*time.Microsecond)
	}
}

// counts returns what has been counted, by what follows the prefix in its name.
func (r rig) counts(prefix string) map[string]uint64 {
	counts := map[string]uint64{}
	for _, c := range r.table.counters() {
		if name, ok := strings.CutPrefix(withDots(c.name), prefix); ok && c.total.Load() > 0 {
			counts[name] += c.total.Load()
		}
	}
	return counts
}

func (r rig) wantCounts(prefix string, want map[string]uint64) {
	r.t.Helper()
	if got := r.counts(prefix); !maps.Equal(got, want) {
		r.t.Errorf("under %s\n got %v\nwant %v", prefix, got, want)
	}
}

func (r rig) scrape(also ...prometheus.Gatherer) string {
	server := httptest.NewServer(r.Handler(also...))
	defer server.Close()
	return testenv.Get(r.t, server.URL).Body
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains("\n"+text, "\n"+line+"\n") {
			t.Errorf("no line %q in:\n%s", line, text)
		}
	}
}
