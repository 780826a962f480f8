//go:build runtime && linux

package runtime

import (
	"maps"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// outside reaches a listener on all interfaces, and not one on 127.0.0.1, as a published port does.
const outside = "127.0.0.2"

// dailyRules are in the format that both modes read.
const dailyRules = `
domain: api
descriptors:
  - key: api_key
    rate_limit: {unit: day, requests_per_unit: 100}
`

func rulesAt(t *testing.T, destination string) mount {
	t.Helper()
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	writeFiles(t, dir, map[string]string{"api.yaml": dailyRules})
	return bind(dir, destination, "ro")
}

func wantConfinedThenStop(t *testing.T, c *container) {
	t.Helper()
	status := testenv.ReadFile(t, c.proc()+"/status")
	wantText(t, status, "Uid:\t65532\t")
	wantText(t, status, "Gid:\t65532\t")
	wantConfined(t, status, testenv.ReadFile(t, c.proc()+"/mounts"))
	// crun passes the signal on. A first process ignores one that it does not handle.
	c.Signal(syscall.SIGTERM)
	if code := c.Wait(); code != 0 {
		t.Errorf("SIGTERM ended the container with %d", code)
	}
}

func TestImageServes(t *testing.T) {
	weir := weirImage(t)
	c := startContainer(t, weir, containerOptions{mounts: []mount{rulesAt(t, "/etc/weir/rules")}})
	c.WaitForOK("http://" + outside + ":8080/readyz")
	wantLimiting(t, outside, "ann")
	if got := slices.Sorted(maps.Keys(weir.ExposedPorts)); !slices.Equal(got, []string{"8080/tcp", "8081/tcp"}) {
		t.Errorf("the image exposes %q", got)
	}

	wantText(t, c.run("weir", "version"), "weir "+imageVersion+" ")
	wantText(t, c.run("weir", "rules"), "api_key")
	if conn, err := net.Dial("tcp", outside+":6070"); err == nil {
		conn.Close()
		t.Error("the admin listener is open beyond 127.0.0.1")
	}
	wantConfinedThenStop(t, c)
}

func TestImageStandsInForRatelimit(t *testing.T) {
	weir, redis := weirImage(t), testenv.StartRedis(t)
	c := startContainer(t, weir, containerOptions{
		entrypoint: []string{"/bin/ratelimit"},
		mounts:     []mount{rulesAt(t, "/data/ratelimit/config")},
		env: []string{
			"RUNTIME_ROOT=/data", "RUNTIME_SUBDIRECTORY=ratelimit", "USE_STATSD=false",
			"REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + redis.Addr, "WEIR_REDIS_TIMEOUT=10s",
		},
	})
	c.WaitForOK("http://" + outside + ":8080/healthcheck")
	wantLimiting(t, outside, "ann")
	wantBuckets(t, redis.Do("keys", "*"))
	wantConfinedThenStop(t, c)
}

func TestImageWithoutRulesSaysSo(t *testing.T) {
	c := startContainer(t, weirImage(t), containerOptions{})
	if code := c.Wait(); code == 0 {
		t.Error("the container ended with 0")
	}
	wantText(t, c.Logs(), "/etc/weir/rules")
}
