package integration

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// customerLines writes a line for each of the first n customers.
func customerLines(prefix string, n int) string {
	var lines strings.Builder
	for i := range n {
		lines.WriteString(prefix + customerKey(i) + "\n")
	}
	return lines.String()
}

// The console is on one replica, and Envoy asks another, whose rule file differs by a comment.
func TestConsoleFindsAnythingInLongLists(t *testing.T) {
	const tieredRules = `
domain: api
matching: hierarchical
tiers: {from: api_key, default: free}
descriptors:
  - {key: tier, descriptors: [{key: api_key, rate_limit: {name: free, rate: 5/day}}]}
  - {key: tier, value: pro, descriptors: [{key: api_key, rate_limit: {name: pro, rate: 900/day}}]}
`
	redis, rules, otherRules := testenv.StartRedis(t), ruleFile(t, tieredRules), ruleFile(t, "# another copy"+tieredRules)
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", rules, "--redis", redis.URL, "--redis-timeout", longTimeout.String()}})
	s := startStack(t, redis, otherRules)
	members := filepath.Join(t.TempDir(), "members")
	testenv.WriteFile(t, members, customerLines("", 11_000))
	load := exec.Command(testenv.WeirBinary(t), "tier", "add", "--tier", "pro", "--file", members, "-m", "customer base")
	load.Env = testenv.Environ("WEIR_ADMIN=" + strings.TrimPrefix(weir.AdminURL, "http://"))
	if output, err := load.CombinedOutput(); err != nil {
		t.Fatalf("%v: %.1000s", err, output)
	}
	b := openBrowser(t, weir.AdminURL)

	awaitLimit := func(key, limit string) {
		b.t.Helper()
		testenv.Eventually(b.t, "Envoy to report a limit of "+limit, func() bool { return s.get(key, "/").Header.Get("x-ratelimit-limit") == limit })
	}
	key := customerKey(10_765)
	var name string // its masked one

	b.step("finds one of 11,000 entries, and has room for a block", func() {
		awaitLimit(key, "900")
		b.visit("Lists and tiers")
		b.see(".pager", "1–25 of 11,000")
		b.choose("Last")
		b.see(".pager", "10,976–11,000 of 11,000")
		b.search(key)
		b.seeCard("1 entry", "pro .*customer base")
		name = b.text("tbody a")
		b.choose(name)
		b.choose("Block")
		b.confirm("leaked", "Added 1 entry")
		testenv.Eventually(b.t, "Envoy to refuse the key", func() bool { return s.get(key, "/").Status == http.StatusForbidden })
	})
	b.step("finds a client deep in a bulk change", func() {
		b.visit("Audit log")
		b.seeCard("12 changes", "leaked")
		b.search(key)
		b.seeCard("2 changes", "add "+name+" .* leaked .* add "+name+" .* All 1,000 items customer base$")
		b.choose("All 1,000 items")
		b.choose("Last")
		b.see(".pager", "976–1,000 of 1,000")
		b.search(key)
		b.seeCard("1 item of the change", "What "+name+" .*pro")
	})
	b.step("leaves a page that has been emptied", func() {
		b.visit("Overrides")
		b.choose("Add overrides")
		b.paste("Descriptors", customerLines("api_key=", 1001))
		b.tabTo("Reason")
		b.see("dialog [role=alert]", "These are 1,001 lines, and one change takes 1,000.")
		b.paste("Descriptors", customerLines("api_key=", 27))
		b.confirm("a migration", "Added 27 entries")
		b.choose("Next")
		b.see(".pager", "26–27 of 27")
		b.choose("Remove all shown")
		b.confirm("done", "Removed 2 entries")
		b.seeCard("25 entries", "a migration")
		b.search("no such thing")
		b.see(".empty", "Nothing matches")
		b.paste("Search", "x")
		b.press(kb.Backspace)
		b.seeCard("25 entries", "a migration")
	})
	b.step("rolls back a replica whose files differ, and records the end", func() {
		mistaken := strings.Replace(tieredRules, "900/day", "90/day", 1)
		testenv.WriteFile(b.t, otherRules, "# another copy"+mistaken)
		awaitLimit(customerKey(100), "90")
		testenv.WriteFile(b.t, rules, mistaken)
		b.visit("Rules")
		b.seeCard("Domain api", " 90/day")
		b.holds(`[...document.querySelectorAll("button")].findLast(e => e.textContent === "Roll back").focus()`) // to the oldest version
		b.press(kb.Enter)
		b.confirm("a lost zero", "Rolled back")
		awaitLimit(customerKey(100), "900")
		b.choose("Return to the files")
		b.confirm("meant after all", "Removed 1 entry")
		awaitLimit(customerKey(100), "90")
		b.visit("Audit log")
		b.seeText("tbody tr", "remove .*roll.* meant after all$")
	})
	s.expectNoFailedCall()
}
