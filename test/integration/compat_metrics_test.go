package integration

import (
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// sendCountedTraffic starts `weir compat` in shadow mode with the further
// variables, and makes three calls against a limit of two, and a faulty one.
func sendCountedTraffic(t *testing.T, env ...string) *testenv.Process {
	t.Helper()
	root, grpc, http := t.TempDir(), testenv.FreeAddr(t), testenv.FreeAddr(t)
	testenv.WriteFile(t, filepath.Join(root, "shop.yaml"),
		"{domain: shop, descriptors: [{key: user, rate_limit: {unit: year, requests_per_unit: 2}}]}")
	cmd := exec.Command(testenv.WeirBinary(t), "compat")
	cmd.Env = testenv.Environ(append(env,
		"RUNTIME_ROOT="+root, "RUNTIME_APPDIRECTORY=.", "RUNTIME_WATCH_ROOT=false", "SHADOW_MODE=true",
		"REDIS_SOCKET_TYPE=tcp", "REDIS_URL="+testenv.StartRedis(t).Addr,
		"HOST=127.0.0.1", "GRPC_HOST=127.0.0.1", "DEBUG_HOST=127.0.0.1",
		"PORT="+testenv.Port(http), "GRPC_PORT="+testenv.Port(grpc), "DEBUG_PORT="+testenv.Port(testenv.FreeAddr(t)))...)
	weir := testenv.Start(t, cmd)
	weir.WaitForOK("http://" + http + "/healthcheck")
	client := testenv.RateLimitClient(t, grpc)
	for _, domain := range []string{"shop", "shop", "shop", ""} {
		if _, err := client.ShouldRateLimit(t.Context(), testenv.Request(domain, "user", "ann")); (err != nil) != (domain == "") {
			t.Fatalf("in domain %q: %v", domain, err)
		}
	}
	return weir
}

func wantMetricLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains("\n"+text, "\n"+line+"\n") {
			t.Errorf("no line %q in:\n%s", line, text)
		}
	}
}

func TestCompatMetricsReachPrometheus(t *testing.T) {
	addr := testenv.FreeAddr(t)
	sendCountedTraffic(t, "USE_STATSD=false", "USE_PROMETHEUS=true", "PROMETHEUS_ADDR="+addr)
	wantMetricLines(t, testenv.Get(t, "http://"+addr+"/metrics").Body,
		`ratelimit_service_rate_limit_total_hits{domain="shop",key1="user"} 3`,
		`ratelimit_service_rate_limit_near_limit{domain="shop",key1="user"} 1`,
		`ratelimit_service_rate_limit_over_limit{domain="shop",key1="user"} 1`,
		`ratelimit_service_should_rate_limit_error{err_type="service_error"} 1`,
		`ratelimit_service_total_requests{grpc_method="ShouldRateLimit"} 4`,
		"ratelimit_service_global_shadow_mode 1",
		"ratelimit_service_config_load_success 1",
		"rate_limit_rules_last_reload_successful 1")
}

func TestCompatMetricsReachStatsdBeforeExit(t *testing.T) {
	statsd, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = statsd.Close() }()
	weir := sendCountedTraffic(t, "STATSD_HOST=127.0.0.1", "STATSD_PORT="+testenv.Port(statsd.Addr().String()),
		"STATS_FLUSH_INTERVAL=1h", "EXTRA_TAGS=env:test")
	weir.Signal(syscall.SIGTERM)
	weir.Wait()

	_ = statsd.SetDeadline(time.Now().Add(10 * time.Second))
	conn, err := statsd.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	text, err := io.ReadAll(conn)
	if err != nil {
		t.Fatal(err)
	}
	wantMetricLines(t, string(text),
		"ratelimit.service.rate_limit.shop.user.total_hits.__env=test:3|c",
		"ratelimit.service.config_load_success.__env=test:1|c")
}
