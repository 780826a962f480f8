package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// An example accounts for the shell blocks of a page that start with some text.
// It names the test of that page which runs them, or says why none can.
type example struct{ page, starts, test, notRun string }

func examples() []example {
	const docker, cluster = "needs Docker", "needs a Kubernetes cluster"
	return []example{
		{page: "README.md", starts: "make run\n", test: "TestReadmeQuickStart"},
		{page: "README.md", starts: "for i in", test: "TestReadmeQuickStart"},
		{page: "docs/admin.md", starts: "curl -s", test: "TestTheManualsExamples"},
		{page: "docs/checking.md", starts: "$ weir", test: "TestCheckingPage"},
		{page: "docs/choosing-limits.md", starts: "weir record", test: "TestPageOnChoosingLimits"},
		{page: "docs/choosing-limits.md", starts: "$ ", test: "TestPageOnChoosingLimits"},
		{page: "docs/descriptors.md", starts: "$ weir", test: "TestPageOnDescriptors"},
		{page: "docs/installing.md", starts: "$ weir init", test: "TestInitOnTheInstallingPage"},
		{page: "docs/kubernetes.md", starts: "helm install", test: "TestDocumentedInstallsRender"}, // as helm template
		{page: "docs/library.md", starts: "go mod edit -replace", test: "TestASeparateModuleLimitsWithTheLibrary"},
		{page: "docs/migrating.md", starts: "weir import", test: "TestPageOnMigrating"},
		{page: "docs/migrating.md", starts: "weir serve", test: "TestPageOnMigrating"},
		{page: "docs/observability.md", starts: "OTEL_", test: "TestPageOnTracing"},
		{page: "docs/observability.md", starts: "promtool", test: "TestPageOnAlerts"},
		{page: "docs/on-call.md", starts: "$ ", test: "TestPageOnCall"},
		{page: "docs/running.md", starts: "weir serve", test: "TestPageOnRunning"},
		{page: "docs/testing-rules.md", starts: "$ ", test: "TestPageOnTestingRules"},
		{page: "docs/tutorial.md", starts: "", test: "TestTutorial"}, // every block
		{page: "examples/README.md", starts: "weir test", test: "TestPageOnRecipes"},

		{page: "docs/developing.md", starts: "make differential", notRun: "needs envoyproxy/ratelimit's binary"},
		{page: "docs/failures.md", starts: "go test ./test/integration -run '^$' -bench", notRun: "a benchmark, which make bench runs"},
		{page: "docs/migrating.md", starts: "docker build", notRun: docker},
		{page: "docs/migrating.md", starts: "kubectl set image", notRun: cluster},
		{page: "docs/migrating.md", starts: "kubectl rollout restart", notRun: cluster},
	}
}

var command = regexp.MustCompile(`^(\$|weir|make|go|git|curl|docker|kubectl|helm|sudo) `)

// isShell also finds commands in a block that does not own up to them.
func (b block) isShell() bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "shell", "console"}, b.language) || command.MatchString(b.text)
}

func TestEveryShellBlockIsAccountedFor(t *testing.T) {
	all, used := examples(), map[int]bool{}
	for name, page := range readAll(t, ".md") {
		_, blocks := split(page)
		for _, b := range blocks {
			if !b.isShell() {
				continue
			}
			i := slices.IndexFunc(all, func(e example) bool { return e.page == name && strings.HasPrefix(b.text, e.starts) })
			if used[i] = true; i < 0 {
				t.Errorf("%s: run this block from a test, and name that test in examples():\n%s", name, b.text)
			}
		}
	}
	for i, e := range all {
		if !used[i] {
			t.Errorf("%s no longer has a block that starts with %q", e.page, e.starts)
		}
	}
}

func TestNamedTestsReadTheirPages(t *testing.T) {
	sources := readAll(t, "_test.go")
	for _, e := range examples() {
		reads := false
		for _, source := range sources {
			_, rest, _ := strings.Cut(source, "\nfunc "+e.test+"(")
			body, _, _ := strings.Cut(rest, "\n}\n")
			reads = reads || e.test != "" && strings.Contains(body, e.page+`"`)
		}
		if !reads && e.notRun == "" {
			t.Errorf("there is no test %s that reads %s", e.test, e.page)
		}
	}
}
