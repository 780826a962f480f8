package integration

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// slowExport sends the first half of its answer at once, and the second after the gate.
func slowExport(g *gate) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "first half, ")
		if r.Header.Get("x-quick") == "" {
			_ = http.NewResponseController(w).Flush()
			g.pass(r)
		}
		_, _ = io.WriteString(w, "second half")
	})
}

// startExports runs the recipe on two replicas with one Redis. Envoy takes
// them in turn, so many reports reach the one that did not give the ticket.
func startExports(t *testing.T, g *gate) (s *stack, other *testenv.Weir) {
	t.Helper()
	options := testenv.WeirOptions{Args: []string{
		"--rules", "examples/exports/rules", "--redis", testenv.StartRedis(t).URL, "--redis-timeout", longTimeout.String(),
	}}
	weir, other := testenv.StartWeir(t, options), testenv.StartWeir(t, options)
	const endpoints = "cluster_name: weir\n        endpoints:\n          - lb_endpoints:\n"
	second := fmt.Sprintf("              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: %s}}}\n", testenv.Port(other.GRPCAddr))
	s = &stack{t: t, weir: weir, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Config: "examples/exports/envoy.yaml", Replace: map[string]string{endpoints: endpoints + second},
		Weir: weir.GRPCAddr, Upstream: slowExport(g), Timeout: longTimeout,
	})}
	t.Cleanup(s.expectNoFailedCall)
	return s, other
}

func TestRecipeExportsRunThreeAtATime(t *testing.T) {
	t.Parallel()
	g := &gate{}
	s, other := startExports(t, g)
	spellings := []string{"/exports/orders", "/exports/users?all=1", "//Exports/", "/x/../%65xports/a"}
	for wave := range 3 {
		answers := s.wave(g, 9, func(i int) *slowCall { return s.begin("GET", spellings[i%len(spellings)], "", "x-customer", "acme") })
		if len(answers[200]) != 3 || len(answers[429]) != 6 {
			t.Fatalf("wave %d: want 3 to pass and 6 to be refused, got %v", wave, answers)
		}
		// The headers of an export that passes describe the rate, and not the slots.
		expect(t, answers[200][0], 200, "x-ratelimit-limit", "600")
		refusal := answers[429][0]
		expect(t, refusal, 429, "retry-after", "1", "x-ratelimit-limit", "3")
		if !strings.Contains(refusal.Body, "CONCURRENCY_LIMIT_EXCEEDED") || !strings.Contains(refusal.Body, "Three of your exports") {
			t.Errorf("body = %q", refusal.Body)
		}
	}
	for _, replica := range []*testenv.Weir{s.weir, other} {
		if replica.Metric("rate_limit_requests_total") == 0 {
			t.Error("one replica decided nothing")
		}
	}

	if answers := s.wave(g, 55, func(int) *slowCall { return s.begin("GET", "/exports/a", "") }); len(answers[200]) != 50 {
		t.Errorf("%d exports for no customer ran at once, want the 50 of all customers", len(answers[200]))
	}
}

func TestRecipeExportsFreeTheSlotOfAClientThatLeaves(t *testing.T) {
	t.Parallel()
	g := &gate{}
	s, _ := startExports(t, g)
	g.shut()
	export := func() *slowCall {
		call := s.begin("GET", "/exports/orders", "", "x-customer", "acme")
		<-call.started
		return call
	}
	leaver, stayers := export(), []*slowCall{export(), export()}
	expect(t, <-export().ended, 429)
	expect(t, s.get("", "/orders", "x-customer", "acme", "x-quick", "1"), 200)
	expect(t, s.reported(func() testenv.Response { return s.get("", "/exports/orders", "x-customer", "other", "x-quick", "1") }), 200)

	leaver.hangUp()
	s.waitForReports(2)
	stayers = append(stayers, export())
	expect(t, <-export().ended, 429)

	g.open()
	for _, call := range stayers {
		if r := <-call.ended; r.Status != 200 || r.Body != "first half, second half" {
			t.Errorf("got %d %q, want the whole export", r.Status, r.Body)
		}
	}
}

func TestRecipeExportsEndASlowUpload(t *testing.T) {
	t.Parallel()
	s := startRecipe(t, "exports", testenv.EnvoyOptions{
		Replace:  map[string]string{"max_stream_duration: 270s": "max_stream_duration: 3s", "timeout: 240s": "timeout: 0.1s"},
		Upstream: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }),
	})
	endless, writer := io.Pipe()
	defer writer.Close()
	response, err := (&http.Client{Timeout: longTimeout}).Post(s.envoy.URL+"/exports/orders", "text/plain", endless)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	// The route's timeout is far shorter, and would have answered 504.
	if response.StatusCode != http.StatusRequestTimeout {
		t.Errorf("status %d, want 408", response.StatusCode)
	}
	s.waitForReports(1)
}
