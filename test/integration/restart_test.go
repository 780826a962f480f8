package integration

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// keepAsking sends requests from several clients until stop, which returns how many passed.
func (s *stack) keepAsking(key string) (stop func() int) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var admitted atomic.Int64
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
				admitted.Add(int64(s.admitted(1, key, "/")))
			}
		})
	}
	stop = func() int {
		cancel()
		clients.Wait()
		return int(admitted.Load())
	}
	s.t.Cleanup(func() { stop() })
	return stop
}

func (s *stack) awaitStat(name string, reached func(int) bool) {
	s.t.Helper()
	testenv.Eventually(s.t, "Envoy's "+name, func() bool { return reached(s.envoy.Stat(name)) })
}

// behindOneEnvoy returns once the shipped Envoy config spreads calls over two replicas.
func behindOneEnvoy(t *testing.T, first, second string) *stack {
	const endpoints = "        cluster_name: weir\n        endpoints:\n          - lb_endpoints:\n"
	s := &stack{t: t, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{Weir: first, Timeout: 2 * longTimeout, Replace: map[string]string{
		"interval: 1s, no_traffic_interval: 1s, timeout: 1s": "interval: 0.05s, no_traffic_interval: 0.05s, timeout: 20s",
		endpoints: endpoints + "              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: " + testenv.Port(second) + "}}}\n",
	}})}
	s.awaitStat("cluster.weir.membership_healthy", func(n int) bool { return n == 2 })
	return s
}

func TestRollingRestartLosesNoCall(t *testing.T) {
	const (
		limit   = 1_000_000
		healthy = "cluster.weir.membership_healthy"
	)
	redis := testenv.StartRedis(t)
	// The first request starts the window, so nothing refills or resets during the test.
	// Strict limits are not leased, so their balance is exact at any moment.
	const window = "/day, algorithm: fixed_window, align: first_request, strict: true}"
	rules := ruleFile(t, perKey(fmt.Sprint("{rate: ", limit, window))+"  - {key: api_key, value: small*, rate_limit: {rate: 40"+window+"}\n")
	addresses := []string{testenv.FreeAddr(t), testenv.FreeAddr(t)}
	start := func(i int) *testenv.Weir {
		return testenv.StartWeir(t, testenv.WeirOptions{Args: []string{
			"--grpc", addresses[i], "--rules", rules, "--redis", redis.URL, "--redis-timeout", longTimeout.String(), "--drain", "1h",
		}})
	}
	replicas := []*testenv.Weir{start(0), start(1)}
	s := behindOneEnvoy(t, addresses[0], addresses[1])

	// One key never runs out, so its balance shows a charge that was lost or repeated.
	stopLarge, stopSmall := s.keepAsking("large"), s.keepAsking("small")
	for i, old := range replicas {
		old.Signal(syscall.SIGTERM)
		s.awaitStat(healthy, func(n int) bool { return n == 1 })
		// Envoy's workers hear of it after the thread that keeps that gauge.
		calls := s.envoy.Stat("cluster.weir.upstream_rq_total")
		s.awaitStat("cluster.weir.upstream_rq_total", func(n int) bool { return n > calls+50 })
		old.Signal(syscall.SIGTERM) // Envoy has noticed, so the rest of the drain is skipped
		if code := old.Wait(); code != 0 {
			t.Errorf("exit code %d", code)
		}
		fresh := start(i)
		s.awaitStat(healthy, func(n int) bool { return n == 2 })
		testenv.Eventually(t, "calls on the new replica", func() bool { return fresh.Metric("rate_limit_check_duration_seconds") >= 50 })
	}
	s.awaitStat("cluster.upstream.ratelimit.over_limit", func(n int) bool { return n > 0 })
	large, small := stopLarge(), stopSmall()

	if small != 40 {
		t.Errorf("admitted %d under a limit of 40", small)
	}
	expect(t, s.get("large", "/"), http.StatusOK, "X-RateLimit-Remaining", fmt.Sprint(limit-large-1))
	if n := s.admitted(50, "small-afterwards", "/"); n != 40 {
		t.Errorf("admitted %d of 50 afterwards, want 40", n)
	}
	s.expectNoFailedCall()
}

func TestDrainingReplicaIsUnreadyAndAnswers(t *testing.T) {
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--drain", "1h"}})
	weir.Signal(syscall.SIGTERM)
	weir.WaitForLog("draining")
	expect(t, testenv.Get(t, weir.HTTPURL+"/readyz"), http.StatusServiceUnavailable)
	expect(t, testenv.Get(t, weir.HTTPURL+"/healthz"), http.StatusOK)
	if _, err := testenv.RateLimitClient(t, weir.GRPCAddr).ShouldRateLimit(t.Context(), testenv.Request("api", "api_key", "k")); err != nil {
		t.Errorf("a call on a new connection: %v", err)
	}
	weir.Signal(syscall.SIGINT)
	if code := weir.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestRecycledConnectionsLoseNoCall(t *testing.T) {
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, perKey("50/day")), "--max-connection-age", "100ms"}})
	s := &stack{t: t, weir: weir, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{Weir: weir.GRPCAddr, Timeout: longTimeout})}
	stop := s.keepAsking("key")
	s.awaitStat("cluster.weir.upstream_cx_total", func(n int) bool { return n >= 10 })
	s.awaitStat("cluster.upstream.ratelimit.over_limit", func(n int) bool { return n > 0 })
	if n := stop(); n != 50 {
		t.Errorf("admitted %d, want 50", n)
	}
	s.expectNoFailedCall()
}
