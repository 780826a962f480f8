package deploy

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const (
	chart        = "deploy/helm/weir"
	shippedRules = `--set-file=rules.files.api\.yaml=rules/api.yaml`
	gitRules     = "--set=rules.gitSync.repo=https://git.example.com/limits"
	ownRules     = "--set=rules.existingConfigMap=limits"
	production   = "--values=deploy/helm/production.yaml"
	everything   = "--values=test/deploy/testdata/everything.yaml"
)

func templateArgs(values ...string) []string {
	return append([]string{"template", "weir", chart, "--namespace=weir"}, values...)
}

func render(t *testing.T, values ...string) manifest {
	t.Helper()
	return decodeAll[object](t, mustRun(t, "helm", templateArgs(values...)...))
}

func TestChartVariants(t *testing.T) {
	for name, c := range map[string]struct {
		values []string
		kinds  string
	}{
		"alone":      {[]string{shippedRules}, "ConfigMap Deployment Service"},
		"git":        {[]string{gitRules, "--set=rules.gitSync.credentialsSecret=git"}, "Deployment Service"},
		"replicas":   {[]string{ownRules, "--set=replicas=3,redis.urlSecret.name=redis,nodeSelector.pool=edge"}, "Deployment PodDisruptionBudget Service"},
		"production": {[]string{shippedRules, production}, "ConfigMap Deployment HorizontalPodAutoscaler PodDisruptionBudget Service Service ServiceMonitor"},
	} {
		t.Run(name, func(t *testing.T) {
			mustRun(t, "helm", append([]string{"lint", "--strict", chart}, c.values...)...)
			m := render(t, c.values...)
			deployment := m.find(t, "Deployment", "weir")
			expectConfined(t, deployment.Spec.Template.Spec)

			var kinds []string
			for _, o := range m {
				kinds = append(kinds, o.Kind)
				if o.Kind == "Service" {
					expectServes(t, o, deployment)
				}
			}
			slices.Sort(kinds)
			if got := strings.Join(kinds, " "); got != c.kinds {
				t.Errorf("rendered %s, want %s", got, c.kinds)
			}
			if scaled := slices.Contains(kinds, "HorizontalPodAutoscaler"); scaled != (deployment.Spec.Replicas == nil) {
				t.Error("either the Deployment or an autoscaler must set the number of replicas")
			}
		})
	}
}

// expectConfined checks what the restricted Pod Security Standard asks of each container,
// a read-only file system, and that the admin listener is out of the network's reach.
func expectConfined(t *testing.T, pod podSpec) {
	t.Helper()
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		if s := c.Security; s["runAsNonRoot"] != true || s["readOnlyRootFilesystem"] != true || s["allowPrivilegeEscalation"] != false {
			t.Errorf("%s runs with %v", c.Name, s)
		}
	}
	args := pod.weir(t).Args
	if !slices.ContainsFunc(args, regexp.MustCompile(`^--admin=(127\.0\.0\.1:|unix://)`).MatchString) {
		t.Errorf("%q does not keep the admin listener local", args)
	}
}

func expectServes(t *testing.T, service, deployment object) {
	t.Helper()
	pod := deployment.Spec.Template
	if len(service.Spec.Selector) == 0 || len(service.Spec.Ports) == 0 {
		t.Errorf("%s lacks a selector or ports", service.Metadata.Name)
	}
	for label, value := range service.Spec.Selector {
		if pod.Metadata.Labels[label] != value {
			t.Errorf("%s selects %s=%v, which the pods lack", service.Metadata.Name, label, value)
		}
	}
	for _, port := range service.Spec.Ports {
		if target := pod.Spec.weir(t).port(t, port.TargetPort); !slices.Contains([]string{"8080", "8081", "9090"}, target) {
			t.Errorf("%s exposes port %s", service.Metadata.Name, target)
		}
	}
	if headless := strings.HasSuffix(service.Metadata.Name, "-headless"); headless != (service.Spec.ClusterIP == "None") {
		t.Errorf("%s has the clusterIP %q", service.Metadata.Name, service.Spec.ClusterIP)
	}
}

func TestAutoscalingWaitsForAWholeCoreUnlessToldOtherwise(t *testing.T) {
	for set, want := range map[string]string{
		"resources.requests.cpu=100m":                   `averageValue: "1"`,
		"resources=null":                                `averageValue: "1"`,
		"autoscaling.targetCPU=1500m":                   `averageValue: "1500m"`,
		"autoscaling.targetCPUUtilizationPercentage=85": "averageUtilization: 85",
		"resources.limits.cpu=500m":                     "averageUtilization: 70",
	} {
		if got := mustRun(t, "helm", templateArgs(ownRules, production, "--set="+set)...); !strings.Contains(got, want) {
			t.Errorf("with %s, the autoscaler lacks %s", set, want)
		}
	}
}

func TestChartRefuses(t *testing.T) {
	for _, c := range []struct{ set, want string }{
		{"replicas=2", "Set redis.url or redis.urlSecret.name, or set replicas=1"},
		{"autoscaling.enabled=true", "Set redis.url or redis.urlSecret.name, or set autoscaling.enabled=false"},
		{"autoscaling.enabled=true,autoscaling.maxReplicas=1,redis.url=redis://redis", "is above autoscaling.maxReplicas"},
		{"autoscaling.enabled=true,autoscaling.targetCPU=2,autoscaling.targetCPUUtilizationPercentage=50,redis.url=redis://redis", "not both"},
		{"redis.passwordSecret.name=redis", "Set redis.url too"},
		{"redis.url=redis://redis,redis.urlSecret.name=redis", "not both"},
		{"redis.url=redis://:watchword@redis", "Use redis.passwordSecret"},
		{"rules.gitSync.repo=https://me:watchword@git.example.com/limits", "Use rules.gitSync.credentialsSecret"},
		{"rules.gitSync.repo=https://git.example.com/limits", "exactly one of rules.files"},
		{"rules.existingConfigMap=", "exactly one of rules.files"},
		{"rules.files.unloaded=text", "unloaded"},
		{"replicaCount=2", "replicaCount"},
		{"drainSeconds=10s", "drainSeconds"},
		{"fullnameOverride=" + strings.Repeat("x", 55), "fullnameOverride"},
		{"image.digest=abc", "digest"},
		{"redis.url=redis://redis,redis.tls.caSecret.name=ca", "Start it with rediss"},
		{"grpc.tls.clientCASecret.name=ca", "checks nothing without TLS"},
		{"gossip.enabled=true", "gossip.keySecret.name"},
		{"redis.url=redis://redis,region.name=eu", "region.peers"},
		{"dropIn.enabled=true", "need Redis"},
		{"redis.url=redis://redis,dropIn.enabled=true,extraArgs={--fast-path=false}", "arguments have no effect"},
		{"redis.url=redis://redis,dropIn.enabled=true,dropIn.env.REDIS_AUTH=watchword", "REDIS_AUTH would have no effect"},
		{"redis.url=redis://redis,dropIn.enabled=true,dropIn.env.REDIS_SENTINEL_AUTH=watchword", "would have no effect"},
		{"redis.url=redis://redis,dropIn.keepCounting=true,dropIn.env.SHADOW_MODE=true", "use --observe-only"},
		{"redis.url=:watchword@redis", "must start with its scheme"},
		{"rules.gitSync.repo=https://ghp_watchword@git.example.com/limits", "Use rules.gitSync.credentialsSecret"},
		{"image.repository=registry:5000/weir:1", "image.tag"},
		{"admin.enabled=true,admin.tokensSecret.name=t,admin.ingress.enabled=true,admin.ingress.host=h,admin.signIn.secret=s", "bypass the proxy"},
		{"dropIn.env.CACHE_KEY_PREFIX=a", "Set dropIn.keepCounting"},
		{"admin.enabled=true", "admin.tokensSecret.name"},
		{"admin.ingress.enabled=true", "need admin.enabled"},
		{"admin.enabled=true,admin.tokensSecret.name=t,admin.signIn.enabled=true", "admin.signIn.secret"},
		{"serviceAccount.annotations.a=b", "serviceAccount.create"},
		{"networkPolicy.enabled=true,networkPolicy.grpcFrom=null", "Envoy could not reach Weir"},
		{"networkPolicy.enabled=true,serviceMonitor.enabled=true,metrics.ownPort=false", "keep Prometheus out"},
	} {
		_, err := run(t, "helm", templateArgs(ownRules, "--set="+c.set)...)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "watchword") {
			t.Errorf("%s: got %v, want an error with %q and no password", c.set, err, c.want)
		}
	}
}

func TestTheDocumentedSignInRenders(t *testing.T) {
	values := filepath.Join(t.TempDir(), "values.yaml")
	testenv.WriteFile(t, values, regexp.MustCompile("(?m)^admin:\n[^`]*").FindString(testenv.ReadFile(t, "docs/kubernetes.md")))
	render(t, ownRules, "--values="+values).find(t, "Deployment", "weir-sign-in")
}

// The documented commands run with `template` in place of `install`.
func TestDocumentedInstallsRender(t *testing.T) {
	page := strings.ReplaceAll(testenv.ReadFile(t, "docs/kubernetes.md"), "\\\n", "")
	commands := regexp.MustCompile(`(?m)^helm install (.*)$`).FindAllStringSubmatch(page, -1)
	if len(commands) == 0 {
		t.Fatal("found no helm install")
	}
	for _, command := range commands {
		args := strings.Fields("template " + strings.ReplaceAll(command[1], "'", ""))
		manifest(decodeAll[object](t, mustRun(t, "helm", args...))).find(t, "Service", "weir")
	}
}
