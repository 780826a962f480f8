package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func runWeir(args ...string) (output string, code int) {
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	code = exitCode(&out, root.Execute())
	return out.String(), code
}

func TestShippedRulesPassTheStrictCheck(t *testing.T) {
	t.Chdir(testenv.Root())
	folders, _ := filepath.Glob("examples/*/rules")
	checks := [][]string{{"--envoy", "envoy/envoy.yaml", "rules"}}
	for _, folder := range folders {
		args, envoy := []string{folder}, filepath.Join(folder, "..", "envoy.yaml")
		if _, err := os.Stat(envoy); err == nil {
			args = append(args, "--envoy", envoy)
		}
		checks = append(checks, args)
	}
	for _, args := range checks {
		if out, code := runWeir(append([]string{"check", "--strict"}, args...)...); code != exitFine || strings.Contains(out, "max_hold") || strings.Contains(out, "hits_addend") {
			t.Errorf("%v: exit code %d\n%s", args, code, out)
		}
	}
}

func TestCheckingPage(t *testing.T) {
	page := testenv.ReadFile(t, "docs/checking.md")
	t.Chdir(t.TempDir())
	for _, file := range regexp.MustCompile("(?s)`(\\w+\\.yaml)`:\n\n```yaml\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if err := os.WriteFile(file[1], []byte(file[2]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	examples := regexp.MustCompile("(?s)```console\n\\$ weir (.*?)\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	for _, example := range examples {
		if got, _ := runWeir(strings.Fields(example[1])...); got != example[2] {
			t.Errorf("weir %s printed\n%sbut the page shows\n%s", example[1], got, example[2])
		}
	}
}

func TestExitCodes(t *testing.T) {
	t.Chdir(testenv.Root())
	for command, want := range map[string]int{
		"check rules":                               exitFine,
		"check envoy/envoy.yaml":                    exitFindings,
		"check missing":                             exitCouldNotRun,
		"check --envoy missing rules":               exitCouldNotRun,
		"diff --exit-code rules rules":              exitFine,
		"diff --exit-code rules examples/llm/rules": exitFindings,
		"diff rules envoy/envoy.yaml":               exitCouldNotRun,
	} {
		if out, code := runWeir(strings.Fields(command)...); code != want {
			t.Errorf("weir %s: exit code %d, want %d\n%s", command, code, want, out)
		}
	}
}

// envoyWith returns a listener whose filter has the option, and sends one descriptor with the key.
func envoyWith(option, key string) string {
	return `{http_filters: [{name: envoy.filters.http.ratelimit, config: {domain: api, ` + option + `}}], route_config: {virtual_hosts: [
  {rate_limits: [{actions: [{request_headers: {header_name: x, descriptor_key: ` + key + `}}]}]}]}}`
}

func TestEveryEnvoyFlagCounts(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, "rules.yaml", "domain: api\ndescriptors: [{key: a, rate_limit: 1/s}, {key: b, rate_limit: 1/s}]")
	if err := os.Mkdir("envoy", 0o700); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, "envoy/a,1.yaml", envoyWith("", "a"))
	testenv.WriteFile(t, "envoy/b.yaml", envoyWith("", "b"))
	for flags, want := range map[string]int{
		"--envoy envoy/b.yaml":                        exitFindings,
		"--envoy envoy/a,1.yaml --envoy envoy/b.yaml": exitFine,
		"--envoy envoy":                               exitFine,
		"--envoy=":                                    exitFine,
		"--envoy missing --envoy envoy":               exitCouldNotRun,
	} {
		if out, code := runWeir(strings.Fields("check --strict rules.yaml " + flags)...); code != want {
			t.Errorf("%s: exit code %d, want %d\n%s", flags, code, want, out)
		}
	}
}

func TestAdviceOnHeadersFitsDropInMode(t *testing.T) {
	t.Chdir(t.TempDir())
	const rules = "domain: api\ndescriptors: [{key: a, rate_limit: {unit: second, requests_per_unit: 1}}]\n"
	testenv.WriteFile(t, "plain.yaml", rules)
	testenv.WriteFile(t, "headers.yaml", rules+"headers: x-ratelimit")
	testenv.WriteFile(t, "envoy.yaml", envoyWith("enable_x_ratelimit_headers: DRAFT_VERSION_03", "a"))
	for args, says := range map[string]string{
		"--compat plain.yaml":   "warnings: 0",
		"--compat headers.yaml": "each twice; remove this, or remove `headers` from the rules\n",
		"plain.yaml":            "for drop-in mode change neither, and check with --compat",
	} {
		if out, _ := runWeir(strings.Fields("check --envoy envoy.yaml " + args)...); !strings.Contains(out, says) {
			t.Errorf("%s: want %q in\n%s", args, says, out)
		}
	}
	t.Setenv("LIMIT_RESPONSE_HEADERS_ENABLED", "true")
	for name, want := range map[string]int{"RateLimit-Limit": exitFine, "X-RateLimit-Limit": exitFindings} {
		t.Setenv("LIMIT_LIMIT_HEADER", name)
		if out, code := runWeir("check", "--strict", "--compat", "--envoy", "envoy.yaml", "plain.yaml"); code != want {
			t.Errorf("with the header %s: exit code %d, want %d\n%s", name, code, want, out)
		}
	}
}
