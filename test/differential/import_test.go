package differential

import (
	"os/exec"
	"path/filepath"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const quota = 20

const quotaRules = `domain: my_api
descriptors:
  - key: api_key
    rate_limit: {unit: month, requests_per_unit: 20}
    descriptors: [{key: end_point, rate_limit: {unit: day, requests_per_unit: 20}}]
  - {key: plan, value: free_tier, descriptors: [{key: user_id, rate_limit: {unit: hour, requests_per_unit: 20}}]}
  - {key: file, value: img_*, share_threshold: true, rate_limit: {unit: week, requests_per_unit: 20}}
  - {key: host, value: eu_*, rate_limit: {unit: year, requests_per_unit: 20}}
`

func TestImportLeavesExactlyTheRest(t *testing.T) {
	peer, weir := peerBinary(t), testenv.WeirBinary(t)
	clients := [][]string{
		{"api_key", "sk_live_1"}, {"api_key", "sk_live_1", "end_point", "/a_b"}, {"api_key", "2001:db8::1"},
		{"plan", "free_tier", "user_id", "_7_"}, {"file", "img_1"}, {"host", "eu_west_1"},
	}
	for _, setting := range []string{"CACHE_KEY_PREFIX=", "CACHE_KEY_PREFIX=prod_", "USE_CALENDAR_MONTH_RATE_LIMIT=true"} {
		t.Run(setting, func(t *testing.T) {
			leaveTimeInTheHour()
			root, rules := runtimeFolders(t)
			testenv.WriteFile(t, filepath.Join(rules, "api.yaml"), quotaRules)
			env, oldRedis, newRedis := append(variables(root), setting), testenv.StartRedis(t), testenv.StartRedis(t)
			old, swapped := start(t, peer, oldRedis, env), start(t, weir, newRedis, env)
			runImport := func() {
				cmd := exec.Command(weir, "import", "--compat", "--from", oldRedis.URL, "--redis", newRedis.URL, "--rules", rules)
				cmd.Env = env
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%v:\n%s", err, output)
				}
			}

			for i, entries := range clients {
				passed(t, old, entries, 1+i)
			}
			runImport()
			for _, entries := range clients { // both answer during a rolling swap
				passed(t, old, entries, 3)
				passed(t, swapped, entries, 2)
			}
			runImport()
			runImport()
			for i, entries := range clients {
				if got, want := passed(t, swapped, entries, quota), quota-(1+i)-3-2; got != want {
					t.Errorf("%q has %d left, want %d", entries, got, want)
				}
			}
		})
	}
}

// passed makes so many calls, and returns how many were allowed.
func passed(t *testing.T, service rlsv3.RateLimitServiceClient, entries []string, calls int) (allowed int) {
	t.Helper()
	for range calls {
		answer, err := service.ShouldRateLimit(t.Context(), testenv.Request("my_api", entries...), grpc.WaitForReady(true))
		if err != nil {
			t.Fatal(err)
		}
		if answer.GetOverallCode() == rlsv3.RateLimitResponse_OK {
			allowed++
		}
	}
	return allowed
}
