package server

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"github.com/weir-ratelimit/weir/internal/observe/throttle"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

const ask = `{"domain":"api","descriptors":[{"entries":[{"key":"user","value":"ann"}]}]}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeRules(t *testing.T, path, rate string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte("domain: api\ndescriptors:\n  - {key: user, rate_limit: "+rate+"}\n"), 0o600))
}

func testConfig(t *testing.T) (Config, *test.Hook) {
	t.Helper()
	log, lines := test.NewNullLogger()
	const anyPort = "127.0.0.1:0"
	cfg := Config{Rules: filepath.Join(t.TempDir(), "api.yaml"), Listen: Addresses{GRPC: anyPort, HTTP: anyPort, Admin: anyPort}, Log: log}
	writeRules(t, cfg.Rules, "1/hour")
	return cfg, lines
}

func start(t *testing.T, cfg Config) Addresses {
	t.Helper()
	s, err := New(cfg)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	t.Cleanup(func() { cancel(); must(t, <-done) })
	return s.Addresses()
}

// fetch gets a page, or posts to it if there is a body, and checks the status.
func fetch(t *testing.T, address, body string, want int) string {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(t.Context(), method, "http://"+address, strings.NewReader(body))
	must(t, err)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	page, err := io.ReadAll(resp.Body)
	must(t, errors.Join(err, resp.Body.Close()))
	if resp.StatusCode != want {
		t.Errorf("%s %s: %d %s, want %d", method, address, resp.StatusCode, page, want)
	}
	return string(page)
}

func awaitMetric(t *testing.T, at Addresses, line string) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !strings.Contains(fetch(t, at.HTTP+"/metrics", "", 200), line+"\n"); {
		if time.Now().After(deadline) {
			t.Fatalf("no metric %s", line)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func logged(t *testing.T, lines *test.Hook) string {
	t.Helper()
	var all strings.Builder
	for _, entry := range lines.AllEntries() {
		line, err := entry.String()
		must(t, err)
		all.WriteString(line)
	}
	return all.String()
}

func TestRoutes(t *testing.T) {
	cfg, lines := testConfig(t)
	at := start(t, cfg)
	fetch(t, at.HTTP+"/healthz", "", 200)
	fetch(t, at.HTTP+"/readyz", "", 200)
	fetch(t, at.HTTP+"/json", "", 405)
	fetch(t, at.HTTP+"/debug/pprof/", "", 404)
	fetch(t, at.Admin+"/debug/pprof/heap", "", 200)
	fetch(t, at.Admin+"/debug/pprof/cmdline", "", 404)
	if log := logged(t, lines); !strings.Contains(log, "per process") {
		t.Errorf("log: %s", log)
	}
}

func TestBadReloadKeepsTheRules(t *testing.T) {
	cfg, lines := testConfig(t)
	at := start(t, cfg)
	fetch(t, at.HTTP+"/json", ask, 200)

	writeRules(t, cfg.Rules, "5/minuet")
	awaitMetric(t, at, "rate_limit_rules_last_reload_successful 0")
	fetch(t, at.HTTP+"/json", ask, 429)
	if log := logged(t, lines); !strings.Contains(log, "api.yaml:3:") {
		t.Errorf("log: %s", log)
	}

	writeRules(t, cfg.Rules, "5/hour")
	awaitMetric(t, at, "rate_limit_rules_last_reload_successful 1")
	fetch(t, at.HTTP+"/json", ask, 200)
}

func TestRedisOutageIsCountedAndShowsNoPassword(t *testing.T) {
	silent, err := listen("127.0.0.1:0") // never answers
	must(t, err)
	t.Cleanup(func() { must(t, silent.Close()) })
	cfg, lines := testConfig(t)
	cfg.Limiter.Redis.URL = "redis://weir:hunter2@" + silent.Addr().String()
	at := start(t, cfg)
	fetch(t, at.HTTP+"/json", ask, 200)
	fetch(t, at.HTTP+"/readyz", "", 200)
	awaitMetric(t, at, "rate_limit_storage_errors_total 1")
	if log := logged(t, lines); strings.Contains(log, "hunter2") || !strings.Contains(log, "could not answer") {
		t.Errorf("log: %s", log)
	}
}

func TestStoreErrorsAreLoggedAtABoundedRate(t *testing.T) {
	log, lines := test.NewNullLogger()
	var now time.Duration
	errorLog := &storeErrorLog{log: log, failures: throttle.New(1, logInterval, func() time.Duration { return now })}
	for ; now <= logInterval; now += logInterval / 100 {
		errorLog.Observe(nil, &limiter.Decision{Err: errors.New("down")}, 0)
		errorLog.Observe(nil, &limiter.Decision{}, 0)
	}
	if len(lines.AllEntries()) != 2 || lines.LastEntry().Data["requests"] != int64(100) {
		t.Errorf("log: %s", logged(t, lines))
	}
}

func TestOnlyAStaleSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	first, err := listen("unix://weir.sock")
	must(t, err)
	if _, err := listen("unix://weir.sock"); err == nil {
		t.Error("took over a live socket")
	}
	first.(*net.UnixListener).SetUnlinkOnClose(false)
	must(t, first.Close())
	second, err := listen("unix://weir.sock")
	must(t, err)
	must(t, second.Close())

	must(t, os.WriteFile("notes", nil, 0o600))
	if _, err := listen("unix://notes"); err == nil {
		t.Error("replaced a regular file")
	}
}

func TestFailedBindNamesTheListener(t *testing.T) {
	cfg, _ := testConfig(t)
	cfg.Listen.Admin = start(t, cfg).Admin
	if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), "admin listener") {
		t.Errorf("error: %v", err)
	}
}
