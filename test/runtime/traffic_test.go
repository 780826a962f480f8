//go:build runtime && linux

package runtime

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// fleetRules have a limit of each sort that the dashboard shows.
const fleetRules = `
domain: api
descriptors:
  - {key: busy, rate_limit: {name: roomy, rate: 1000000/day}}
  - {key: greedy, rate_limit: {name: tight, rate: 1/day}}
  - {key: watched, rate_limit: {name: trial, rate: 1/day, shadow_mode: true}}
  - {key: rude, rate_limit: {name: guarded, rate: 1/day, penalty: {after: 2, within: 1m, ban: 1h, max_ban: 1h}}}
  - {key: slow, rate_limit: {name: at-once, concurrent: 3}}
  - {key: customer, rate_limit: {name: plan, rate: 100000/year, algorithm: fixed_window, align: anchor, warn_at: 1%}}
`

// startSteadyTraffic keeps meeting those of fleetRules that need no answer from the client.
func startSteadyTraffic(t *testing.T, weir *testenv.Weir) {
	t.Helper()
	nearlyWarned := testenv.Request("api", "customer", "acme", "weir.anchor", "2024-03-31")
	nearlyWarned.HitsAddend = 1000
	call(t, testenv.RateLimitClient(t, weir.GRPCAddr), nearlyWarned)
	testenv.StartTraffic(t, weir.GRPCAddr,
		testenv.Request("api", "busy", "ann"),
		testenv.Request("api", "greedy", "bob"),
		testenv.Request("api", "watched", "cy"),
		testenv.Request("api", "customer", "acme", "weir.anchor", "2024-03-31"),
		testenv.Request("api", "customer", "bolt", "weir.anchor", "soon"),
		testenv.Request("api", "unmatched", "dee"),
		testenv.Request("unknown", "busy", "ann"),
	)
}

func call(t *testing.T, client rlsv3.RateLimitServiceClient, request *rlsv3.RateLimitRequest) *rlsv3.RateLimitResponse {
	t.Helper()
	response, err := client.ShouldRateLimit(t.Context(), request)
	must(t, err)
	return response
}

// hold takes a slot, and returns the report that frees it.
func hold(t *testing.T, client rlsv3.RateLimitServiceClient, key string) *rlsv3.RateLimitRequest {
	t.Helper()
	response := call(t, client, testenv.Request("api", "slow", key))
	ticket := response.GetDynamicMetadata().GetFields()["ticket"].GetStringValue()
	if ticket == "" {
		t.Fatalf("no ticket in %v", response)
	}
	return testenv.Request("api", "slow", key, "weir.ticket", ticket)
}

// overload sends crowds of calls with deadlines that are too near, until Weir has shed one.
func overload(t *testing.T, weir *testenv.Weir) {
	t.Helper()
	client := testenv.RateLimitClient(t, weir.GRPCAddr)
	testenv.Eventually(t, "a call to be shed", func() bool {
		var crowd sync.WaitGroup
		for i := range 500 {
			crowd.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i+1)*20*time.Microsecond)
				defer cancel()
				// Many are meant to miss their deadline.
				_, _ = client.ShouldRateLimit(ctx, testenv.Request("api", "busy", strconv.Itoa(i)))
			})
		}
		crowd.Wait()
		return weir.Metric("rate_limit_shed_requests_total") > 0
	})
}
