package integration

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func startTLSWeir(t *testing.T, cert testenv.Cert, args ...string) *testenv.Weir {
	t.Helper()
	return testenv.StartWeir(t, testenv.WeirOptions{
		Args: append(args, "--rules", ruleFile(t, perKey("3/day")), "--grpc-cert", cert.CertFile, "--grpc-key", cert.KeyFile),
	})
}

// expectAnswer checks whether weir ask gets a verdict with the flags.
func expectAnswer(t *testing.T, want bool, weir *testenv.Weir, flags ...string) {
	t.Helper()
	args := []string{"ask", "--grpc", weir.GRPCAddr, "--timeout", longTimeout.String(), "--domain", "api", "--cost", "0", "api_key=k"}
	cmd := exec.Command(testenv.WeirBinary(t), append(args, flags...)...)
	cmd.Env = testenv.Environ("GORACE=atexit_sleep_ms=0")
	output, err := cmd.CombinedOutput()
	if want && err != nil || !want && !strings.Contains(string(output), "no verdict") {
		t.Errorf("with %v: %v, %s; want an answer: %v", flags, err, output, want)
	}
}

func TestTLSCertificateRotates(t *testing.T) {
	first, second := testenv.NewCA(t), testenv.NewCA(t)
	cert, next := first.Server(), second.Server("weir.test")
	weir := startTLSWeir(t, cert)
	expectAnswer(t, true, weir, "--grpc-ca", first.File)
	expectAnswer(t, false, weir, "--grpc-ca", second.File)
	expectAnswer(t, false, weir, "--grpc-tls")
	expectAnswer(t, false, weir)

	testenv.WriteFile(t, cert.CertFile, testenv.ReadFile(t, next.CertFile))
	expectAnswer(t, true, weir, "--grpc-ca", first.File)
	weir.WaitForLog("last good version")

	cert.Replace(t, next)
	expectAnswer(t, true, weir, "--grpc-ca", second.File, "--grpc-server-name", "weir.test")
	expectAnswer(t, false, weir, "--grpc-ca", second.File)
	expectAnswer(t, false, weir, "--grpc-ca", first.File)
}

func TestMutualTLSTrustsOnlyItsCA(t *testing.T) {
	servers, clients, stranger := testenv.NewCA(t), testenv.NewCA(t), testenv.NewCA(t)
	weir := startTLSWeir(t, servers.Server(), "--grpc-client-ca", clients.File)
	as := func(c testenv.Cert) []string {
		return []string{"--grpc-ca", servers.File, "--grpc-client-cert", c.CertFile, "--grpc-client-key", c.KeyFile}
	}
	expectAnswer(t, true, weir, as(clients.Client())...)
	expectAnswer(t, false, weir, as(stranger.Client())...)
	weir.WaitForLog("unknown authority")
	expectAnswer(t, false, weir, as(servers.Client())...)
	expectAnswer(t, false, weir, "--grpc-ca", servers.File)

	testenv.WriteFile(t, clients.File, testenv.ReadFile(t, stranger.File))
	expectAnswer(t, true, weir, as(stranger.Client())...)
	expectAnswer(t, false, weir, as(clients.Client())...)
}

func TestMutualTLSFromEnvoy(t *testing.T) {
	ca := testenv.NewCA(t)
	weir, client := startTLSWeir(t, ca.Server("weir"), "--grpc-client-ca", ca.File), ca.Client()
	settings := strings.NewReplacer("/tls/ca.pem", ca.File, "/tls/envoy.pem", client.CertFile, "/tls/envoy.key", client.KeyFile).
		Replace(documentedClusterSettings(t, "transport_socket:"))
	s := &stack{t: t, weir: weir, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Weir: weir.GRPCAddr, Timeout: longTimeout, Replace: map[string]string{weirCluster: weirCluster + settings},
	})}
	if n := s.admitted(5, "key", "/"); n != 3 {
		t.Errorf("admitted %d of 5, want 3", n)
	}
	s.expectNoFailedCall()
}

const weirCluster = "    - name: weir\n"

// documentedClusterSettings returns the example in docs/running.md that starts
// with key, indented to follow weirCluster.
func documentedClusterSettings(t *testing.T, key string) string {
	t.Helper()
	_, rest, found := strings.Cut(testenv.ReadFile(t, "docs/running.md"), "```yaml\n"+key)
	if !found {
		t.Fatalf("docs/running.md has no example of %s", key)
	}
	example, _, _ := strings.Cut(key+rest, "```")
	var settings strings.Builder
	for line := range strings.Lines(example) {
		fmt.Fprint(&settings, "      ", line)
	}
	return settings.String()
}
