// Package integration tests the built binary behind real Envoy, on real Redis.
package integration

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// A check that times out admits its request, so on a busy machine the usual
// timeouts would spoil every count.
const longTimeout = 20 * time.Second

// A stack is one replica behind its own Envoy, which runs the shipped config.
type stack struct {
	t     *testing.T
	weir  *testenv.Weir
	envoy *testenv.Envoy
}

func startStack(t *testing.T, redis *testenv.Redis, rules string) *stack {
	t.Helper()
	weir := testenv.StartWeir(t, testenv.WeirOptions{
		Args: []string{"--rules", rules, "--redis", redis.URL, "--redis-timeout", longTimeout.String()},
	})
	envoy := testenv.StartEnvoy(t, testenv.EnvoyOptions{Weir: weir.GRPCAddr, Timeout: 2 * longTimeout})
	return &stack{t: t, weir: weir, envoy: envoy}
}

// get sends a request through Envoy, without a key if key is empty.
func (s *stack) get(key, path string, headers ...string) testenv.Response {
	s.t.Helper()
	if key != "" {
		headers = append(headers, "x-api-key", key)
	}
	return testenv.Get(s.t, s.envoy.URL+path, headers...)
}

// admitted sends n requests and returns how many passed. The rest must get 429.
func (s *stack) admitted(n int, key, path string) int {
	s.t.Helper()
	passed := 0
	for range n {
		switch status := s.get(key, path).Status; status {
		case http.StatusOK:
			passed++
		case http.StatusTooManyRequests:
		default:
			s.t.Errorf("GET %s: status %d, want 200 or 429", path, status)
		}
	}
	return passed
}

// expectNoFailedCall looks at Envoy's counters, since its clients cannot tell
// a failed check from one that passed.
func (s *stack) expectNoFailedCall() {
	s.t.Helper()
	if s.envoy.Stat("cluster.upstream.ratelimit.ok") == 0 {
		s.t.Error("Envoy counted no successful call to Weir")
	}
	if n := s.envoy.Stat("cluster.upstream.ratelimit.error"); n != 0 {
		s.t.Errorf("Envoy counted %d failed calls to Weir", n)
	}
}

// expect checks a response's status and headers, given as name, value, name,
// value. An empty value means that the header is absent.
func expect(t *testing.T, r testenv.Response, status int, headers ...string) {
	t.Helper()
	if r.Status != status {
		t.Errorf("status = %d, want %d (body %q)", r.Status, status, r.Body)
	}
	for i := 0; i < len(headers); i += 2 {
		if got := strings.Join(r.Header.Values(headers[i]), ", "); got != headers[i+1] {
			t.Errorf("%s = %q, want %q", headers[i], got, headers[i+1])
		}
	}
}

// ruleFile writes rules into a new folder, and returns the file's path.
func ruleFile(t *testing.T, rules string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "api.yaml")
	testenv.WriteFile(t, path, rules)
	return path
}

// perKey is a rule file that gives each key one limit.
func perKey(rate string) string {
	return "domain: api\nmatching: hierarchical\ndescriptors:\n  - key: api_key\n    rate_limit: " + rate + "\n"
}
