package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
)

// sh runs a command line, in which weir is this package's.
func sh(line string, env ...string) (output string, code int) {
	cmd := exec.Command("sh", "-c", line)
	cmd.Env = testenv.Environ(append(env, "GORACE=atexit_sleep_ms=0")...)
	text, _ := cmd.CombinedOutput()
	return string(text), cmd.ProcessState.ExitCode()
}

// expectRun fails unless line exits with code and prints the texts in order.
func expectRun(t *testing.T, env []string, line string, code int, texts ...string) string {
	t.Helper()
	output, got := sh(line, env...)
	rest, found := output, true
	for i := 0; found && i < len(texts); i++ {
		_, rest, found = strings.Cut(rest, texts[i])
	}
	if got != code || !found {
		t.Fatalf("%s\nexited with %d, want %d and %q in:\n%s", line, got, code, texts, output)
	}
	return output
}

// remoteExamples are those in the help of the commands that call the admin API.
func remoteExamples(t *testing.T, cmd *cobra.Command) (lines []string) {
	if cmd.Flag("token-file") != nil {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		lines = strings.Split(cmd.Example, "\n")
	}
	for _, child := range cmd.Commands() {
		lines = append(lines, remoteExamples(t, child)...)
	}
	return lines
}

const controls = "\x1b[2J\r\u009b\u202e"

// answerWithControls is an answer to any request, with controls in the fields that tables show.
func answerWithControls() map[string]any {
	row := func() map[string]any {
		fields := map[string]any{"id": "5f2c9a1e"}
		for name := range strings.FieldsSeq("name client summary reason limit domain shape hash what text yaml address kind replica why") {
			fields[name] = controls
		}
		return fields
	}
	answer := row()
	for name := range strings.FieldsSeq("entries bans rows shapes limits refusals records replicas versions shards") {
		answer[name] = []any{row()}
	}
	answer["explanation"], answer["changes"] = row(), []any{map[string]any{"text": controls}}
	return answer
}

func TestEveryOperationHasACommand(t *testing.T) {
	var called sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		called.Store(strings.ToLower(r.Method)+" "+strings.TrimPrefix(r.URL.Path, wire.Prefix), true)
		if strings.HasSuffix(r.URL.Path, "/recordings") {
			_, _ = w.Write(recording.AppendStatus(nil, recording.Status{Gaps: []string{controls}, Ended: recording.EndedOnTime}, time.Now()))
			return
		}
		_ = json.NewEncoder(w).Encode(answerWithControls())
	}))
	defer server.Close()
	t.Chdir(t.TempDir()) // some examples write files
	for _, example := range remoteExamples(t, newRootCommand()) {
		for _, line := range []string{example, example + " --json"} {
			output, code := sh(line, "WEIR_ADMIN="+server.URL)
			if code >= exitCouldNotRun || output == "" || strings.ContainsAny(output, "\x1b\r\u009b\u202e") {
				t.Errorf("%s exited with %d, and printed %q", line, code, output)
			}
		}
	}

	var document struct{ Paths map[string]map[string]any }
	if err := yaml.Unmarshal([]byte(testenv.ReadFile(t, "internal/admin/openapi.yaml")), &document); err != nil || len(document.Paths) == 0 {
		t.Fatalf("found no paths: %v", err)
	}
	for path, methods := range document.Paths {
		for method := range methods {
			if _, ok := called.LoadAndDelete(method + " " + path); !ok {
				t.Errorf("no command's example calls %s %s", method, path)
			}
		}
	}
	for operation := range called.Range {
		t.Errorf("a command calls %s, which the API does not have", operation)
	}
}

func TestFailedBatchSaysHowFarItGot(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request wire.AddRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Entries) < batchSize && !request.DryRun {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(wire.Failure{Error: wire.Problem{Message: "away" + controls}})
	}))
	defer server.Close()
	expectRun(t, []string{"WEIR_ADMIN=" + server.URL}, fmt.Sprintf("seq %d | weir tier add --tier pro -f - -m why", batchSize+1),
		exitCouldNotRun, "the first 1000 of 1001 items are done", `away\x1b[2J\r`)
}

func TestBadInputSendsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was called", r.URL) }))
	defer server.Close()
	for line, says := range map[string]string{
		"weir reset api_key=k1":                                 "say why with --reason",
		"weir inspect":                                          "give either descriptors",
		"weir inspect api_key=k1 --ref abc":                     "give either descriptors",
		"weir lift -m why":                                      "at least one id",
		"weir blacklist add -m why":                             "say what to add",
		"weir blacklist add 'a=1, b=2' -m why":                  "one key=value",
		"weir blacklist ad":                                     "unknown command",
		"weir status --token secret":                            "unknown flag",
		"weir status --token-file absent":                       "--token-file",
		"WEIR_TOKEN='ann secret' weir status":                   "give the secret alone",
		"weir rollback abc --undo -m why":                       "takes no version",
		`printf 'a=1\n#\nb\n' | weir whitelist add -f - -m why`: "line 3",
		// An empty list of clients must not turn into an override for everybody.
		"true | weir override add --limit free --multiplier 2 -f - -m why": "holds no items",
		"weir override add --limit free --multiplier 2 --ref= -m why":      "--ref is empty",
	} {
		expectRun(t, []string{"WEIR_ADMIN=" + server.URL}, line, exitCouldNotRun, says)
	}
}
