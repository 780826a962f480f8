package integration

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// startWired runs the shipped Envoy config, with a fragment in place of its rate_limits.
func startWired(t *testing.T, rules, fragment string, upstream http.Handler) *stack {
	t.Helper()
	const start, indent = " rate_limits:\n", "                      "
	_, shipped, _ := strings.Cut(testenv.ReadFile(t, "envoy/envoy.yaml"), start)
	shipped, _, _ = strings.Cut(shipped, "\n                  - name: envoy.filters.http.router")
	fragment = " " + strings.ReplaceAll(strings.TrimSpace(fragment), "\n", "\n"+indent)

	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, shortPeriod.ReplaceAllString(rules, "/year"))}})
	s := &stack{t: t, weir: weir, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Replace: map[string]string{start + shipped: fragment}, Weir: weir.GRPCAddr, Upstream: upstream, Timeout: longTimeout,
	})}
	t.Cleanup(s.expectNoFailedCall)
	return s
}

func TestTheWiringOnThePageOnHolds(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(testenv.ReadFile(t, "docs/holds.md"), -1)
	if len(blocks) < 2 {
		t.Fatal("the page must show rules, and then Envoy's rate_limits")
	}
	g := &gate{}
	s := startWired(t, blocks[0][1], blocks[1][1], slowExport(g))
	for wave := range 2 {
		if answers := s.wave(g, 5, func(int) *slowCall { return s.begin("GET", "/", "", "x-api-key", "k") }); len(answers[200]) != 3 {
			t.Fatalf("wave %d: want 3 to pass, got %v", wave, answers)
		}
	}
	// These reports have no cost, so each of the seven requests keeps its estimate of 1.
	expect(t, s.get("k", "/"), 200, "x-ratelimit-remaining", "99993")
}

func TestUsageThatIsMarkedAsAReportIsNoRefusal(t *testing.T) {
	t.Parallel()
	mark := regexp.MustCompile("`(generic_key: .*weir.ticket.*)`").FindStringSubmatch(testenv.ReadFile(t, "docs/envoy.md"))
	if mark == nil {
		t.Fatal("the page does not show how to mark a report")
	}
	s := startWired(t, perKey("{name: tokens, rate: 100/year, charge: always}"), `
rate_limits:
  - actions: [&key {request_headers: {header_name: x-api-key, descriptor_key: api_key}}]
    hits_addend: {number: 0}
  - actions: [*key, {`+mark[1]+`}]
    hits_addend: {format: "%RESP(x-used)%"}
    apply_on_stream_done: true
`, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("x-used", "70") }))

	// The second report does not fit, and is charged all the same.
	expectRoomFor(t, 2, 200, func(int) testenv.Response { return s.reported(func() testenv.Response { return s.get("k", "/") }) })
	if n := s.weir.Metric("rate_limit_requests_total", "rule", "tokens", "result", "over_limit"); n != 1 {
		t.Errorf("counted %v refusals, want only that of the third request", n)
	}
}
