package integration

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// The tutorial is followed from top to bottom in one shell. Only the ports, the folder and the timeouts differ.
// A yaml block is a new file and a diff block is an edit, both of the file that the text has named last.
func TestTutorial(t *testing.T) {
	page := testenv.ReadFile(t, "docs/tutorial.md")
	r := newReader(t)
	page = strings.NewReplacer(
		"~/limits", r.folder,
		"http.server 8000", "http.server "+testenv.Port(r.service),
		"127.0.0.1:10000", r.envoy,
	).Replace(page)

	var file string
	for _, step := range tutorialStep.FindAllStringSubmatch(page, -1) {
		named, language, text := step[1], step[2], step[3]
		switch language {
		case "":
			file = filepath.Join(r.folder, named)
		case "yaml":
			testenv.WriteFile(t, file, text)
		case "diff":
			r.edit(file, text)
		case "sh":
			for line := range strings.Lines(text) {
				r.do(strings.TrimSpace(line))
			}
		case "console":
			for example := range strings.SplitSeq(strings.TrimPrefix(text, "$ "), "\n$ ") {
				command, shown, _ := strings.Cut(example, "\n")
				r.expect(command, shown)
			}
		default:
			t.Fatalf("the test cannot follow a block of %s", language)
		}
	}

	r.do("wait") // returns only if the page has stopped all that it started
	r.expect("git status --short rules envoy-ratelimit.yaml", "")
}

var tutorialStep = regexp.MustCompile("(?ms)`([\\w/-]+\\.yaml)`:$|^```(\\w+)\n(.*?)^```$")

// A reader types the tutorial's commands into a shell.
type reader struct {
	t        *testing.T
	shell    *testenv.Process
	keyboard io.Writer
	folder   string
	serving  bool

	service, weirGRPC, weirHTTP, envoy, envoyAdmin string // host:port
}

func newReader(t *testing.T) *reader {
	for _, program := range []string{"curl", "envoy", "git", "python3"} {
		testenv.Program(t, program)
	}
	build(t)
	r := &reader{
		t: t, folder: filepath.Join(t.TempDir(), "limits"),
		service: testenv.FreeAddr(t), weirGRPC: testenv.FreeAddr(t), weirHTTP: testenv.FreeAddr(t),
		envoy: testenv.FreeAddr(t), envoyAdmin: testenv.FreeAddr(t),
	}
	gitConfig := filepath.Join(t.TempDir(), "gitconfig")
	testenv.WriteFile(t, gitConfig, "[user]\nname = test\nemail = test@example.com\n[safe]\ndirectory = *\n")
	cmd := shell("exec bash", "GIT_CONFIG_GLOBAL="+gitConfig, "no_proxy=127.0.0.1",
		"WEIR_GRPC="+r.weirGRPC, "WEIR_HTTP="+r.weirHTTP, "WEIR_ADMIN="+testenv.FreeAddr(t), "WEIR_DRAIN=0s")
	keyboard, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	r.keyboard, r.shell = keyboard, testenv.StartScript(t, cmd)
	r.do(`trap 'kill $(jobs -p) 2>/dev/null; wait; tail -n 20 *.log' EXIT`)
	return r
}

var exitCode = regexp.MustCompile(`\[exit (\d+)\]\n$`)

// enter types a command, and waits for its output and its exit code.
func (r *reader) enter(command string) (output, code string) {
	r.t.Helper()
	before := len(r.shell.Logs())
	if _, err := fmt.Fprintf(r.keyboard, "{ %s\n} </dev/null; echo \"[exit $?]\"\n", command); err != nil {
		r.t.Fatal(err)
	}
	testenv.Eventually(r.t, command, func() bool {
		output = r.shell.Logs()[before:]
		return exitCode.MatchString(output)
	})
	end := exitCode.FindStringSubmatch(output)
	return strings.TrimSuffix(output, end[0]), end[1]
}

// do runs a command that must succeed. If it starts a server, do waits for that as a person would.
func (r *reader) do(command string) {
	r.t.Helper()
	if output, code := r.enter(command); code != "0" {
		r.t.Fatalf("%s exited with %s:\n%s", command, code, output)
	}
	switch {
	case command == "weir init":
		r.adaptEnvoyConfig()
	case strings.HasPrefix(command, "python3 "):
		r.shell.WaitForOK("http://" + r.service)
	case strings.HasPrefix(command, "weir serve "):
		r.shell.WaitForOK("http://" + r.weirHTTP + "/readyz")
		r.serving = true
	case strings.HasPrefix(command, "envoy "):
		r.shell.WaitForOK("http://" + r.envoyAdmin + "/ready")
	}
}

// expect compares a command's output with the page's, in which `...` stands for any text. Spacing does not count.
func (r *reader) expect(command, shown string) {
	r.t.Helper()
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := strings.NewReplacer(` \.\.\. `, " (.* )?", `\.\.\.`, ".*").Replace(regexp.QuoteMeta(oneLine(shown)))
	output, _ := r.enter(command)
	if !regexp.MustCompile("^" + pattern + "$").MatchString(oneLine(output)) {
		r.t.Fatalf("%s printed\n%s\nbut the page shows\n%s", command, output, shown)
	}
}

// edit applies a diff block, and waits until a running Weir has loaded a change to its rules.
func (r *reader) edit(file, diff string) {
	r.t.Helper()
	var before, after string
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	if !r.serving || strings.HasSuffix(file, "_test.yaml") {
		r.replace(file, "\n"+before, "\n"+after)
		return
	}
	loaded := r.timesLoaded()
	r.replace(file, "\n"+before, "\n"+after)
	testenv.Eventually(r.t, "Weir to load the edit", func() bool { return r.timesLoaded() > loaded })
}

func (r *reader) timesLoaded() int {
	return strings.Count(testenv.ReadFile(r.t, filepath.Join(r.folder, "weir.log")), "rules loaded")
}

// adaptEnvoyConfig moves the ports, and lengthens the timeout, since Envoy admits a request whose check timed out.
func (r *reader) adaptEnvoyConfig() {
	config := filepath.Join(r.folder, "envoy-ratelimit.yaml")
	for port, addr := range map[string]string{"8000": r.service, "8081": r.weirGRPC, "9901": r.envoyAdmin, "10000": r.envoy} {
		r.replace(config, "port_value: "+port+"}", "port_value: "+testenv.Port(addr)+"}")
	}
	r.replace(config, "timeout: 0.25s", "timeout: 30s")
}

func (r *reader) replace(file, old, text string) {
	r.t.Helper()
	content := testenv.ReadFile(r.t, file)
	if n := strings.Count(content, old); n != 1 {
		r.t.Fatalf("%s has this %d times, want once:\n%s", file, n, old)
	}
	testenv.WriteFile(r.t, file, strings.Replace(content, old, text, 1))
}
