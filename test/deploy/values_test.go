package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// A setting is one value of the chart, as JSON, and what an object then has that it otherwise lacks.
type setting struct{ path, value, kind, want string }

// settings come in groups that can be rendered together.
func settings() map[string][]setting {
	const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	const pod = "Deployment"
	redis := setting{"redis.url", `"rediss://cache:6380"`, pod, `{"name":"WEIR_REDIS","value":"rediss://cache:6380"}`}
	ownRules := setting{"rules.existingConfigMap", `"limits"`, pod, `"configMap":{"name":"limits"}`}
	mounted := func(path, file string) []setting {
		name := strings.ToLower(strings.ReplaceAll(path, ".", "-"))
		return []setting{
			{path + ".name", `"` + name + `"`, pod, `"secretName":"` + name + `"`},
			{path + ".key", `"` + name + `-key"`, pod, `{"key":"` + name + `-key","path":"` + file + `"}`},
		}
	}
	return map[string][]setting{
		"pods": {
			{"fullnameOverride", `"limiter"`, "Service", `"name":"limiter"`},
			{"commonLabels", `{"team":"edge"}`, "Service", `"team":"edge"`},
			{"global.commonLabels", `{"fleet":"one"}`, pod, `"fleet":"one"`},
			{"global.imageRegistry", `"mirror.example.com"`, pod, `"image":"mirror.example.com/`},
			{"global.imagePullSecrets", `["shared"]`, pod, `{"name":"shared"}`},
			{"image.repository", `"edge/weir"`, pod, `/edge/weir:`},
			{"image.tag", `"7"`, pod, `weir:7@`},
			{"image.digest", `"` + digest + `"`, pod, "@" + digest},
			{"image.pullPolicy", `"Always"`, pod, `"imagePullPolicy":"Always"`},
			{"imagePullSecrets", `[{"name":"own"}]`, pod, `"imagePullSecrets":[{"name":"own"}`},
			{"serviceAccount.create", "true", "ServiceAccount", `"automountServiceAccountToken":false`},
			{"serviceAccount.name", `"caller"`, pod, `"serviceAccountName":"caller"`},
			{"serviceAccount.annotations", `{"role":"limits"}`, "ServiceAccount", `"annotations":{"role":"limits"}`},
			{"replicas", "3", pod, `"replicas":3`},
			{"podDisruptionBudget.maxUnavailable", `"25%"`, "PodDisruptionBudget", `"maxUnavailable":"25%"`},
			{"rules.files", `{"a.yaml":"domain: a"}`, "ConfigMap", `"a.yaml":"domain: a"`},
			{"redis.urlSecret.name", `"cache"`, pod, `"name":"cache"}`},
			{"redis.urlSecret.key", `"address"`, pod, `"secretKeyRef":{"key":"address"`},
			{"drainSeconds", "33", pod, `"--drain=33s"`},
			{"service.headless", "true", "Service", `"clusterIP":"None"`},
			{"service.annotations", `{"mesh":"off"}`, "Service", `"annotations":{"mesh":"off"}`},
			{"extraArgs", `["--on-failure=deny"]`, pod, `"--on-failure=deny"]`},
			{"extraEnv", `[{"name":"A","value":"b"}]`, pod, `{"name":"A","value":"b"}`},
			{"extraVolumes", `[{"name":"more","emptyDir":{}}]`, pod, `{"emptyDir":{},"name":"more"}`},
			{"extraVolumeMounts", `[{"name":"more","mountPath":"/more"}]`, pod, `{"mountPath":"/more","name":"more"}`},
			{"extraContainers", `[{"name":"agent","image":"agent:1","securityContext":{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]}}}]`, pod, `"image":"agent:1"`},
			{"extraObjects", `["{apiVersion: v1, kind: Secret, metadata: {name: for-{{ .Release.Name }} } }"]`, "Secret", `"name":"for-weir"`},
			{"resources", `{"limits":{"memory":"2Gi"}}`, pod, `"memory":"2Gi"`},
			{"podAnnotations", `{"note":"x"}`, pod, `"note":"x"`},
			{"podLabels", `{"pool":"y"}`, pod, `"pool":"y"`},
			{"podSecurityContext", `{"runAsUser":1234}`, pod, `"runAsUser":1234`},
			{"priorityClassName", `"high"`, pod, `"priorityClassName":"high"`},
			{"nodeSelector", `{"disk":"ssd"}`, pod, `"nodeSelector":{"disk":"ssd"}`},
			{"tolerations", `[{"operator":"Exists"}]`, pod, `"tolerations":[{"operator":"Exists"}]`},
			{"affinity", `{"podAffinity":{}}`, pod, `"affinity":{"podAffinity":{}}`},
			{"topologySpreadConstraints", `[{"labelSelector":{},"maxSkew":2,"topologyKey":"rack","whenUnsatisfiable":"DoNotSchedule"}]`, pod, `"topologySpreadConstraints":[{"labelSelector":{},"maxSkew":2,"topologyKey":"rack","whenUnsatisfiable":"DoNotSchedule"}]`},
		},
		"git and scaling": {
			redis,
			{"nameOverride", `"gate"`, "Service", `"selector":{"app.kubernetes.io/instance":"weir","app.kubernetes.io/name":"gate"}`},
			{"autoscaling.enabled", "true", "HorizontalPodAutoscaler", `"name":"weir-gate"`},
			{"autoscaling.minReplicas", "4", "HorizontalPodAutoscaler", `"minReplicas":4`},
			{"autoscaling.maxReplicas", "40", "HorizontalPodAutoscaler", `"maxReplicas":40`},
			{"autoscaling.targetCPU", `"1500m"`, "HorizontalPodAutoscaler", `"averageValue":"1500m"`},
			{"rules.gitSync.repo", `"https://git.example.com/r"`, pod, `"--repo=https://git.example.com/r"`},
			{"rules.gitSync.ref", `"v2"`, pod, `"--ref=v2"`},
			{"rules.gitSync.path", `"edge"`, pod, `"--rules=/git/current/edge"`},
			{"rules.gitSync.period", `"5s"`, pod, `"--period=5s"`},
			{"rules.gitSync.credentialsSecret", `"git"`, pod, `"secretRef":{"name":"git"}`},
			{"rules.gitSync.image", `"sync:1"`, pod, `"image":"sync:1"`},
			{"rules.gitSync.resources", `{"limits":{"memory":"77Mi"}}`, pod, `"memory":"77Mi"`},
			{"dropIn.keepCounting", "true", pod, `"--compat-counting=true"`},
			{"serviceMonitor.enabled", "true", "ServiceMonitor", `"port":"metrics"`},
			{"serviceMonitor.interval", `"1m"`, "ServiceMonitor", `"interval":"1m"`},
			{"serviceMonitor.labels", `{"release":"a"}`, "ServiceMonitor", `"release":"a"`},
			{"prometheusRule.enabled", "true", "PrometheusRule", `"alert":"WeirRulesDiffer"`},
			{"prometheusRule.labels", `{"release":"b"}`, "PrometheusRule", `"release":"b"`},
			{"dashboard.enabled", "true", "ConfigMap", `rate_limit_requests_total`},
			{"dashboard.namespace", `"default"`, "ConfigMap", `"namespace":"default"`},
			{"dashboard.labels", `{"board":"c"}`, "ConfigMap", `"board":"c"`},
			{"dashboard.annotations", `{"folder":"Edge"}`, "ConfigMap", `"folder":"Edge"`},
		},
		"secrets and fleets": slices.Concat(
			mounted("redis.passwordSecret", "password"), mounted("redis.tls.caSecret", "ca.crt"), mounted("grpc.tls.clientCASecret", "ca.crt"),
			mounted("gossip.keySecret", "key"), mounted("admin.tokensSecret", "tokens"),
			[]setting{
				redis, ownRules,
				{"redis.tls.clientCertSecret", `"for-redis"`, pod, `"secretName":"for-redis"`},
				{"grpc.tls.secret", `"for-grpc"`, pod, `"secretName":"for-grpc"`},
				{"controlDatabase.urlSecret.name", `"db"`, pod, `"name":"db"}`},
				{"controlDatabase.urlSecret.key", `"dsn"`, pod, `"WEIR_CONTROL_DB","valueFrom":{"secretKeyRef":{"key":"dsn"`},
				{"gossip.enabled", "true", "Service", `"publishNotReadyAddresses":true`},
				{"region.name", `"eu"`, pod, `"--region=eu"`},
				{"region.peers", `{"us":"us.example.com:8443"}`, pod, `"--peer-region=us=us.example.com:8443"`},
				{"region.tlsSecret", `"for-region"`, pod, `"secretName":"for-region"`},
				{"region.service.type", `"NodePort"`, "Service", `"type":"NodePort"`},
				{"region.service.annotations", `{"lb":"internal"}`, "Service", `"lb":"internal"`},
				{"admin.enabled", "true", pod, `"--admin=:6070"`},
				{"admin.tlsSecret", `"for-admin"`, pod, `"secretName":"for-admin"`},
				{"admin.service.annotations", `{"for":"ops"}`, "Service", `"for":"ops"`},
				{"networkPolicy.enabled", "true", "NetworkPolicy", `{"port":7946,"protocol":"UDP"}`},
				{"networkPolicy.grpcFrom", `[{"ipBlock":{"cidr":"10.1.0.0/16"}}]`, "NetworkPolicy", `"10.1.0.0/16"}}],"ports":[{"port":8081}]`},
				{"networkPolicy.httpFrom", `[{"ipBlock":{"cidr":"10.2.0.0/16"}}]`, "NetworkPolicy", `"10.2.0.0/16"}}],"ports":[{"port":8080}]`},
				{"networkPolicy.metricsFrom", `[{"ipBlock":{"cidr":"10.3.0.0/16"}}]`, "NetworkPolicy", `"10.3.0.0/16"}}],"ports":[{"port":9090}]`},
				{"networkPolicy.adminFrom", `[{"ipBlock":{"cidr":"10.4.0.0/16"}}]`, "NetworkPolicy", `"10.4.0.0/16"}}],"ports":[{"port":6070}]`},
				{"networkPolicy.regionFrom", `[{"ipBlock":{"cidr":"10.5.0.0/16"}}]`, "NetworkPolicy", `"10.5.0.0/16"}}],"ports":[{"port":8443}]`},
			}),
		"drop-in and sign-in": append(mounted("admin.tokensSecret", "tokens"),
			redis, ownRules,
			setting{"autoscaling.enabled", "true", "HorizontalPodAutoscaler", `"name":"weir"`},
			setting{"autoscaling.targetCPUUtilizationPercentage", "85", "HorizontalPodAutoscaler", `"averageUtilization":85`},
			setting{"dropIn.enabled", "true", pod, `"args":["compat"]`},
			setting{"dropIn.env", `{"STATSD_HOST":"stats"}`, pod, `{"name":"USE_STATSD","value":"true"}`},
			setting{"dropIn.env.USE_PROMETHEUS", "true", "Service", `"port":9091`},
			setting{"serviceMonitor.enabled", "true", "ServiceMonitor", `"port":"drop-in-metrics"`},
			setting{"admin.enabled", "true", pod, `{"name":"WEIR_ADMIN","value":":6070"}`},
			setting{"admin.writers", `["a@example.com","group:b"]`, pod, `"WEIR_ADMIN_WRITERS","value":"a@example.com,group:b"`},
			setting{"admin.ingress.enabled", "true", "Ingress", `"service":{"name":"weir-sign-in","port":{"name":"sign-in"}}`},
			setting{"admin.ingress.className", `"inner"`, "Ingress", `"ingressClassName":"inner"`},
			setting{"admin.ingress.host", `"w.example.com"`, pod, `"--redirect-url=https://w.example.com/oauth2/callback"`},
			setting{"admin.ingress.tlsSecret", `"for-ingress"`, "Ingress", `{"hosts":["w.example.com"],"secretName":"for-ingress"}`},
			setting{"admin.ingress.annotations", `{"issuer":"x"}`, "Ingress", `"issuer":"x"`},
			setting{"admin.signIn.enabled", "true", pod, `"--upstream=http://weir-admin:6070"`},
			setting{"admin.signIn.image", `"proxy:1"`, pod, `"image":"proxy:1"`},
			setting{"admin.signIn.secret", `"sso"`, pod, `"secretRef":{"name":"sso"}`},
			setting{"admin.signIn.args", `["--provider=github"]`, pod, `"--provider=github"`},
			setting{"admin.signIn.resources", `{"limits":{"memory":"66Mi"}}`, pod, `"memory":"66Mi"`},
		),
	}
}

// switches are the values that are on by default, each with what goes when it is false.
func switches() map[string]string {
	return map[string]string{
		"enabled": "kind:", "podDisruptionBudget.enabled": "PodDisruptionBudget", "metrics.ownPort": "9090", "spreadOverZones": "topology.kubernetes.io/zone",
	}
}

func flagsOf(group []setting) (flags []string) {
	for _, s := range group {
		flags = append(flags, "--set-json="+s.path+"="+s.value)
	}
	return flags
}

// asJSON returns the rendered objects as compact JSON, by kind.
func asJSON(t *testing.T, values ...string) map[string]string {
	t.Helper()
	byKind := map[string]string{}
	for _, o := range decodeAll[map[string]any](t, mustRun(t, "helm", templateArgs(values...)...)) {
		text, err := json.Marshal(o)
		if err != nil {
			t.Fatal(err)
		}
		byKind[fmt.Sprint(o["kind"])] += string(text)
	}
	return byKind
}

func TestEachValueHasItsEffect(t *testing.T) {
	defaults := asJSON(t, "--set=rules.existingConfigMap=other")
	for name, group := range settings() {
		rendered := asJSON(t, flagsOf(group)...)
		for _, s := range group {
			if !strings.Contains(rendered[s.kind], s.want) || strings.Contains(defaults[s.kind], s.want) {
				t.Errorf("%s: %s, and nothing else, should give a %s %s in:\n%s", name, s.path, s.kind, s.want, rendered[s.kind])
			}
		}
	}
	all := mustRun(t, "helm", templateArgs(ownRules, everything)...)
	for path, text := range switches() {
		if without := mustRun(t, "helm", templateArgs(ownRules, everything, "--set=serviceMonitor.enabled=false,"+path+"=false")...); !strings.Contains(all, text) || strings.Contains(without, text) {
			t.Errorf("%s does not decide whether there is %q", path, text)
		}
	}
}

func TestNoValueIsLeftUntested(t *testing.T) {
	tested := switches()
	for _, group := range settings() {
		for _, s := range group {
			tested[s.path] = s.want
		}
	}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch fields, _ := value.(map[string]any); {
		case tested[path] != "":
		case len(fields) == 0:
			t.Errorf("no test sets %s", path)
		default:
			for name, field := range fields {
				walk(strings.TrimPrefix(path+"."+name, "."), field)
			}
		}
	}
	walk("", decodeAll[any](t, testenv.ReadFile(t, chart+"/values.yaml"))[0])
}

// Helm reads no file outside the chart's folder, so the chart has copies.
func TestTheChartHasTheShippedAlertsAndDashboard(t *testing.T) {
	for copied, original := range map[string]string{"alerts.yml": "deploy/prometheus/alerts.yml", "dashboard.json": "deploy/grafana/dashboards/weir.json"} {
		if testenv.ReadFile(t, chart+"/files/"+copied) != testenv.ReadFile(t, original) {
			t.Errorf("run: cp %s %s/files/%s", original, chart, copied)
		}
	}
}

func TestTheNetworkPolicyClosesJSONByDefault(t *testing.T) {
	if policy := asJSON(t, ownRules, everything)["NetworkPolicy"]; strings.Contains(policy, "8080") || !strings.Contains(policy, "weir-sign-in") {
		t.Errorf("got %s", policy)
	}
}

func TestAsASubchart(t *testing.T) {
	parent := t.TempDir()
	if err := os.CopyFS(filepath.Join(parent, "charts/weir"), os.DirFS(filepath.Join(testenv.Root(), chart))); err != nil {
		t.Fatal(err)
	}
	values, _ := yaml.Marshal(map[string]any{
		"global": map[string]any{"theirs": 1, "commonLabels": map[string]string{"team": "edge"}},
		"weir":   map[string]any{"rules": map[string]string{"existingConfigMap": "limits"}},
	})
	testenv.WriteFile(t, filepath.Join(parent, "values.yaml"), string(values))
	testenv.WriteFile(t, filepath.Join(parent, "Chart.yaml"), "{apiVersion: v2, name: edge, version: 1.0.0, dependencies: [{name: weir, version: '*', condition: weir.enabled}]}")
	if got := manifest(decodeAll[object](t, mustRun(t, "helm", "template", "edge", parent))).find(t, "Service", "edge-weir"); got.Metadata.Labels["team"] != "edge" {
		t.Errorf("got the labels %v", got.Metadata.Labels)
	}
	if got := mustRun(t, "helm", "template", "edge", parent, "--set=weir.enabled=false"); strings.TrimSpace(got) != "" {
		t.Errorf("got %s", got)
	}

	testenv.WriteFile(t, filepath.Join(parent, "Chart.yaml"), "{apiVersion: v2, name: edge, version: 1.0.0, dependencies: [{name: weir, version: '*'}, {name: weir, version: '*', alias: inner}]}")
	twice := []string{"template", "edge", parent, "--set=inner.rules.existingConfigMap=inner"}
	if _, err := run(t, "helm", twice...); err == nil || !strings.Contains(err.Error(), "Give each a nameOverride") {
		t.Errorf("two copies with one name gave %v", err)
	}
	manifest(decodeAll[object](t, mustRun(t, "helm", append(twice, "--set=inner.nameOverride=inner")...))).find(t, "Deployment", "edge-inner")
}

func TestTheNotesWarnOfWhatTheChartOverrules(t *testing.T) {
	notes := mustRun(t, "helm", "install", "weir", chart, "--dry-run=client", ownRules, "--set=extraEnv[0].name=WEIR_DRAIN,extraEnv[0].value=1s,extraArgs={--http=:9000}")
	if !strings.Contains(notes, "WEIR_DRAIN in extraEnv has no effect") || !strings.Contains(notes, "moves a listener") {
		t.Errorf("got %s", notes)
	}
}
