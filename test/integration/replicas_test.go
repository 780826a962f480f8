package integration

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestReplicasShareOneLimit(t *testing.T) {
	redis, rules := testenv.StartRedis(t), ruleFile(t, perKey("50/day"))
	replicas := []*stack{startStack(t, redis, rules), startStack(t, redis, rules)}
	expect(t, replicas[0].get("key", "/"), http.StatusOK, "X-RateLimit-Remaining", "49")
	expect(t, replicas[1].get("key", "/"), http.StatusOK, "X-RateLimit-Remaining", "48")

	var admitted atomic.Int64
	var clients sync.WaitGroup
	for i := range 8 {
		clients.Go(func() { admitted.Add(int64(replicas[i%2].admitted(25, "key", "/"))) })
	}
	clients.Wait()
	if n := admitted.Load(); n != 48 {
		t.Errorf("two replicas admitted %d of 200, want the 48 that were left", n)
	}

	for _, replica := range replicas {
		replica.expectNoFailedCall()
		client := testenv.RateLimitClient(t, replica.weir.GRPCAddr)
		answer, err := client.ShouldRateLimit(t.Context(), testenv.Request("api", "api_key", "key"))
		if answer.GetOverallCode() != rlsv3.RateLimitResponse_OVER_LIMIT {
			t.Errorf("a direct call got %v, %v; want OVER_LIMIT", answer, err)
		}
	}
}

func TestRedisOutageLetsRequestsPass(t *testing.T) {
	redis := testenv.StartRedis(t)
	s := startStack(t, redis, ruleFile(t, perKey("3/day")))
	expect(t, s.get("key", "/"), http.StatusOK, "X-RateLimit-Remaining", "2")

	redis.Kill()
	expect(t, s.get("key", "/"), http.StatusOK, "X-RateLimit-Policy", "degraded")
	expect(t, testenv.Get(t, s.weir.HTTPURL+"/readyz"), http.StatusOK)
	if s.weir.Metric("rate_limit_storage_errors_total") == 0 {
		t.Error("the outage was not counted")
	}

	redis.Restart()
	testenv.Eventually(t, "Weir to use Redis again", func() bool {
		return s.get("probe", "/").Header.Get("X-RateLimit-Policy") == ""
	})
	if n := s.admitted(5, "new key", "/"); n != 3 {
		t.Errorf("after the outage %d of 5 passed, want 3", n)
	}
	s.expectNoFailedCall()
}
