//go:build cluster

package deploy

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// releasedCommit has the chart from which an upgrade must work.
const releasedCommit = "ea51e58"

// A cluster is a real API server with no nodes and no controllers. It admits objects, and runs none.
type cluster struct {
	t          *testing.T
	kubeconfig string
}

func startCluster(t *testing.T) cluster {
	ca, dir := testenv.NewCA(t), t.TempDir()
	cert, etcd, peers, api := ca.Server(), "http://"+testenv.FreeAddr(t), "http://"+testenv.FreeAddr(t), testenv.FreeAddr(t)
	testenv.Start(t, exec.Command(testenv.Program(t, "etcd"), "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)).WaitForOK(etcd + "/health")
	testenv.WriteFile(t, filepath.Join(dir, "tokens"), "watchword,admin,1,system:masters\n")
	server := testenv.Start(t, exec.Command(testenv.Program(t, "kube-apiserver"), "--etcd-servers", etcd, "--bind-address", "127.0.0.1", "--secure-port", testenv.Port(api),
		"--tls-cert-file", cert.CertFile, "--tls-private-key-file", cert.KeyFile, "--token-auth-file", filepath.Join(dir, "tokens"), "--authorization-mode", "RBAC",
		"--service-account-key-file", cert.CertFile, "--service-account-signing-key-file", cert.KeyFile, "--service-account-issuer", "https://"+api,
		"--service-cluster-ip-range", "10.96.0.0/16", "--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
		"--disable-admission-plugins", "ServiceAccount")) // no controller makes the default accounts
	c := cluster{t, filepath.Join(dir, "kubeconfig")}
	testenv.WriteFile(t, c.kubeconfig, fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test, contexts: [{name: test, context: {cluster: test, user: admin}}],
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}], users: [{name: admin, user: {token: watchword}}]}`, api, ca.File))
	server.WaitUntil(func() bool { _, err := c.try("", "kubectl", "get", "--raw", "/readyz"); return err == nil })

	// These take any fields. The Prometheus Operator's own definitions are not at hand.
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		c.must(fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.monitoring.coreos.com},
spec: {group: monitoring.coreos.com, scope: Namespaced, names: {kind: %[2]s, plural: %[1]ss},
versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind),
			"kubectl", "apply", "--filename", "-")
	}
	c.must("", "kubectl", "wait", "--for", "condition=Established", "crd", "--all")
	c.must("", "kubectl", "create", "priorityclass", "high", "--value", "1000")
	return c
}

func (c cluster) try(input, program string, args ...string) (string, error) {
	cmd := exec.Command(testenv.Program(c.t, program), append([]string{"--kubeconfig", c.kubeconfig}, args...)...)
	cmd.Dir, cmd.Stdin = testenv.Root(), strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// must also fails on a warning, which is how the server tells of an unknown field, or of a Deployment whose pods it would refuse.
func (c cluster) must(input, program string, args ...string) string {
	c.t.Helper()
	output, err := c.try(input, program, args...)
	if err != nil || strings.Contains(output, "Warning") {
		c.t.Fatalf("%s %.300q: %v\n%s", program, args, err, output)
	}
	return output
}

// restricted makes a namespace that holds pods to the restricted Pod Security level.
func (c cluster) restricted(namespace string) {
	c.must("", "kubectl", "create", "namespace", namespace)
	c.must("", "kubectl", "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
}

// admitPods creates a pod from each Deployment's template, as its controller would.
func (c cluster) admitPods(namespace string) error {
	const asPod = `jsonpath={range .items[*]}{"{"}"apiVersion":"v1","kind":"Pod","metadata":{"{"}"name":"{.metadata.name}"{"}"},"spec":{.spec.template.spec}{"}"}{end}`
	pods := c.must("", "kubectl", "get", "deployments", "--namespace", namespace, "--output", asPod)
	if output, err := c.try(pods, "kubectl", "create", "--namespace", namespace, "--dry-run=server", "--filename", "-"); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func (c cluster) expectPodsAdmitted(namespace string) {
	c.t.Helper()
	if err := c.admitPods(namespace); err != nil {
		c.t.Error(err)
	}
}

func TestCluster(t *testing.T) {
	shared := startCluster(t)
	variants := map[string][]string{"alone": {shippedRules}, "production": {gitRules, production}, "everything": {ownRules, everything}}
	for name, group := range settings() {
		variants[strings.ReplaceAll(name, " ", "-")] = flagsOf(group)
	}
	for name, values := range variants {
		t.Run("admits "+name, func(t *testing.T) {
			c := cluster{t, shared.kubeconfig}
			c.restricted(name)
			c.must("", "helm", append([]string{"install", "weir", chart, "--namespace", name}, values...)...)
			c.expectPodsAdmitted(name)
		})
	}
	t.Run("refuses a pod that runs as root", func(t *testing.T) {
		c := cluster{t, shared.kubeconfig}
		c.restricted("root")
		_, _ = c.try("", "helm", "install", "weir", chart, "--namespace", "root", ownRules, "--set=podSecurityContext.runAsUser=0")
		if err := c.admitPods("root"); err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("admits the sidecar", func(t *testing.T) {
		c := cluster{t, shared.kubeconfig}
		c.restricted("sidecar")
		c.must("", "kubectl", "apply", "--namespace", "sidecar", "--filename", "deploy/sidecar.yaml")
		c.expectPodsAdmitted("sidecar")
	})
	t.Run("upgrades", func(t *testing.T) { cluster{t, shared.kubeconfig}.expectUpgrade() })
}

func (c cluster) expectUpgrade() {
	t, old := c.t, c.t.TempDir()
	mustRun(t, "sh", "-c", `git archive "$0" deploy/helm | tar -x -C "$1"`, releasedCommit, old)
	values := []string{"--namespace", "upgrade", shippedRules, "--values", filepath.Join(old, "deploy/helm/production.yaml")}
	identities := func() string {
		return c.must("", "kubectl", "get", "deployment/weir", "service/weir", "service/weir-headless", "--namespace", "upgrade", "--output", "jsonpath={..uid} {..selector}")
	}
	c.restricted("upgrade")
	c.must("", "helm", append([]string{"install", "weir", filepath.Join(old, chart)}, values...)...)
	before := identities()
	if output, err := c.try("", "helm", "upgrade", "weir", chart, "--namespace", "upgrade", "--reuse-values"); err == nil || !strings.Contains(output, "--reset-then-reuse-values") {
		t.Errorf("--reuse-values gave %v: %s", err, output)
	}
	c.must("", "helm", "upgrade", "weir", chart, "--namespace", "upgrade", "--reset-then-reuse-values")
	c.must("", "helm", append([]string{"upgrade", "weir", chart}, values...)...)
	c.expectPodsAdmitted("upgrade")
	if after := identities(); after != before {
		t.Errorf("the upgrade has replaced objects or their selectors:\n%s\n%s", before, after)
	}
	c.must("", "helm", "rollback", "weir", "1", "--namespace", "upgrade")
}
