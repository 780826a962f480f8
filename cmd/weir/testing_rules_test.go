package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The page's files are written out, and its commands must print what it shows. `...` stands for any text.
func TestPageOnTestingRules(t *testing.T) {
	page, err := os.ReadFile("../../docs/testing-rules.md")
	if err != nil {
		t.Fatal(err)
	}
	script := `env WEIR_GRPC=unix://weir.sock WEIR_HTTP=127.0.0.1:0 WEIR_ADMIN=127.0.0.1:0
exec sh -c 'exec weir serve 2>log' &
await log listening
`
	for _, block := range regexp.MustCompile("(?s)```console\n\\$ (.*?)```").FindAllStringSubmatch(string(page), -1) {
		for example := range strings.SplitSeq(strings.TrimSpace(block[1]), "\n$ ") {
			command, output, _ := strings.Cut(example, "\n")
			pattern := strings.NewReplacer("\n", `\n`, `\.\.\.`, ".*").Replace(regexp.QuoteMeta(output))
			script += fmt.Sprintf("exec sh -c '%s; test $? -lt 2'\nstdout '\\A%s\\n\\z'\n", strings.ReplaceAll(command, "'", "''"), pattern)
		}
	}
	if shown := strings.Count(string(page), "\n$ "); shown == 0 || strings.Count(script, "\nstdout ") != shown {
		t.Fatalf("the page shows %d commands, but the script is:\n%s", shown, script)
	}
	script += "signal TERM\nwait\n"
	for _, file := range regexp.MustCompile("(?s)```yaml\n(# (\\S+)\n.*?)```").FindAllStringSubmatch(string(page), -1) {
		script += "-- " + file[2] + " --\n" + file[1]
	}
	path := filepath.Join(t.TempDir(), "page.txtar")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files: []string{path},
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"await": await, "signal": signalBackground},
	})
}
