package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/tools/starter"
)

func mustRunWeir(t *testing.T, args ...string) string {
	t.Helper()
	out, code := runWeir(args...)
	if code != exitFine {
		t.Fatalf("weir %q: exit code %d\n%s", args, code, out)
	}
	return out
}

func TestInitWritesWhatPassesCheckAndTest(t *testing.T) {
	for _, domain := range []string{"api", "shop.example/v1", "123", "null"} {
		dir := filepath.Join(t.TempDir(), "new", "folder")
		rules := filepath.Join(dir, starter.RulesFolder)
		mustRunWeir(t, "init", "--domain", domain, dir)
		mustRunWeir(t, "check", "--strict", "--envoy", filepath.Join(dir, starter.EnvoyFile), rules)
		mustRunWeir(t, "test", rules)
		mustRunWeir(t, "explain", "--rules", rules, "--domain", domain, "remote_address=192.0.2.1")
	}
}

func TestInitWiresLimitsThatHold(t *testing.T) {
	for flags, passed := range map[string]string{"--concurrent": "3 passed", "--settled": "3 passed", "--concurrent --settled": "4 passed"} {
		t.Chdir(t.TempDir())
		mustRunWeir(t, strings.Fields("init "+flags)...)
		if out := mustRunWeir(t, "check", "--strict", "--envoy", starter.EnvoyFile, starter.RulesFolder); out != "files: 1, errors: 0, warnings: 0\n" {
			t.Errorf("%s: weir check printed\n%s", flags, out)
		}
		if out := mustRunWeir(t, "test"); !strings.Contains(out, passed) {
			t.Errorf("%s: weir test printed\n%s", flags, out)
		}
	}
}

func TestInitEndsLongStreamsOnlyForLimitsThatHold(t *testing.T) {
	for flags, want := range map[string]int{"": 0, "--concurrent": 1, "--concurrent --settled": 1} {
		dir := t.TempDir()
		mustRunWeir(t, append(strings.Fields("init "+flags), dir)...)
		config := testenv.ReadFile(t, filepath.Join(dir, starter.EnvoyFile))
		if strings.Count(config, "max_stream_duration:") != want || !strings.Contains(config, "grpc_health_check") {
			t.Errorf("%q: want a health check, and %d max_stream_duration, in\n%s", flags, want, config)
		}
	}
}

func TestInitOnTheInstallingPage(t *testing.T) {
	page := testenv.ReadFile(t, "docs/installing.md")
	example := regexp.MustCompile("(?s)```console\n\\$ weir (init.*?)\n(.*?)```").FindStringSubmatch(page)
	if example == nil {
		t.Fatal("the page has no example")
	}
	t.Chdir(t.TempDir())
	if got := mustRunWeir(t, strings.Fields(example[1])...); got != example[2] {
		t.Errorf("weir %s printed\n%sbut the page shows\n%s", example[1], got, example[2])
	}
	steps := regexp.MustCompile(`(?m)^  weir ((?:check|test) .*)`).FindAllStringSubmatch(example[2], -1)
	if len(steps) != 2 {
		t.Fatalf("the next steps are %q, want a check and a test", steps)
	}
	for _, step := range steps {
		mustRunWeir(t, strings.Fields(step[1])...)
	}
}

func TestInitWritesNothingWhenItRefuses(t *testing.T) {
	for _, c := range []struct{ existing, domain, says string }{
		{starter.EnvoyFile, "api", "not to overwrite"},
		{starter.RulesFolder, "api", "not a directory"},
		{"other", "", "no name for a domain"},
		{"other", "a\nb: c", "no name for a domain"},
	} {
		dir := t.TempDir()
		existing := filepath.Join(dir, c.existing)
		testenv.WriteFile(t, existing, "mine")
		if out, code := runWeir("init", "--domain", c.domain, dir); code != exitCouldNotRun || !strings.Contains(out, c.says) {
			t.Errorf("%+v: exit code %d\n%s", c, code, out)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 || testenv.ReadFile(t, existing) != "mine" {
			t.Errorf("%+v: the folder changed, and holds %v", c, entries)
		}
	}
}

func TestInitQuotesPathsForTheShell(t *testing.T) {
	for dir, want := range map[string]string{".": "rules", "-x": "./-x/rules", "ann's app": `'ann'\''s app/rules'`} {
		if got := pathArgument(dir, "rules"); got != want {
			t.Errorf("pathArgument(%q) = %s, want %s", dir, got, want)
		}
	}
}

// The config is validated as it was written, and then runs on free ports and with a longer timeout.
func TestWhatInitWritesLimitsThroughEnvoy(t *testing.T) {
	dir := t.TempDir()
	mustRunWeir(t, "init", "--domain", "123", dir)
	config := filepath.Join(dir, starter.EnvoyFile)
	if out, err := exec.Command(testenv.Program(t, "envoy"), "--mode", "validate", "-c", config).CombinedOutput(); err != nil {
		t.Fatalf("envoy --mode validate: %v\n%s", err, out)
	}
	host, port, _ := strings.Cut(newServeCommand().Flag("grpc").DefValue, ":")
	if !strings.Contains(testenv.ReadFile(t, config), "{address: "+host+", port_value: "+port+"}") {
		t.Errorf("the config does not look for Weir at %s:%s", host, port)
	}

	// With these periods, no token comes back while the test runs.
	rules := filepath.Join(dir, starter.RulesFile)
	testenv.WriteFile(t, rules, strings.ReplaceAll(testenv.ReadFile(t, rules), "/minute", "/year"))
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", filepath.Dir(rules)}})
	envoy := testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Config: config, Weir: weir.GRPCAddr, Timeout: time.Minute,
		Upstream: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for _, name := range []string{"Limit", "Remaining", "Reset", "Policy"} {
				w.Header().Set("X-RateLimit-"+name, "the upstream's")
			}
		}),
	})

	for left := 99; left >= 0; left-- {
		r := testenv.Get(t, envoy.URL, "x-api-key", "k")
		if r.Status != http.StatusOK || !slices.Equal(r.Header.Values("X-RateLimit-Remaining"), []string{strconv.Itoa(left)}) ||
			len(r.Header.Values("X-RateLimit-Limit")) != 1 || len(r.Header.Values("X-RateLimit-Reset")) != 1 || r.Header.Get("X-RateLimit-Policy") != "" {
			t.Fatalf("with %d left: %+v", left, r)
		}
	}
	if r := testenv.Get(t, envoy.URL, "x-api-key", "k"); r.Status != http.StatusTooManyRequests || !strings.Contains(r.Body, "RATE_LIMIT_EXCEEDED") {
		t.Errorf("over the key's limit: %+v", r)
	}
	r := testenv.Get(t, envoy.URL, "x-api-key", "k", "content-type", "application/grpc")
	if got := r.Header.Get("grpc-status"); got != strconv.Itoa(int(codes.ResourceExhausted)) {
		t.Errorf("a gRPC client is refused with status %q", got)
	}
	// The address has paid for the 100 requests above, whatever address this one claims.
	if r := testenv.Get(t, envoy.URL, "x-forwarded-for", "192.0.2.1"); r.Header.Get("X-RateLimit-Remaining") != "199" {
		t.Errorf("without a key: %+v", r)
	}
}

func TestWhatInitWritesHoldsThroughEnvoy(t *testing.T) {
	dir := t.TempDir()
	mustRunWeir(t, "init", "--concurrent", "--settled", dir)
	// This window does not end while the test runs.
	rules := filepath.Join(dir, starter.RulesFile)
	testenv.WriteFile(t, rules, strings.Replace(testenv.ReadFile(t, rules), "fixed_window", "fixed_window, align: first_request", 1))
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", filepath.Dir(rules)}})
	finish := make(chan struct{})
	envoy := testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Config: filepath.Join(dir, starter.EnvoyFile), Weir: weir.GRPCAddr, Timeout: time.Minute,
		Upstream: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("x-tokens-used", "250")
			_ = http.NewResponseController(w).Flush() // the client has its headers, and the request goes on
			select {
			case <-finish:
			case <-r.Context().Done():
			}
		}),
	})
	expectLeft := func(slots, tokens string) {
		t.Helper()
		testenv.Eventually(t, slots+" slots and "+tokens+" tokens to be left", func() bool {
			out, _ := runWeir("ask", "--grpc", weir.GRPCAddr, "--domain", "api", "--cost", "0",
				"generic_key=in-flight, api_key=k", "generic_key=tokens, api_key=k")
			return strings.Contains(out, "a concurrent limit, "+slots+" left") && strings.Contains(out, "day, "+tokens+" left")
		})
	}

	var running []*http.Response
	for range 3 {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, envoy.URL, http.NoBody)
		req.Header.Set("x-api-key", "k")
		r, err := http.DefaultClient.Do(req)
		if err != nil || r.StatusCode != http.StatusOK {
			t.Fatal(r, err)
		}
		defer r.Body.Close()
		running = append(running, r)
	}
	if r := testenv.Get(t, envoy.URL, "x-api-key", "k"); r.Status != http.StatusTooManyRequests || !strings.Contains(r.Body, "CONCURRENCY_LIMIT_EXCEEDED") {
		t.Errorf("the fourth at once: %+v", r)
	}
	expectLeft("0", "97000")
	close(finish)
	for _, r := range running {
		if _, err := io.ReadAll(r.Body); err != nil {
			t.Fatal(err)
		}
	}
	expectLeft("3", "99250")
}
