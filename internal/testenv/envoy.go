package testenv

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// UpstreamBody is what the default upstream answers.
const UpstreamBody = "hello from the upstream\n"

// EnvoyOptions say how to run Envoy.
type EnvoyOptions struct {
	// Config is a file, relative to the repository's top folder unless absolute.
	// The default is envoy/envoy.yaml, whose ports any other must use too.
	Config string
	// Replace maps texts that the config must hold, such as a file's path, to the test's own.
	Replace map[string]string
	// Weir is the host:port of the rate-limit service.
	Weir string
	// Upstream serves the requests that pass. The default answers UpstreamBody.
	Upstream http.Handler
	// Timeout, if set, replaces the config's. A test that counts admissions needs
	// a long one, because Envoy admits a request whose check timed out.
	Timeout time.Duration
}

// Envoy is a running Envoy. Its Logs hold the access log.
type Envoy struct {
	*Process
	URL      string // http://host:port
	AdminURL string // http://host:port
}

var (
	socketAddress = regexp.MustCompile(`\{address: [^,]+, port_value: (\d+)\}`)
	timeoutLine   = regexp.MustCompile(`(?m)^( +timeout:) \S+$`)
)

// StartEnvoy starts Envoy and an upstream, with every address of the config
// moved to loopback, and waits until it is ready.
func StartEnvoy(t testing.TB, options EnvoyOptions) *Envoy {
	t.Helper()
	program := Program(t, "envoy")
	if options.Upstream == nil {
		options.Upstream = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, UpstreamBody) })
	}
	upstream := httptest.NewServer(options.Upstream)
	t.Cleanup(upstream.Close)

	listener, admin := FreeAddr(t), FreeAddr(t)
	config := moveAddresses(t, ReadFile(t, cmp.Or(options.Config, "envoy/envoy.yaml")), map[string]string{
		"10000": listener,
		"9901":  admin,
		"8081":  options.Weir,
		"8000":  upstream.Listener.Addr().String(),
	})
	for old, text := range options.Replace {
		if !strings.Contains(config, old) {
			t.Fatalf("the Envoy config has no %q to replace", old)
		}
		config = strings.ReplaceAll(config, old, text)
	}
	if options.Timeout > 0 {
		if !timeoutLine.MatchString(config) {
			t.Fatal("the Envoy config has no timeout line to replace")
		}
		config = timeoutLine.ReplaceAllString(config, fmt.Sprintf("$1 %.3fs", options.Timeout.Seconds()))
	}
	path := filepath.Join(t.TempDir(), "envoy.yaml")
	WriteFile(t, path, config)

	// Without hot restart Envoy claims no base id, so any number can run at once.
	cmd := exec.Command(program, "--config-path", path, "--concurrency", "1", "--disable-hot-restart",
		"--log-level", "warn", "--file-flush-interval-msec", "20")
	e := &Envoy{Process: Start(t, cmd), URL: "http://" + listener, AdminURL: "http://" + admin}
	e.WaitForOK(e.AdminURL + "/ready")
	return e
}

// moveAddresses replaces each socket address with the one given for its port.
func moveAddresses(t testing.TB, config string, byPort map[string]string) string {
	t.Helper()
	if len(socketAddress.FindAllString(config, -1)) != strings.Count(config, "socket_address:") {
		t.Fatal("write each socket_address of the Envoy config as {address: HOST, port_value: PORT}")
	}
	return socketAddress.ReplaceAllStringFunc(config, func(old string) string {
		host, port, err := net.SplitHostPort(byPort[socketAddress.FindStringSubmatch(old)[1]])
		if err != nil {
			t.Fatalf("no address to put in place of %s: %v", old, err)
		}
		return fmt.Sprintf("{address: %s, port_value: %s}", host, port)
	})
}

// Stat returns one of Envoy's counters. One that Envoy has not yet made is 0.
func (e *Envoy) Stat(name string) int {
	e.t.Helper()
	for line := range strings.Lines(Get(e.t, e.AdminURL+"/stats").Body) {
		if text, found := strings.CutPrefix(line, name+": "); found {
			n, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil {
				e.t.Fatalf("%s is not a counter: %v", name, err)
			}
			return n
		}
	}
	return 0
}
