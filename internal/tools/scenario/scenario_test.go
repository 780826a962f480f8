package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

const shippedRules = "../../../rules"

func plainServer() Server {
	return Server{Load: func(path string) (*rules.Set, error) { return rules.Load(path, rules.Options{}) }}
}

func runText(t *testing.T, text string) (*Report, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a_test.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return RunPaths([]string{path}, shippedRules, plainServer())
}

func oneStep(step string) string { return "tests:\n- name: n\n  steps:\n  - " + step }

func TestShippedRules(t *testing.T) {
	if report, err := RunPaths([]string{shippedRules}, "", plainServer()); err != nil || report.Failed > 0 {
		t.Fatal(report, err)
	}
}

func TestEveryFactCanFail(t *testing.T) {
	report, err := runText(t, oneStep("{send: api_key=k, expect: {allowed: 0, refused: 1, shadow_refused: 1, reason: over_limit, limit: pro, warning: pro, remaining: 1, retry_after: 1s}}"))
	if err != nil || report.Failed != 1 || len(report.Tests[0].Failures) != 8 {
		t.Fatal(report, err)
	}
}

func TestMistakes(t *testing.T) {
	wide := func(alias string) string { return strings.Repeat(", "+alias, 150) }
	for text, want := range map[string]string{
		"":                                                                            ":1:1: the file holds no tests",
		"tests: []":                                                                   ":1:8: `tests` must be a list",
		oneStep("send: a=1"):                                                          ":2:3: the test expects nothing",
		oneStep("{send: a=1, expct: allowed}"):                                        ":4:17: unknown key `expct`",
		oneStep("{send: a=1, expect: {}}"):                                            ":4:25: `expect` must be",
		oneStep("{send: a, expect: allowed}"):                                         `:4:12: entry 1 has no "="`,
		oneStep("{send: a=1, times: 0}"):                                              ":4:24: `times` must be",
		oneStep("{send: a=1, send: a=2}"):                                             ":4:17: `send` is given twice",
		oneStep("{send: a=1, advance: 1s}"):                                           "a step of its own",
		oneStep("{send: a=1, override: soon}"):                                        "must be a rate",
		oneStep("{send: a=1, expect: {headers: {}}}"):                                 "`headers` must be a mapping",
		oneStep("{send: a=1, expect: {headers: {a: }}}"):                              "a header's value must be",
		oneStep("{send: a=1, expect: {headers: {a: 1, A: 2}}}"):                       "`a` is given twice",
		oneStep("{send: a=1, expect: {headers: {retry_after: none}}}"):                "Weir never sends `retry_after`",
		oneStep("{send: a=1, expect: {body: {error: {}}}}"):                           "`body` must be",
		oneStep("{send: a=1, expect: {body: }}"):                                      "`body` must be",
		oneStep("{send: a=1, expect: {body: &b {a: *b}}}"):                            "inside its own anchor",
		oneStep("{send: a=1, expect: {body: {" + strings.Repeat("a", 200) + ": 1}}}"): "so long a name",
		"start: 2030-01-30 00:00:00":                                                  "with its zone",
		oneStep("advance: -1s"):                                                       "must be a duration",
		oneStep("advance: 99999999d"):                                                 "must be a duration",

		"domain: apo\n" + oneStep("{send: a=1, expect: allowed}"):                                                   `:3:3: the rules have no domain "apo"`,
		"tests: [&t {name: n, steps: [&s {send: [&d a=1" + wide("*d") + "]}" + wide("*s") + "]}" + wide("*t") + "]": "expands to more than",
	} {
		if _, err := runText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: %.200v; want %s", text, err, want)
		}
	}
}
