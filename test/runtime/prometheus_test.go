//go:build runtime && linux

package runtime

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const alertsFile = "deploy/prometheus/alerts.yml"

// prometheus is a client of a running Prometheus.
type prometheus struct {
	t   *testing.T
	url string
}

// startPrometheus scrapes the replicas as the job "fleet", and evaluates the shipped alerts.
func startPrometheus(t *testing.T, replicas ...*testenv.Weir) prometheus {
	t.Helper()
	var targets []string
	for _, replica := range replicas {
		targets = append(targets, strconv.Quote(strings.TrimPrefix(replica.HTTPURL, "http://")))
	}
	dir, addr := t.TempDir(), testenv.FreeAddr(t)
	config := filepath.Join(dir, "prometheus.yml")
	testenv.WriteFile(t, config, fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: fleet, static_configs: [{targets: [%s]}]}]
`, filepath.Join(testenv.Root(), alertsFile), strings.Join(targets, ", ")))
	cmd := exec.Command(testenv.Program(t, "prometheus"), "--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", addr)
	testenv.Start(t, cmd).WaitForOK("http://" + addr + "/-/ready")
	return prometheus{t, "http://" + addr}
}

// ask returns the data of an answer of the API. An error or a warning fails the test.
func ask[T any](p prometheus, path string, query url.Values) T {
	p.t.Helper()
	answer := decode[struct {
		Status, Error string
		Warnings      []string
		Data          T
	}](p.t, testenv.Get(p.t, p.url+"/api/v1/"+path+"?"+query.Encode()).Body)
	if answer.Status != "success" || len(answer.Warnings) > 0 {
		p.t.Fatalf("%s %v: %s %q", path, query, answer.Error, answer.Warnings)
	}
	return answer.Data
}

// A series has one point for each second in which it had a value.
type series struct {
	labels map[string]string
	points []float64
}

// since evaluates a query from start until now, as Grafana does for a panel.
func (p prometheus) since(start time.Time, query string) (found []series) {
	p.t.Helper()
	data := ask[struct {
		Result []struct {
			Metric map[string]string
			Values [][2]json.RawMessage
		}
	}](p, "query_range", url.Values{
		"query": {query}, "step": {"1s"},
		"start": {start.Format(time.RFC3339Nano)}, "end": {time.Now().Format(time.RFC3339Nano)},
	})
	for _, result := range data.Result {
		s := series{labels: result.Metric}
		for _, pair := range result.Values {
			point, err := strconv.ParseFloat(decode[string](p.t, string(pair[1])), 64)
			must(p.t, err)
			s.points = append(s.points, point)
		}
		found = append(found, s)
	}
	return found
}

func (p prometheus) labelValues(selector, label string) []string {
	p.t.Helper()
	return ask[[]string](p, "label/"+label+"/values", url.Values{"match[]": {selector}})
}

// An alert is an alerting rule, as its last evaluation left it.
type alert struct {
	Name, Health, LastError string
	Alerts                  []struct{ Annotations map[string]string }
}

func (p prometheus) alerts() (alerts []alert) {
	p.t.Helper()
	for _, group := range ask[struct{ Groups []struct{ Rules []alert } }](p, "rules", nil).Groups {
		alerts = append(alerts, group.Rules...)
	}
	return alerts
}
