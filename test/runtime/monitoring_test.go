//go:build runtime && linux

package runtime

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// TestMonitoring takes two replicas through good times and bad, until every query of the dashboard has shown something.
func TestMonitoring(t *testing.T) {
	const maxBuckets = 200
	redis := testenv.StartRedis(t, "--repl-diskless-sync-delay", "0")
	standby := testenv.StartRedis(t, "--replicaof", "127.0.0.1", testenv.Port(redis.Addr))
	start := func() (*testenv.Weir, string) {
		rules := filepath.Join(t.TempDir(), "rules.yaml")
		testenv.WriteFile(t, rules, fleetRules)
		return testenv.StartWeir(t, testenv.WeirOptions{Args: []string{
			"--rules", rules, "--redis", redis.URL, "--redis-timeout", "10s", "--max-buckets", strconv.Itoa(maxBuckets),
		}}), rules
	}
	weir, _ := start()
	other, otherRules := start()
	client := testenv.RateLimitClient(t, weir.GRPCAddr)
	startSteadyTraffic(t, weir)
	p := startPrometheus(t, weir, other)
	d := openDashboard(t, p, "5s")
	if got, want := d.choices["domain"], []string{"(unknown)", "api"}; !slices.Equal(got, want) {
		t.Errorf("the choice of domains is %q, want %q", got, want)
	}
	// A rate misses what was counted before the first scrape.
	waitForSeries := func(query string) {
		t.Helper()
		testenv.Eventually(t, query, func() bool { return len(p.since(time.Now(), query)) > 0 })
	}
	waitForSeries("count(count_over_time(rate_limit_rules_info[1m]) >= 3) == 2")

	t.Log("all is well")
	d.waitForRise(d.titled("Requests", "Refused", "Rule versions"))
	d.wantPeak(1, d.titled("Rule versions"))
	d.wantPeak(2, d.titled("Replicas by rules"))
	d.wantPeak(0, d.titled("Open breakers", "Breakers", "Store errors", "Evictions", "Bans", "Rejected rules", "Reports that Redis has missed"))

	t.Log("a client is banned, and requests hold slots")
	for range 5 {
		call(t, client, testenv.Request("api", "rude", "eve"))
	}
	call(t, client, hold(t, client, "fay"))
	waitForSeries("rate_limit_reports_total")
	call(t, client, hold(t, client, "fay"))
	// A replica keeps a tenth of its buckets for reports, so these will not all fit in the outage.
	var reports []*rlsv3.RateLimitRequest
	for i := range maxBuckets / 5 {
		reports = append(reports, hold(t, client, strconv.Itoa(i)))
	}
	d.waitForRise(d.titled("Bans", "Holds", "Reports", "Slots in use"))

	t.Log("one replica gets other rules, and then bad ones")
	testenv.WriteFile(t, otherRules, strings.Replace(fleetRules, "concurrent: 3", "concurrent: 4", 1))
	waitForSeries("count(count by (digest) (rate_limit_rules_digest_info)) == 2")
	testenv.WriteFile(t, otherRules, "domain: [")

	t.Log("Redis's replica hangs, Weir is overloaded, and Redis runs out of memory")
	testenv.Eventually(t, "Redis's replica to be online", func() bool { return strings.Contains(redis.Do("info", "replication"), "state=online") })
	standby.Freeze()
	overload(t, weir)
	redis.Do("config", "set", "maxmemory-policy", "volatile-random")
	redis.Do("config", "set", "maxmemory", "1")
	testenv.Eventually(t, "Redis to evict", func() bool { return !strings.Contains(redis.Do("info", "stats"), "evicted_keys:0") })
	redis.Do("config", "set", "maxmemory", "0")
	waitForSeries("rate_limit_redis_evicted_keys_total > 0")
	d.waitForRise(d.titled("Replication lag"))

	t.Log("Redis dies")
	redis.Kill()
	d.waitForRise(d.titled("Open breakers"))
	for _, report := range reports {
		call(t, client, report)
	}
	for i := range 5 * maxBuckets {
		call(t, client, testenv.Request("api", "greedy", strconv.Itoa(i)))
	}

	d.waitForRise(d.panels)
	d.wantPeak(2, d.titled("Rule versions"))
	d.wantPeak(1, d.titled("Open breakers", "Rejected rules"))
	wantAlerts(t, p, "WeirManyRefusals", "WeirStorageErrors", "WeirEvictions", "WeirDegraded", "WeirReloadFailed", "WeirRulesDiffer", "WeirAnchorsUnusable")
}

// wantAlerts checks that no evaluation of the shipped alerts has failed, and that those named are pending or firing.
func wantAlerts(t *testing.T, p prometheus, active ...string) {
	t.Helper()
	for _, name := range active {
		testenv.Eventually(t, "the alert "+name, func() bool {
			return slices.ContainsFunc(p.alerts(), func(a alert) bool { return a.Name == name && len(a.Alerts) > 0 })
		})
	}
	alerts := p.alerts()
	if want := strings.Count(testenv.ReadFile(t, alertsFile), "- alert:"); len(alerts) != want {
		t.Errorf("Prometheus has loaded %d alerts, want %d", len(alerts), want)
	}
	for _, a := range alerts {
		if a.Health != "ok" {
			t.Errorf("the health of %s is %s: %s", a.Name, a.Health, a.LastError)
		}
		for _, instance := range a.Alerts {
			// A failed template is replaced by its error, and a missing label leaves a gap.
			summary := instance.Annotations["summary"]
			if summary == "" || slices.ContainsFunc([]string{"<error", "  ", " .", `""`}, func(sign string) bool { return strings.Contains(summary, sign) }) {
				t.Errorf("%s has the summary %q", a.Name, summary)
			}
		}
	}
	// Health tells only of the last evaluation.
	wantText(t, testenv.Get(t, p.url+"/metrics").Body,
		`prometheus_rule_evaluation_failures_total{rule_group="`+filepath.Join(testenv.Root(), alertsFile)+`;weir"} 0`+"\n")
}
