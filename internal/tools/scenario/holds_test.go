package scenario

import (
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

const holdingRules = `domain: t
descriptors:
  - {key: slots, rate_limit: {concurrent: 2, max_hold: 1m}}
  - {key: tokens, rate_limit: {rate: 1000/day, algorithm: fixed_window, charge: settled, max_hold: 1m}}
  - {key: cents, rate_limit: {rate: 100/day, algorithm: fixed_window, charge: settled}}
  - {key: bytes, rate_limit: {rate: 100/day, algorithm: fixed_window, charge: always}}
  - {key: plain, rate_limit: 100/day}
`

// runSteps runs one test against holdingRules. Its first step is on line 4.
func runSteps(t *testing.T, steps ...string) *Report {
	t.Helper()
	set, err := rules.Parse([]rules.File{{Path: "r", Data: []byte(holdingRules)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	tests, err := parse("f", []byte(oneStep(strings.Join(steps, "\n  - "))))
	if err != nil {
		t.Fatal(err)
	}
	report := &Report{}
	if err := report.run(tests, set, nil); err != nil {
		t.Fatal(err)
	}
	return report
}

func TestRequestsThatLast(t *testing.T) {
	left := func(key, n string) string { return "{send: " + key + "=a, cost: 0, expect: {remaining: " + n + "}}" }
	for name, steps := range map[string][]string{
		"closing frees all the slots of a name": {
			"{send: slots=a, keep: x, expect: {code: none}}",
			"{send: slots=a, times: 3, keep: x, expect: {allowed: 1, code: CONCURRENCY_LIMIT_EXCEEDED, retry_after: 1s}}",
			"close: x", "{send: slots=a, times: 3, expect: {allowed: 2}}",
		},
		"the oldest is closed first": {
			"{send: tokens=a, cost: 100, keep: x}", "{send: tokens=a, cost: 300, keep: x}",
			"{close: x, times: 1, used: 0}", left("tokens", "700"), "{close: x, used: 5}", left("tokens", "995"),
		},
		"a slot lapses": {
			"{send: slots=a, times: 2}", "advance: 59s", "{send: slots=a, expect: refused}",
			"advance: 1s", "{send: slots=a, times: 3, expect: {allowed: 2}}",
		},
		"an estimate stands without `used`": {"{send: tokens=a, cost: 400, keep: x}", "close: x", left("tokens", "600")},
		"a late report is charged whole":    {"{send: tokens=a, cost: 400, keep: x}", "advance: 2m", "{close: x, used: 50}", left("tokens", "550")},
		"each descriptor has its own use": {
			"{send: [tokens=a, cents=a, bytes=a], cost: 40, keep: x}", "{close: x, used: [7, 3, none]}",
			left("tokens", "993"), left("cents", "97"), left("bytes", "60"),
		},
		"a report with no cost does not hide one that has it": {
			"{send: [{descriptor: tokens=a, cost: 0}, tokens=a], cost: 400, keep: x}", "{close: x, used: [none, 7]}", left("tokens", "993"),
		},
		"a request with no ticket still reports": {"{send: bytes=a, cost: 0, keep: x}", "{close: x, used: 30}", left("bytes", "70")},
		"a report has its request's override": {
			"{send: tokens=a, override: 50/hour, cost: 40, keep: x}", "{close: x, used: 1}",
			"{send: tokens=a, override: 50/hour, cost: 0, expect: {remaining: 49}}",
		},
	} {
		if report := runSteps(t, steps...); report.Passed != 1 {
			t.Errorf("%s:\n%s", name, report)
		}
	}
}

func TestClosingMoreThanAreOpenFails(t *testing.T) {
	got := runSteps(t, "{send: slots=a, times: 3, keep: x, expect: {allowed: 2}}", "advance: 1s", "{close: x, times: 3}").String()
	for _, want := range []string{"f:6:13: the count of open `x` requests is 2, expected at least 3", "the last answer was over_limit"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	if got := runSteps(t, "{send: slots=a, keep: x, expect: allowed}", "close: x", "close: x"); got.Failed != 1 {
		t.Errorf("closing twice:\n%s", got)
	}
}

func TestUseThatNothingCountsFails(t *testing.T) {
	for _, key := range []string{"plain", "unknown"} {
		send := "{send: " + key + "=a, keep: x, expect: allowed}"
		const want = "f:5:13: what a `x` request holds is nothing, expected an estimate for `used` to replace"
		if got := runSteps(t, send, "{close: x, used: 5}").String(); !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
		if got := runSteps(t, send, "close: x"); got.Passed != 1 {
			t.Errorf("closing with no use:\n%s", got)
		}
	}
}

func TestMistakesInClosing(t *testing.T) {
	const kept = "{send: a=1, keep: x, expect: allowed}\n  - "
	for steps, want := range map[string]string{
		"close: x":        ":4:12: no earlier step of this test keeps `x`; add `keep`",
		kept + "close: y": ":5:12: no earlier step of this test keeps `y`; the names so far are x",
		kept + "close: x\n- name: m\n  steps: [close: x]": ":7:18: no earlier step of this test keeps `x`",
		kept + "close: [x]":                   "`close` must be text",
		kept + "{close: x, cost: 5}":          "give what the request has used as `used`",
		kept + "{close: x, expect: allowed}":  "`expect` cannot stand beside `close`",
		kept + "{close: x, used: -1}":         "`used` must be a whole number",
		kept + "{close: x, used: [1, 2]}":     "an item for each descriptor of `x`, which has 1",
		kept + "{send: [a=1, b=2], keep: x}":  "another number of descriptors",
		"{send: a=1, keep: }\n  - close: x":   "keeps `x`; add `keep`",
		"{send: a=1, used: 5}":                "`used` belongs in a later step",
		"{send: a=1, times: 100001, keep: x}": "at most 100000 requests",
	} {
		if _, err := parse("f", []byte(oneStep(steps))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want %s", steps, err, want)
		}
	}
}
