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
		if out, code := runWeir(append([]string{"check", "--strict"}, args...)...); code != exitFine {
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
