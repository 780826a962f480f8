package deploy

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func (p podSpec) weir(t *testing.T) container {
	t.Helper()
	for _, c := range slices.Concat(p.InitContainers, p.Containers) {
		if c.Name == "weir" {
			return c
		}
	}
	t.Fatal("the pod has no container named weir")
	return container{}
}

func (c container) port(t *testing.T, name string) string {
	t.Helper()
	for _, port := range c.Ports {
		if port.Name == name {
			return port.Port
		}
	}
	t.Fatalf("%s has no port named %s", c.Name, name)
	return ""
}

// A pod is a Deployment's weir container as a process. Only its paths, hosts and ports differ.
type pod struct {
	*testenv.Process
	t         *testing.T
	container container
	root      string            // stands for the container's /
	addrs     map[string]string // by the container's port
	hosts     map[string]string // addresses that stand for the cluster's HOST:PORT
}

// newPod does a kubelet's work up to the start: it fills the volumes from m's ConfigMaps and Secrets.
func newPod(t *testing.T, m manifest, deployment string) *pod {
	t.Helper()
	spec := m.find(t, "Deployment", deployment).Spec.Template.Spec
	// A test's own folder can be too long for a socket's path.
	root, err := os.MkdirTemp("", "pod")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	p := &pod{t: t, container: spec.weir(t), root: root, addrs: map[string]string{}, hosts: map[string]string{"weir-gossip:7946": testenv.FreeAddr(t)}}
	for _, port := range []string{"8080", "8081", "6070", "9090", "8443", "7946"} {
		p.addrs[port] = testenv.FreeAddr(t)
	}
	for _, mount := range p.container.Mounts {
		i := slices.IndexFunc(spec.Volumes, func(v volume) bool { return v.Name == mount.Name })
		if i < 0 {
			t.Fatalf("there is no volume named %s", mount.Name)
		}
		v, files := spec.Volumes[i], map[string]string{}
		if v.ConfigMap.Name != "" {
			files = m.find(t, "ConfigMap", v.ConfigMap.Name).Data
		}
		for _, item := range v.Secret.Items {
			files[item.Path] = m.find(t, "Secret", v.Secret.Name).Data[item.Key]
		}
		p.write(mount.Path, files)
	}
	return p
}

func (p *pod) write(folder string, files map[string]string) {
	p.t.Helper()
	if err := os.MkdirAll(p.root+folder, 0o755); err != nil {
		p.t.Fatal(err)
	}
	for name, text := range files {
		testenv.WriteFile(p.t, filepath.Join(p.root, folder, name), text)
	}
}

// start runs the container with redis as the host redis:6379, and waits until every probe passes.
func (p *pod) start(m manifest, redis *testenv.Redis) {
	p.t.Helper()
	var moves []string
	for _, mount := range p.container.Mounts {
		moves = append(moves, "="+mount.Path, "="+p.root+mount.Path, "://"+mount.Path, "://"+p.root+mount.Path)
	}
	if redis != nil {
		moves = append(moves, "redis:6379", redis.Addr)
	}
	for host, addr := range p.hosts {
		moves = append(moves, host, addr)
	}
	for port, addr := range p.addrs {
		moves = append(moves, "=:"+port, "="+addr, "=127.0.0.1:"+port, "="+addr)
	}
	moves = append(moves, "$(POD_IP)", "127.0.0.1", "DEBUG_PORT=6071", "DEBUG_PORT="+testenv.Port(testenv.FreeAddr(p.t)))
	move := strings.NewReplacer(moves...).Replace

	cmd := exec.Command(testenv.WeirBinary(p.t))
	cmd.Dir, cmd.Env = p.root, testenv.Environ()
	for _, arg := range p.container.Args {
		cmd.Args = append(cmd.Args, move(arg))
	}
	for _, variable := range p.container.Env {
		if secret := variable.From.Secret; secret.Name != "" {
			variable.Value = m.find(p.t, "Secret", secret.Name).Data[secret.Key]
		}
		cmd.Env = append(cmd.Env, move(variable.Name+"="+variable.Value))
	}
	p.Process = testenv.Start(p.t, cmd)
	for _, check := range []*probe{p.container.Startup, p.container.Liveness, p.container.Readiness} {
		if check != nil {
			p.WaitForOK(p.url(check.Get.Port, check.Get.Path))
		}
	}
}

func (p *pod) addr(portName string) string { return p.addrs[p.container.port(p.t, portName)] }

func (p *pod) url(portName, path string) string { return "http://" + p.addr(portName) + path }

func (p *pod) passes(check *probe) bool {
	return testenv.Get(p.t, p.url(check.Get.Port, check.Get.Path)).Status == http.StatusOK
}

// secret holds its value as plain text, where a real one has base64.
func secret(name, key, value string) object {
	return object{Kind: "Secret", Metadata: metadata{Name: name}, Data: map[string]string{key: value}}
}
