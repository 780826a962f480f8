package integration

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const (
	alertsFile    = "deploy/prometheus/alerts.yml"
	dashboardFile = "deploy/grafana/dashboards/weir.json"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "promtool"), args...)
	cmd.Dir = testenv.Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

// fieldValues returns the texts under a key, at any depth of a YAML or JSON file.
func fieldValues(t *testing.T, file, key string) (values []string) {
	t.Helper()
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(testenv.ReadFile(t, file)), &root); err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	var walk func(*yaml.Node)
	walk = func(n *yaml.Node) {
		for i, child := range n.Content {
			if n.Kind == yaml.MappingNode && i%2 == 0 && child.Value == key {
				values = append(values, n.Content[i+1].Value)
			}
			walk(child)
		}
	}
	if walk(&root); len(values) == 0 {
		t.Fatalf("%s has no %s", file, key)
	}
	return values
}

func TestAlerts(t *testing.T) {
	const tests = "deploy/prometheus/alerts_test.yml"
	promtool(t, "check", "config", "deploy/prometheus/prometheus.yml")
	promtool(t, "test", "rules", tests)
	fired, runbook := fieldValues(t, tests, "runbook"), testenv.ReadFile(t, "docs/runbook.md")
	for _, alert := range fieldValues(t, alertsFile, "alert") {
		if !slices.Contains(fired, "docs/runbook.md#"+strings.ToLower(alert)) {
			t.Errorf("no test makes %s fire with a link to its runbook entry", alert)
		}
		if !strings.Contains(runbook, "\n## "+alert+"\n") {
			t.Errorf("the runbook has no entry for %s", alert)
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	file := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range fieldValues(t, dashboardFile, "expr") {
		file += "  - {record: query" + strconv.Itoa(i) + ", expr: " + strconv.Quote(strings.ReplaceAll(query, "$__rate_interval", "1m")) + "}\n"
	}
	path := filepath.Join(t.TempDir(), "queries.yml")
	testenv.WriteFile(t, path, file)
	promtool(t, "check", "rules", path)
}

func TestMonitoredMetricsAreExported(t *testing.T) {
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{
		"--redis", testenv.StartRedis(t).URL, "--redis-timeout", longTimeout.String(),
		"--rules", ruleFile(t, perKey(`
      - {rate: 2/day, penalty: {after: 2, within: 1m, ban: 1m, max_ban: 1h}}
      - {concurrent: 3}
      - {rate: 9/year, algorithm: fixed_window, align: anchor, warn_at: 1%}
      - {rate: 1/hour, shadow_mode: true}`)),
	}})
	client := testenv.RateLimitClient(t, weir.GRPCAddr)
	// Some series appear only once there is something to count.
	scrape := func() string {
		for _, key := range []string{"api_key", "unmatched", "weir.ticket"} {
			if _, err := client.ShouldRateLimit(t.Context(), testenv.Request("api", key, "k1")); err != nil {
				t.Fatal(err)
			}
		}
		return testenv.Get(t, weir.HTTPURL+"/metrics").Body
	}

	metric := regexp.MustCompile(`\brate_limit_\w+`)
	label := regexp.MustCompile(`\b(domain|rule|result|shard|hash|cause|level|event|le)\b`)
	for _, query := range slices.Concat(fieldValues(t, dashboardFile, "expr"), fieldValues(t, dashboardFile, "query"), fieldValues(t, alertsFile, "expr")) {
		for _, name := range metric.FindAllString(query, -1) {
			var series string
			testenv.Eventually(t, "a series of "+name, func() bool {
				series = regexp.MustCompile(`(?m)^` + name + `[{ ].*`).FindString(scrape())
				return series != ""
			})
			for _, used := range label.FindAllString(query, -1) {
				if !strings.Contains(series, used+`="`) {
					t.Errorf("%s\nuses the label %s, but Weir exports\n%s", query, used, series)
				}
			}
		}
	}
}
