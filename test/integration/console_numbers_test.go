package integration

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const numbersRules = `
domain: api
matching: hierarchical
descriptors:
  - key: api_key
    rate_limit: {name: per-key, rate: 1000/day}
    descriptors:
      - {key: endpoint, value: /export, rate_limit: {name: export, rate: 2/day}}
  - {key: remote_address, value: 192.0.2.1, rate_limit: {name: one-address, rate: 1/day}}
`

// awaitOutput runs a command against a replica until what it prints matches the pattern.
func awaitOutput(t *testing.T, weir *testenv.Weir, command, pattern string) {
	t.Helper()
	var output []byte
	matched := false
	defer func() {
		if !matched {
			t.Logf("weir %s printed:\n%s", command, output)
		}
	}()
	testenv.Eventually(t, "weir "+command+" to print "+pattern, func() bool {
		cmd := exec.Command(testenv.WeirBinary(t), strings.Fields(command)...)
		cmd.Env = testenv.Environ("WEIR_ADMIN=" + strings.TrimPrefix(weir.AdminURL, "http://"))
		output, _ = cmd.CombinedOutput() // status exits with 1 when it finds a problem
		matched = regexp.MustCompile(pattern).Match(output)
		return matched
	})
}

func TestConsoleCountsTrafficThroughEnvoy(t *testing.T) {
	redis, rules := testenv.StartRedis(t), ruleFile(t, numbersRules)
	stacks := []*stack{startStack(t, redis, rules), startStack(t, redis, rules)}
	for _, s := range stacks {
		s.admitted(15, "hammering_key_01", "/export")
		s.admitted(6, "steady_key_00001", "/")
		s.admitted(4, "modest_key_00001", "/")
		s.admitted(1, "", "/")
		s.expectNoFailedCall()
	}
	weir := stacks[0].weir
	b := openBrowser(t, weir.AdminURL)
	b.seeCard("Top consumers", `Last \d+ s Client Allowed api_key=stea\S+ 12 api_key=mode\S+ 8 api_key=hamm\S+ 2$`)
	b.seeCard("Allowed per second", `24 in the last \d+ s$`)
	b.seeCard("Refused per second", `28 in the last \d+ s$`)
	b.seeCard("Unmatched descriptors", `Shape Seen anonymous, remote_address api 2 first [^,]+ ago$`)
	b.seeCard("Unlimited as expected", `Shape Seen remote_address api, as expected 52 first`)
	b.see("header .badge", "Live")
	awaitOutput(t, weir, "traffic", `24 allowed and 28 refused in the last \d+s, on all replicas`)
	awaitOutput(t, weir, "unmatched", `(?s) SHAPE.*anonymous, remote_address .*EXPECTED-SHAPE.*api +remote_address `)

	testenv.WriteFile(t, rules, "# a comment moves every rule\n"+numbersRules)
	b.visit("Rules")
	b.seeCard("Domain api", `export 2/day token bucket 2 28 \S+api.yaml:9:`)

	awaitOutput(t, weir, "override add api_key=steady_key_00001 --limit export --rate 9/day -m trial", "9/day on export")
	testenv.WriteFile(t, rules, strings.Replace(numbersRules, "name: export", "name: renamed", 1))
	b.visit("Overrides")
	b.see(".notice.warn", "1 run-time entry has no effect")
	b.see("tr.dead .badge", "No effect")
	awaitOutput(t, weir, "status", `have no effect: 1`)

	b.visit("Rules")
	testenv.WriteFile(t, rules, numbersRules+"  - {key: path, rate_limit: 1/minuet}\n")
	b.see(".notice.bad", "minuet")
	awaitOutput(t, weir, "rules", `rules were rejected.*minuet`)
}

func TestConsoleDuringAnOutage(t *testing.T) {
	redis := testenv.StartRedis(t)
	options := testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, numbersRules), "--redis", redis.URL}}
	first, second := testenv.StartWeir(t, options), testenv.StartWeir(t, options)
	awaitOutput(t, first, "blacklist add api_key=stolen_key_00001 -m leaked", "always refused")
	b := openBrowser(t, first.AdminURL)
	b.seeCard("Replicas", "^Replicas 2 On rules")
	b.see("header .badge", "Live")

	redis.Freeze()
	b.seeCard("Replicas", "^Replicas Unknown At least 1$")
	b.see("header .badge", "Degraded")
	b.see(".trouble", "Redis is failing")
	b.seeCard("Most refused", "some replicas only None here. Unknown on other replicas.$")
	b.visit("Lists and tiers")
	b.choose("Remove")
	b.fill("Reason", "rotated")
	b.see(".preview", "always refused")
	b.press(kb.Enter)
	b.see("dialog button[aria-busy]", "Remove")
	b.seeText("dialog [role=alert]", `^The control store is unavailable: .* did not answer in time.*\.$`)
	b.choose("Cancel")

	redis.Kill() // so that what follows need not wait for timeouts
	b.see("td", "leaked")
	b.see(".trouble", "as last read")
	b.choose("Audit log")
	b.see("header .badge", "Not current")
	b.see("main [role=alert]", "The control store is unavailable: "+redis.Addr+" refuses connections.")
	b.see(".trouble", "Redis is failing")
	b.visit("Rules")
	b.seeCard("Domain api", "per-key 1000/day token bucket unknown unknown")
	b.seeCard("Versions", "only this replica's")
	b.lookUp("api_key=steady_key_00001")
	b.see(".verdict.warn h2", "Allowed without the store")
	b.visit("Fleet and store")
	b.seeCard("Redis shards", "failing")
	if page := b.text("main"); regexp.MustCompile(`(dial|read) tcp|i/o timeout|deadline exceeded`).MatchString(page) {
		t.Errorf("the page speaks the network's jargon: %s", page)
	}
	awaitOutput(t, first, "status", `(?s)entries: 1 when last read.*other replicas: unknown.*failing +\w+ +\? +\?`)
	awaitOutput(t, first, "top", "on only some replicas")

	second.Kill()
	restarted := testenv.StartWeir(t, options)
	b.do(chromedp.Navigate(restarted.AdminURL + "/#/lists"))
	b.seeCard("Entries", "Unknown until this replica has read the store.$")
	b.see(".trouble", "applies none of them")
	b.visit("Bans")
	b.seeCard("Bans", "unknown while Redis fails")
	b.lookUp("api_key=stolen_key_00001")
	b.see(".verdict.warn h2", "Unknown")
	b.see(".verdict .fingerprint", "#temp-")
	awaitOutput(t, restarted, "status", `(?s)entries: unknown.*PROBLEMS.*has not read the run-time entries`)

	b.do(chromedp.Reload()) // which leaves only the temporary ref in the address
	b.see(".verdict.warn h2", "Unknown")

	redis.Restart()
	b.see(".verdict.bad", "it is on the blacklist")
	b.visit("Lists and tiers")
	b.see("td", "leaked")
	b.visit("Audit log")
	b.seeText("tbody tr", `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC`)
}

// No request meets the dead shard, so no breaker opens.
func TestConsoleShowsADeadShard(t *testing.T) {
	cluster := testenv.StartCluster(t)
	options := testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, numbersRules), "--redis", cluster.URL}}
	weir := testenv.StartWeir(t, options)
	testenv.StartWeir(t, options)
	b := openBrowser(t, weir.AdminURL+"/#/fleet")
	b.seeCard("Bucket store", "3 shards, 0 failing")
	b.seeCard("Replicas", "^Replicas 2 ")

	// Kill a shard that holds nothing of Weir's own, so that no other sign gives it away.
	dead := slices.IndexFunc(cluster.Primaries, func(shard *testenv.Redis) bool { return shard.Do("dbsize") == "0" })
	cluster.Primaries[max(dead, 0)].Kill()
	b.seeCard("Bucket store", "3 shards, 1 failing")
	b.see("tr:has(.badge.bad):not(:has(.good))", "failing")
	b.seeCard("Redis shards", "failing .* unknown unknown unknown unknown")
	b.visit("Overview")
	b.see(".trouble", "1 of 3 Redis shards is failing")
	b.see("header .badge", "Degraded")
	awaitOutput(t, weir, "status", `(?s)failing +\w+ +\? +\?.*PROBLEMS`)
}
