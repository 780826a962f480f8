package testenv

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// WeirOptions say how to run `weir serve`. It runs in the repository's top
// folder, so the default rules are the shipped ones.
type WeirOptions struct {
	Args []string // further flags
	Env  []string // further NAME=value pairs
}

// Weir is a running `weir serve`.
type Weir struct {
	*Process
	GRPCAddr string // host:port
	HTTPURL  string // http://host:port
	AdminURL string // http://host:port
}

// StartWeir starts the built binary on free ports and waits until it is ready.
func StartWeir(t testing.TB, options WeirOptions) *Weir {
	t.Helper()
	grpc, http, admin := FreeAddr(t), FreeAddr(t), FreeAddr(t)
	args := append([]string{"serve", "--grpc", grpc, "--http", http, "--admin", admin}, options.Args...)
	cmd := exec.Command(WeirBinary(t), args...)
	cmd.Dir, cmd.Env = Root(), Environ(options.Env...)
	w := &Weir{Process: Start(t, cmd), GRPCAddr: grpc, HTTPURL: "http://" + http, AdminURL: "http://" + admin}
	t.Cleanup(func() {
		if _, report, found := strings.Cut(w.Logs(), "WARNING: DATA RACE"); found {
			t.Errorf("weir had a data race:%s", report)
		}
	})
	w.WaitForOK(w.HTTPURL + "/readyz")
	return w
}

// Environ returns the environment plus extra, without the developer's own
// WEIR_ and OTEL_ settings, which could point a test at a server that matters.
func Environ(extra ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "WEIR_") || strings.HasPrefix(pair, "OTEL_")
	})
	return append(env, extra...)
}

// Metric sums the series of a metric that have the labels, given as name,
// value, name, value. For a histogram it counts observations. A metric that
// is not there fails the test.
func (w *Weir) Metric(name string, labels ...string) float64 {
	w.t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(Get(w.t, w.HTTPURL+"/metrics").Body))
	if err != nil {
		w.t.Fatalf("reading /metrics: %v", err)
	}
	if families[name] == nil {
		w.t.Fatalf("/metrics has no %s", name)
	}
	var sum float64
	for _, m := range families[name].GetMetric() {
		if hasLabels(m, labels) {
			sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

func hasLabels(m *dto.Metric, labels []string) bool {
	for want := range slices.Chunk(labels, 2) {
		if !slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool {
			return l.GetName() == want[0] && l.GetValue() == want[1]
		}) {
			return false
		}
	}
	return true
}
