//go:build runtime && linux

package runtime

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// commented returns what the first group of a pattern matches in a comment of the compose file.
func commented(t *testing.T, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)#.*` + pattern).FindStringSubmatch(testenv.ReadFile(t, "docker-compose.yml"))
	if match == nil {
		t.Fatalf("no comment in docker-compose.yml matches %s", pattern)
	}
	return match[1]
}

// TestCompose does what the file's comments say. It leaves out Grafana, which neither Debian nor conda-forge has.
func TestCompose(t *testing.T) {
	e := newEngine(t, commented(t, `--profile (\w+)`))
	for name := range e.Services {
		if name != "grafana" {
			e.up(name)
		}
	}
	weir := e.up("weir")
	weir.WaitForOK(e.published("weir", 8080) + "/readyz")

	testenv.Program(t, "curl")
	curl := commented(t, `(curl .*)$`)
	wantText(t, curl, e.published("envoy", 10000))
	send := func(key string) string {
		// The flag keeps a proxy that the environment names out of it.
		answer, _ := exec.Command("sh", "-c", strings.Replace(curl, "sk_free_demo", key, 1)+" --noproxy '*'").Output() // fails until Envoy listens
		return strings.ToLower(string(answer))
	}
	// Envoy lets requests pass until it has found Weir, which alone knows this key to be revoked.
	e.up("envoy").WaitUntil(func() bool { return strings.HasPrefix(send("sk_revoked_demo"), "http/1.1 403") })
	var answer string
	testenv.Eventually(t, "an answer of the upstream's that Weir has counted", func() bool {
		answer = send("sk_free_demo")
		return strings.Contains(answer, testenv.UpstreamBody) && strings.Contains(answer, "x-ratelimit-limit: 5")
	})
	testenv.Eventually(t, "a refusal", func() bool { return strings.HasPrefix(send("sk_free_demo"), "http/1.1 429") })
	wantBuckets(t, e.up("redis").run("redis-cli", "keys", "*"))

	console := commented(t, `The console is at (http://[\d.:]+\d)`)
	if want := e.published("console", 6070); console != want {
		t.Errorf("the console is said to be at %s, and is at %s", console, want)
	}
	e.up("console").WaitForOK(console + "/")
	wantText(t, testenv.Get(t, console+"/").Body, "<title>Weir")
	wantText(t, testenv.Get(t, console+"/api/v1/store").Body, "redis:6379")
	wantText(t, weir.run(strings.Fields(commented(t, `docker compose exec weir (.*)$`))...), "redis:6379")

	// Grafana would ask at the address of its data source.
	wantText(t, testenv.ReadFile(t, "deploy/grafana/provisioning/datasources/prometheus.yml"), "url: http://prometheus:9090\n")
	p := prometheus{t, e.published("prometheus", 9090)}
	e.up("prometheus").WaitForOK(p.url + "/-/ready")
	d := openDashboard(t, p, "20s")
	d.waitForRise(d.titled("Active keys", "Redis memory", "Utilization"))
	testenv.Eventually(t, "Prometheus to have the refusal", func() bool {
		return len(p.since(time.Now(), `rate_limit_requests_total{rule="export", result="over_limit"}`)) > 0
	})
	testenv.Eventually(t, "an evaluation of the alerts", func() bool {
		alerts := p.alerts()
		return len(alerts) > 0 && alerts[len(alerts)-1].Health == "ok"
	})
}
