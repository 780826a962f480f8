package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// projectConfigMap lays out a version of config.yaml, and swaps it in, as the kubelet does.
func projectConfigMap(t *testing.T, folder string, perYear int) {
	t.Helper()
	must := func(err error) {
		if err != nil && !os.IsExist(err) {
			t.Fatal(err)
		}
	}
	version := fmt.Sprint("..version", perYear)
	must(os.MkdirAll(filepath.Join(folder, version), 0o755))
	testenv.WriteFile(t, filepath.Join(folder, version, "config.yaml"), fmt.Sprintf(
		"domain: api\ndescriptors:\n  - {key: PATH, value: /shop, rate_limit: {unit: year, requests_per_unit: %d}}\n", perYear))
	must(os.Symlink(version, filepath.Join(folder, "..data_tmp")))
	must(os.Rename(filepath.Join(folder, "..data_tmp"), filepath.Join(folder, "..data")))
	must(os.Symlink("..data/config.yaml", filepath.Join(folder, "config.yaml")))
}

func TestStartedAsIstiosSampleDoes(t *testing.T) {
	t.Parallel()
	redis, root := testenv.StartRedis(t), t.TempDir()
	folder := filepath.Join(root, "ratelimit", "config")
	projectConfigMap(t, folder, 2)
	service := testenv.StartRatelimit(t, "LOG_LEVEL=debug", "REDIS_SOCKET_TYPE=tcp", "REDIS_URL="+redis.Addr, "USE_STATSD=false",
		"RUNTIME_ROOT="+root, "RUNTIME_SUBDIRECTORY=ratelimit", "RUNTIME_WATCH_ROOT=false", "RUNTIME_IGNOREDOTFILES=true",
		"HOST=::", "GRPC_HOST=::", "WEIR_REDIS_TIMEOUT="+longTimeout.String())
	s := &stack{t: t, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{Weir: service.GRPCAddr, Timeout: 2 * longTimeout, Replace: map[string]string{
		"request_headers: {header_name: x-api-key, descriptor_key: api_key}":  `request_headers: {header_name: ":path", descriptor_key: PATH}`,
		`- request_headers: {header_name: ":path", descriptor_key: endpoint}`: "",
	}})}

	if n := s.admitted(3, "", "/shop"); n != 2 {
		t.Errorf("%d of 3 requests passed, want 2", n)
	}
	refusal := s.get("", "/shop")
	if expect(t, refusal, http.StatusTooManyRequests, "retry-after", "", "x-ratelimit-limit", ""); refusal.Body != "" {
		t.Errorf("the refusal has the body %q", refusal.Body)
	}

	projectConfigMap(t, folder, 5)
	testenv.Eventually(t, "the new ConfigMap", func() bool {
		return testenv.Get(t, service.DebugURL+"/rlconfig").Body == "api.PATH_/shop: unit=YEAR requests_per_unit=5, shadow_mode: false, quota_mode: false\n"
	})
	if n := s.admitted(3, "", "/shop"); n != 1 {
		t.Errorf("%d requests passed, want 1: the two refused ones count too", n)
	}
	s.expectNoFailedCall()
	if service.Signal(syscall.SIGTERM); service.Wait() != 0 {
		t.Error("SIGTERM did not end it cleanly")
	}
}

func TestAForcedStartWaitsForItsRulesAndNotForRedis(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	service := testenv.StartRatelimit(t, "RUNTIME_ROOT="+root, "FORCE_START_WITHOUT_INITIAL_CONFIG=true", "REDIS_URL="+root+"/none.sock",
		"REDIS_POOL_SIZE=4", "LOG_FORMAT=json", "RESPONSE_DYNAMIC_METADATA=true")
	client := testenv.RateLimitClient(t, service.GRPCAddr)
	if _, err := client.ShouldRateLimit(t.Context(), testenv.Request("api", "PATH", "/shop")); status.Code(err) != codes.Unknown {
		t.Errorf("without rules: got %v, want UNKNOWN", err)
	}
	projectConfigMap(t, filepath.Join(root, "config"), 2)
	testenv.Eventually(t, "an answer with metadata", func() bool {
		answer, _ := client.ShouldRateLimit(t.Context(), testenv.Request("api", "PATH", "/shop"))
		return fmt.Sprint(answer.GetDynamicMetadata().AsMap()) == "map[descriptors:[map[entries:[PATH=/shop]]] domain:api]"
	})
	expect(t, testenv.Get(t, service.HTTPURL+"/healthcheck"), http.StatusOK)
	if logs := service.Logs(); strings.Count(logs, "REDIS_POOL_SIZE") != 1 || !strings.Contains(logs, `"@message"`) {
		t.Errorf("want REDIS_POOL_SIZE once, in JSON with @message:\n%s", logs)
	}
}
