package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// The page goes from no rules to enforced ones. Its recording is then replaced by the seeded one that it shows.
func TestPageOnChoosingLimits(t *testing.T) {
	const page, ask = "docs/choosing-limits.md", "weir ask 'api_key=sk_live_first, endpoint=/'"
	t.Chdir(t.TempDir())
	rules, _ := filepath.Abs("rules")
	if err := os.Mkdir(rules, 0o755); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, filepath.Join(rules, "api.yaml"), regexp.MustCompile("(?s)# rules/api.yaml\n[^`]*").FindString(testenv.ReadFile(t, page)))
	o := startService(t, rules, testenv.FreeAddr(t))

	record := strings.Replace(shownCommand(t, page, "weir record"), "10m", "1h", 1)
	o.run(record+" & until grep -qs first traffic.jsonl; do "+ask+" >/dev/null; sleep 0.2; done; kill $!; wait $!", exitFine, "Dropped: 0", "it was interrupted")
	o.run("weir audit", exitFine, "record", "choosing limits")
	o.run("cat traffic.jsonl | weir suggest", exitFindings, "too little traffic")

	testenv.WriteFile(t, filepath.Join(rules, "../traffic.jsonl"), testenv.Crowd{Seed: 1, Ordinary: 200, Scrapers: 1, Length: 10 * time.Minute}.Recording())
	o.runAsShown(page)
	o.await("for i in 1 2 3 4 5; do "+ask+"; done", "429|OVER_LIMIT|refused")
	o.run("cat report.html summary.md", exitFine, "Refusals over time", "| Newly refused |")
}

func TestReplayFailsOnlyAboveTheShareThatIsGiven(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"calls.jsonl": strings.Repeat(testenv.RecordedCall(0, "", "user", "u"), 4),
		"old.yaml":    "domain: api\ndescriptors: [{key: user, rate_limit: 3/day}]",
		"new.yaml":    "domain: api\ndescriptors: [{key: user, rate_limit: 2/day}]",
	} {
		testenv.WriteFile(t, name, text)
	}
	const replay = "gzip < calls.jsonl | weir replay - --rules new.yaml --against old.yaml "
	expectRun(t, nil, replay+"--max-newly-refused 25% --json", exitFine, `"allowed": 2`, `"refused": 2`)
	expectRun(t, nil, replay+"--max-newly-refused 24%", exitFindings, "25% of all")
	expectRun(t, nil, replay+"--max-newly-refused 0.1", exitCouldNotRun, "with its sign")
	expectRun(t, nil, replay+"--html calls.jsonl", exitCouldNotRun, "would overwrite")
	expectRun(t, nil, "weir replay new.yaml --rules new.yaml", exitCouldNotRun, "new.yaml: line 1")
}
