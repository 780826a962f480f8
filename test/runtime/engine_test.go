//go:build runtime && linux

package runtime

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

type service struct {
	Image, User         string
	Build               *struct{ Context string }
	Entrypoint, Command []string
	Environment         map[string]string
	Healthcheck         struct{ Test []string }
	DependsOn           map[string]struct{} `json:"depends_on"`
	Ports               []struct {
		Target    int
		Published string
	}
	Volumes []struct {
		Type, Source, Target string
		ReadOnly             bool `json:"read_only"`
	}
}

// An engine stands in for Docker. It runs each service of docker-compose.yml in a container,
// with the command, user, variables and volumes that `docker-compose config` gives it.
//
// All share one network. So a port is published by being the same on both sides,
// and nothing here shows that the file's networks keep services apart.
type engine struct {
	t        *testing.T
	Services map[string]service
	Volumes  map[string]struct {
		Options struct{ Type, Device, O string } `json:"driver_opts"`
	}
	resolver mount
	folders  map[string]string // of the named volumes
	running  map[string]*container
}

func newEngine(t *testing.T, profile string) *engine {
	t.Helper()
	config := exec.Command(testenv.Program(t, "docker-compose"), "--profile", profile, "config", "--format=json")
	config.Dir = testenv.Root()
	e := decode[*engine](t, output(t, config))
	e.t, e.folders, e.running = t, map[string]string{}, map[string]*container{}

	e.resolver = bind(filepath.Join(t.TempDir(), "resolv.conf"), "/etc/resolv.conf", "ro")
	testenv.WriteFile(t, e.resolver.Source, startDNS(t, slices.Collect(maps.Keys(e.Services))))
	for name, volume := range e.Volumes {
		dir := t.TempDir()
		must(t, syscall.Mount(volume.Options.Device, dir, volume.Options.Type, 0, volume.Options.O))
		t.Cleanup(func() { must(t, syscall.Unmount(dir, 0)) })
		e.folders[name] = dir
	}
	return e
}

// up starts a service after those that it depends on, and waits for its health check.
func (e *engine) up(name string) *container {
	e.t.Helper()
	if c := e.running[name]; c != nil {
		return c
	}
	s, found := e.Services[name]
	if !found {
		e.t.Fatalf("there is no service %s", name)
	}
	for dependency := range s.DependsOn {
		e.up(dependency)
	}
	from, mounts := e.imageOf(s)
	options := containerOptions{entrypoint: s.Entrypoint, command: s.Command, user: s.User, mounts: append(mounts, e.resolver)}
	for variable, value := range s.Environment {
		options.env = append(options.env, variable+"="+value)
	}
	for _, v := range s.Volumes {
		source, mode := v.Source, "rw"
		if v.Type == "volume" {
			source = e.folders[v.Source]
		}
		if v.ReadOnly {
			mode = "ro"
		}
		options.mounts = append(options.mounts, bind(source, v.Target, mode))
	}
	c := startContainer(e.t, from, options)
	if check := s.Healthcheck.Test; check != nil {
		c.WaitUntil(func() bool { return c.command(check[1:]...).Run() == nil })
	}
	e.running[name] = c
	return c
}

// published returns the URL at which the host reaches a port of a service.
func (e *engine) published(name string, port int) string {
	e.t.Helper()
	for _, p := range e.Services[name].Ports {
		if p.Target == port && p.Published == strconv.Itoa(port) {
			return "http://127.0.0.1:" + p.Published
		}
	}
	e.t.Fatalf("%s does not publish the port %d as itself", name, port)
	return ""
}

// imageOf builds Weir's image. For the others it puts an installed program, of whatever
// version, under the image's default command. Their entry point scripts are left out.
func (e *engine) imageOf(s service) (image, []mount) {
	e.t.Helper()
	if s.Build != nil {
		return weirImage(e.t), nil
	}
	from := image{root: systemRoot(e.t), User: "65534:65534", WorkingDir: "/data"}
	var program string
	switch repository, _, _ := strings.Cut(s.Image, ":"); repository {
	case "envoyproxy/envoy":
		// Only one Envoy in a network can have hot restart.
		program, from.Cmd = "envoy", []string{"envoy", "-c", "/etc/envoy/envoy.yaml", "--disable-hot-restart"}
	case "redis":
		program, from.Cmd = "redis-server", []string{"redis-server"}
	case "prom/prometheus":
		program, from.Entrypoint, from.Cmd = "prometheus", []string{"prometheus"}, []string{"--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/data"}
	default:
		e.t.Fatalf("nothing stands in for the image %s", s.Image)
	}
	// The folder above the program's has its libraries, and keeps its path, by which it finds them.
	path, err := filepath.EvalSymlinks(testenv.Program(e.t, program))
	must(e.t, err)
	prefix := filepath.Dir(filepath.Dir(path))
	must(e.t, os.MkdirAll(from.root+prefix, 0o755))
	from.Env = []string{"PATH=" + filepath.Dir(path)}
	return from, []mount{bind("/usr", "/usr", "ro"), bind(prefix, prefix, "ro"), tmpfs("/data", "mode=1777")}
}
