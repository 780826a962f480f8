package integration

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestReloadUnderTraffic(t *testing.T) {
	const base = 1_000_000 // more than the traffic can spend
	daily := func(count int) string { return perKey(fmt.Sprintf("%d/day", count)) }
	path := ruleFile(t, daily(base))
	s := startStack(t, testenv.StartRedis(t), filepath.Dir(path))

	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	stop := func() { cancel(); clients.Wait() }
	defer stop()
	for range 4 {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				// Without the header, a request met no rules or an unanswered check.
				if r := s.get("busy", "/"); r.Status != http.StatusOK || r.Header.Get("X-RateLimit-Limit") == "" {
					t.Errorf("during a reload: status %d, headers %v", r.Status, r.Header)
					return
				}
			}
		})
	}
	change := func(count int) {
		t.Helper()
		testenv.WriteFile(t, path, daily(count))
		testenv.Eventually(t, fmt.Sprintf("a limit of %d", count), func() bool {
			return s.get("probe", "/").Header.Get("X-RateLimit-Limit") == strconv.Itoa(count)
		})
	}

	change(base + 1)
	change(base + 2)

	testenv.WriteFile(t, path, perKey("5/fortnight"))
	s.weir.WaitForLog("api.yaml:5:17")
	s.weir.Signal(syscall.SIGHUP)
	expect(t, s.get("probe", "/"), http.StatusOK, "X-RateLimit-Limit", strconv.Itoa(base+2))

	change(base + 3)
	stop()
	s.expectNoFailedCall()
}

func TestSpentStaysSpentAcrossReload(t *testing.T) {
	path := ruleFile(t, perKey("3/day"))
	s := startStack(t, testenv.StartRedis(t), path)
	if n := s.admitted(5, "key", "/"); n != 3 {
		t.Fatalf("%d of 5 passed, want 3", n)
	}
	testenv.WriteFile(t, path, perKey("10/day"))
	testenv.Eventually(t, "the raised limit", func() bool {
		return s.get("probe", "/").Header.Get("X-RateLimit-Limit") == "10"
	})
	if n := s.admitted(10, "key", "/"); n != 7 {
		t.Errorf("with 3 spent of 10, %d more passed, want 7", n)
	}
}
