package integration

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestRecipesPassTheirScenariosAndChecks(t *testing.T) {
	folders, err := filepath.Glob(filepath.Join(testenv.Root(), "examples", "*", "rules"))
	if err != nil || len(folders) == 0 {
		t.Fatalf("found no recipes: %v", err)
	}
	index := testenv.ReadFile(t, "examples/README.md")
	for _, rules := range folders {
		name := filepath.Base(filepath.Dir(rules))
		t.Run(name, func(t *testing.T) {
			if !strings.Contains(index, "]("+name+"/)") {
				t.Error("examples/README.md does not list this recipe")
			}
			check := []string{"check", "--strict", rules}
			config := filepath.Join(filepath.Dir(rules), "envoy.yaml")
			if _, err := os.Stat(config); err == nil {
				check = append(check, "--envoy", config)
			}
			for _, args := range [][]string{{"test", rules}, check} {
				cmd := exec.Command(testenv.WeirBinary(t), args...)
				cmd.Env = testenv.Environ()
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Errorf("weir %s: %v\n%s", args[0], err, output)
				}
			}
		})
	}
}

var shortPeriod = regexp.MustCompile(`/(minute|hour|day|month)\b`)

// startRecipe runs a folder of examples/ behind its own Envoy config. Minutes,
// hours, days and months become years, so that no bucket refills while a test counts.
func startRecipe(t *testing.T, name string, options testenv.EnvoyOptions) *stack {
	t.Helper()
	return startRecipeWith(t, name, shortPeriod.ReplaceAllString(recipeRules(t, name), "/year"), options)
}

func recipeRules(t *testing.T, name string) string {
	t.Helper()
	return testenv.ReadFile(t, filepath.Join("examples", name, "rules", name+".yaml"))
}

// startRecipeWith runs other rules behind a recipe's Envoy config.
func startRecipeWith(t *testing.T, name, rules string, options testenv.EnvoyOptions) *stack {
	t.Helper()
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, rules)}})
	options.Config, options.Weir, options.Timeout = filepath.Join("examples", name, "envoy.yaml"), weir.GRPCAddr, longTimeout
	s := &stack{t: t, weir: weir, envoy: testenv.StartEnvoy(t, options)}
	t.Cleanup(s.expectNoFailedCall)
	return s
}

// send is get with any method and a body. The target goes out as it is spelled.
func (s *stack) send(method, target, body string, headers ...string) testenv.Response {
	s.t.Helper()
	request, err := http.NewRequest(method, s.envoy.URL+target, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	response, err := (&http.Client{Timeout: 2 * longTimeout}).Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return testenv.Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// expectRoomFor checks that n requests get the status, and the next one 429.
func expectRoomFor(t *testing.T, n, status int, send func(i int) testenv.Response) {
	t.Helper()
	for i := range n + 1 {
		if i == n {
			status = http.StatusTooManyRequests
		}
		if r := send(i); r.Status != status {
			t.Fatalf("request %d, with room for %d: status %d, want %d (body %q)", i+1, n, r.Status, status, r.Body)
		}
	}
}

// expectStatuses sends each spelling, and checks the status that it gets.
func expectStatuses(t *testing.T, want map[string]int, send func(spelling string) testenv.Response) {
	t.Helper()
	for spelling, status := range want {
		if r := send(spelling); r.Status != status {
			t.Errorf("%q: status %d, want %d (body %q)", spelling, r.Status, status, r.Body)
		}
	}
}

// echoHeader is an upstream that answers with the values of a request header.
func echoHeader(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, strings.Join(r.Header.Values(name), ","))
	})
}
