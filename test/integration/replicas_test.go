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
