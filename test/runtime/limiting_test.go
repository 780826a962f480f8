//go:build runtime && linux

package runtime

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// wantLimiting spends the 100 tokens of a key over gRPC, and sees it refused over gRPC and HTTP, on the shipped ports.
func wantLimiting(t *testing.T, host, key string) {
	t.Helper()
	client := testenv.RateLimitClient(t, host+":8081")
	request := testenv.Request("api", "api_key", key)
	request.HitsAddend = 100
	for _, want := range []rlsv3.RateLimitResponse_Code{rlsv3.RateLimitResponse_OK, rlsv3.RateLimitResponse_OVER_LIMIT} {
		if got := call(t, client, request).GetOverallCode(); got != want {
			t.Errorf("gRPC answered %v, want %v", got, want)
		}
	}
	if got, want := [2]int{spendAll(t, host, key), spendAll(t, host, key+"2")}, [2]int{429, 200}; got != want {
		t.Errorf("the spent key and another got %v, want %v", got, want)
	}
}

func spendAll(t *testing.T, host, key string) (status int) {
	t.Helper()
	body := fmt.Sprintf(`{"domain": "api", "hitsAddend": 100, "descriptors": [{"entries": [{"key": "api_key", "value": %q}]}]}`, key)
	response, err := http.Post("http://"+host+":8080/json", "application/json", strings.NewReader(body))
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// wantBuckets looks for a bucket among Redis's keys, since Weir would also limit without Redis.
func wantBuckets(t *testing.T, keys string) {
	t.Helper()
	if !regexp.MustCompile(`weir:1:\S*[\w-]{22}`).MatchString(keys) {
		t.Errorf("Redis has no bucket among %q", keys)
	}
}
