package integration

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestComposeKeepsAdminPrivate(t *testing.T) {
	var compose struct {
		Services map[string]struct{ Ports, Networks, Volumes []string }
	}
	if err := yaml.Unmarshal([]byte(testenv.ReadFile(t, "docker-compose.yml")), &compose); err != nil || len(compose.Services) == 0 {
		t.Fatalf("found no services: %v", err)
	}
	for name, service := range compose.Services {
		for _, port := range service.Ports {
			if !strings.HasPrefix(port, "127.0.0.1:") {
				t.Errorf("%s publishes %s beyond loopback", name, port)
			}
		}
		if isProxy := name == "console"; slices.Contains(service.Networks, "console") != isProxy || isProxy && len(service.Networks) > 1 {
			t.Errorf("%s is on %v, but the console's proxy must be alone on its network", name, service.Networks)
		}
		if slices.Contains(service.Volumes, "admin-socket:/run/weir") != (name == "console" || name == "weir") {
			t.Errorf("%s mounts %v, but the socket is for Weir and the proxy", name, service.Volumes)
		}
	}
}

func TestComposeConsoleProxy(t *testing.T) {
	program, dir, addr := testenv.Program(t, "envoy"), t.TempDir(), testenv.FreeAddr(t)
	socket, config := filepath.Join(dir, "admin.sock"), filepath.Join(dir, "envoy.yaml")
	testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--admin", "unix://" + socket}})
	testenv.WriteFile(t, config, strings.NewReplacer("0.0.0.0", "127.0.0.1", "6070", testenv.Port(addr), "/run/weir/admin.sock", socket).
		Replace(testenv.ReadFile(t, "deploy/console-proxy.yaml")))
	testenv.Start(t, exec.Command(program, "--config-path", config, "--disable-hot-restart", "--concurrency", "1")).WaitForOK("http://" + addr + "/")

	whoami := "http://" + addr + "/api/v1/whoami"
	expect(t, testenv.Get(t, whoami, "Origin", "http://"+addr), http.StatusOK)
	expect(t, testenv.Get(t, whoami, "Origin", "http://elsewhere.example"), http.StatusForbidden)
	req, _ := http.NewRequest(http.MethodGet, whoami, nil)
	req.Host = "elsewhere.example:" + testenv.Port(addr)
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNotFound {
		t.Errorf("another Host got %s", response.Status)
	}
}
