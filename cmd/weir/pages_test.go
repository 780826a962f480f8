package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// shownCommand returns the one line of a page that starts with prefix.
func shownCommand(t *testing.T, page, prefix string) string {
	t.Helper()
	parts := strings.Split(testenv.ReadFile(t, page), "\n"+prefix)
	if len(parts) != 2 {
		t.Fatalf("%s has %d lines that start with %q, want 1", page, len(parts)-1, prefix)
	}
	rest, _, _ := strings.Cut(parts[1], "\n")
	return prefix + rest
}

// serveAsShown runs a page's `weir serve` on free ports, and with the test's own server in place of the one shown.
func serveAsShown(t *testing.T, line, shown, own string) *operator {
	t.Helper()
	if !strings.Contains(line, shown) {
		t.Fatalf("%q does not name %s", line, shown)
	}
	o := &operator{t, []string{"WEIR_GRPC=" + testenv.FreeAddr(t), "WEIR_ADMIN=" + testenv.FreeAddr(t), "WEIR_HTTP=127.0.0.1:0",
		"WEIR_REDIS_TIMEOUT=10s", "OTEL_BSP_SCHEDULE_DELAY=10"}}
	cmd := exec.Command("sh", "-c", "exec env "+strings.Replace(line, shown, own, 1))
	cmd.Dir, cmd.Env = testenv.Root(), testenv.Environ(o.env...)
	testenv.Start(t, cmd).WaitForLog("listening")
	return o
}

const askForExport = "weir ask --domain api 'api_key=sk_free_demo, endpoint=/export'"

func TestPageOnRunning(t *testing.T) {
	redis := testenv.StartRedis(t)
	line := shownCommand(t, "docs/running.md", "weir serve")
	for _, left := range []string{"4 left", "3 left"} { // two replicas, one bucket
		serveAsShown(t, line, "127.0.0.1:6379", redis.Addr).run(askForExport, exitFine, left)
	}
}

func TestPageOnTracing(t *testing.T) {
	var traced atomic.Bool
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/traces" {
			traced.Store(true)
		}
	}))
	t.Cleanup(collector.Close)
	line := shownCommand(t, "docs/observability.md", "OTEL_")
	serveAsShown(t, line, "http://collector:4318", collector.URL).run(askForExport, exitFine)
	testenv.Eventually(t, "a span to reach the collector", traced.Load)
}

func TestPageOnAlerts(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Dir(testenv.Program(t, "promtool")))
	t.Chdir(testenv.Root())
	expectRun(t, nil, shownCommand(t, "docs/observability.md", "promtool "), 0, "SUCCESS")
}

func TestPageOnRecipes(t *testing.T) {
	const page = "examples/README.md"
	t.Chdir(testenv.Root())
	expectRun(t, nil, shownCommand(t, page, "weir test"), exitFine, " 0 failed")
	expectRun(t, nil, shownCommand(t, page, "weir check"), exitFine, "errors: 0, warnings: 0")
	serveAsShown(t, shownCommand(t, page, "weir serve"), "", "").run("weir rules", exitFine, "login")
}
