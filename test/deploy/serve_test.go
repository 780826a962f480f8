package deploy

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// On a busy machine, the usual timeout would have each replica decide alone.
const patientRedis = "--set=extraEnv[0].name=WEIR_REDIS_TIMEOUT,extraEnv[0].value=20s"

// expectExportLimit asks the pods in turn. The shipped rules allow a key 5 exports an hour.
func expectExportLimit(t *testing.T, pods ...*pod) {
	t.Helper()
	for i := range 7 {
		client := testenv.RateLimitClient(t, pods[i%len(pods)].addr("grpc"))
		answer, err := client.ShouldRateLimit(t.Context(), testenv.Request("api", "api_key", "key", "endpoint", "/export"))
		if err != nil {
			t.Fatal(err)
		}
		if allowed := answer.GetOverallCode() == rlsv3.RateLimitResponse_OK; allowed != (i < 5) {
			t.Fatalf("request %d got %v", i+1, answer.GetOverallCode())
		}
	}
}

func TestChartLimitsAndDrains(t *testing.T) {
	m := render(t, shippedRules, "--set=drainSeconds=3600")
	p := newPod(t, m, "weir")
	p.start(m, nil)

	p.Signal(syscall.SIGTERM)
	p.WaitUntil(func() bool { return !p.passes(p.container.Readiness) })
	if !p.passes(p.container.Liveness) {
		t.Error("a draining replica fails its liveness probe")
	}
	expectExportLimit(t, p)
	if grace := m.find(t, "Deployment", "weir").Spec.Template.Spec.GracePeriod; grace <= 3600 {
		t.Errorf("the pod is killed after %d s, within its drain", grace)
	}
}

func TestChartReplicasShareLimits(t *testing.T) {
	for name, c := range map[string]struct {
		values string
		secret object
	}{
		"password": {production, secret("redis", "password", "watchword")},
		"URL":      {"--set=replicas=2,redis.urlSecret.name=redis,serviceMonitor.enabled=true", secret("redis", "url", "redis://:watchword@redis:6379")},
	} {
		t.Run(name, func(t *testing.T) {
			redis := testenv.StartRedis(t)
			redis.Do("config", "set", "requirepass", "watchword")
			m := append(render(t, shippedRules, c.values, patientRedis), c.secret)
			a, b := newPod(t, m, "weir"), newPod(t, m, "weir")
			a.start(m, redis)
			b.start(m, redis)
			expectExportLimit(t, a, b)

			scrape := m.find(t, "ServiceMonitor", "weir").Spec.Endpoints[0]
			if body := testenv.Get(t, a.url(scrape.Port, scrape.Path)).Body; !strings.Contains(body, "rate_limit_requests_total") {
				t.Errorf("the ServiceMonitor scrapes %q", body)
			}
		})
	}
}

func TestChartReadsWhatGitSyncPublishes(t *testing.T) {
	m := render(t, gitRules, "--set=extraArgs[0]=--log-format=json")
	spec, p := m.find(t, "Deployment", "weir").Spec.Template.Spec, newPod(t, m, "weir")
	for _, c := range []container{spec.InitContainers[0], spec.Containers[1]} {
		if !slices.Contains(c.Args, "--root=/git") || !slices.Contains(c.Args, "--link=current") {
			t.Fatalf("%s publishes elsewhere: %q", c.Name, c.Args)
		}
	}
	p.write("/git/.worktrees/1/rules", map[string]string{"api.yaml": testenv.ReadFile(t, "rules/api.yaml")})
	if err := os.Symlink(".worktrees/1", p.root+"/git/current"); err != nil {
		t.Fatal(err)
	}
	p.start(m, nil)
	expectExportLimit(t, p)
	p.WaitForLog(`"level":"info"`)
}

func TestSidecar(t *testing.T) {
	m := manifest(decodeAll[object](t, testenv.ReadFile(t, "deploy/sidecar.yaml")))
	expectConfined(t, m.find(t, "Deployment", "api").Spec.Template.Spec)
	redis, p := testenv.StartRedis(t), newPod(t, m, "api")
	p.start(m, redis)

	config := filepath.Join(t.TempDir(), "envoy.yaml")
	testenv.WriteFile(t, config, m.find(t, "ConfigMap", "api-envoy").Data["envoy.yaml"])
	envoy := testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Config: config, Timeout: 20 * time.Second, Replace: map[string]string{"/run/weir": p.root + "/run/weir"},
	})
	// The bucket of 60 refills meanwhile, and a slow Redis can let more through.
	passed := 0
	for passed < 1000 && testenv.Get(t, envoy.URL).Status == http.StatusOK {
		passed++
	}
	if refused := envoy.Stat("cluster.app.ratelimit.over_limit"); passed < 60 || refused != 1 {
		t.Errorf("%d requests passed and %d were refused, under 60 a minute", passed, refused)
	}
}
