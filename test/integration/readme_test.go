package integration

import (
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

var codeBlock = regexp.MustCompile("(?ms)^```\\w+\n(.*?)^```$")

func shell(script string, env ...string) *exec.Cmd {
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.Env = testenv.Root(), testenv.Environ(env...)
	return cmd
}

// The README's first three blocks start Weir, call it, and show the output.
// Only the ports differ here.
func TestReadmeQuickStart(t *testing.T) {
	testenv.Program(t, "curl")
	blocks := codeBlock.FindAllStringSubmatch(testenv.ReadFile(t, "README.md"), 3)
	serve, call, want := blocks[0][1], blocks[1][1], blocks[2][1]
	const defaultAddr = "127.0.0.1:8080"
	if !strings.Contains(call, defaultAddr) || !strings.Contains(want, "429") {
		t.Fatalf("the quick start should call %s and end in a 429:\n%s%s", defaultAddr, call, want)
	}

	build(t)
	addr := testenv.FreeAddr(t)
	server := testenv.StartScript(t, shell("exec "+serve,
		"WEIR_HTTP="+addr, "WEIR_GRPC="+testenv.FreeAddr(t), "WEIR_ADMIN="+testenv.FreeAddr(t)))
	server.WaitForOK("http://" + addr + "/readyz")

	got, err := shell(strings.ReplaceAll(call, defaultAddr, addr), "no_proxy=127.0.0.1").CombinedOutput()
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v; the README shows %q", got, err, want)
	}
}

func TestDemo(t *testing.T) {
	for _, program := range []string{"curl", "envoy", "redis-server"} {
		testenv.Program(t, program)
	}
	build(t)
	const ports = 7
	first := testenv.FreePorts(t, ports)
	demo := testenv.StartScript(t, shell("exec make demo", "DEMO_PORT="+strconv.Itoa(first)))
	if code := demo.Wait(); code != 0 {
		t.Fatalf("make demo exited with %d", code)
	}
	// The demo keeps the shipped timeouts, so a busy machine may admit one more: do not count.
	for _, want := range []string{"  200  x-ratelimit-", "  429  ", "retry-after: ", "RATE_LIMIT_EXCEEDED", "403 reason=blacklisted", "console is at http://127.0.0.1:"} {
		if !strings.Contains(demo.Logs(), want) {
			t.Errorf("the demo did not show %q", want)
		}
	}
	for port := first; port < first+ports; port++ {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			conn.Close()
			t.Errorf("the demo left a server on port %d", port)
		}
	}
}

// build compiles beforehand, because a cold build may outlast a wait.
func build(t *testing.T) {
	t.Helper()
	if output, err := shell("make build").CombinedOutput(); err != nil {
		t.Fatalf("make build: %v\n%s", err, output)
	}
}
