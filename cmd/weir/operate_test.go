package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

// An operator runs commands against a real service.
type operator struct {
	t   *testing.T
	env []string
}

func startService(t *testing.T, rules, admin string, flags ...string) *operator {
	t.Helper()
	o := &operator{t, []string{"WEIR_GRPC=" + testenv.FreeAddr(t), "WEIR_ADMIN=" + admin, "WEIR_DOMAIN=api"}}
	cmd := exec.Command("weir", append([]string{"serve", "--http", "127.0.0.1:0", "--rules", rules}, flags...)...)
	cmd.Dir, cmd.Env = testenv.Root(), testenv.Environ(o.env...)
	testenv.Start(t, cmd).WaitForLog("listening")
	return o
}

func (o *operator) run(line string, code int, texts ...string) string {
	o.t.Helper()
	return expectRun(o.t, o.env, line, code, texts...)
}

// await repeats a command that changes nothing until its output matches.
func (o *operator) await(line, pattern string) {
	o.t.Helper()
	testenv.Eventually(o.t, line+" to print "+pattern, func() bool {
		output, _ := sh(line, o.env...)
		return regexp.MustCompile(pattern).MatchString(output)
	})
}

func answerOf[Answer any](o *operator, line string) (answer Answer) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.run(line+" --json", exitFine)), &answer); err != nil {
		o.t.Fatalf("%s: %v", line, err)
	}
	return answer
}

func TestPageOnCall(t *testing.T) {
	o := startService(t, "rules", testenv.FreeAddr(t))
	o.run("for i in 1 2 3 4 5 6; do weir ask 'api_key=sk_free_customer_0042, endpoint=/export'; done", exitFindings)
	o.await("weir top --by refused", "export")
	if output := o.runAsShown("docs/on-call.md"); strings.Contains(output, "customer_0042") {
		t.Error("a key is shown whole")
	}
}

// runAsShown holds a page's commands to printing what it shows. `...` stands for any text, and any run of spaces for another.
func (o *operator) runAsShown(page string) (allOutput string) {
	t := o.t
	blocks := regexp.MustCompile("(?s)```console\n\\$ (.*?)```").FindAllStringSubmatch(testenv.ReadFile(t, page), -1)
	if len(blocks) == 0 {
		t.Fatal("the page shows no commands")
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, block := range blocks {
		for example := range strings.SplitSeq(block[1], "\n$ ") {
			line, shown, _ := strings.Cut(example, "\n")
			pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(oneLine(shown)), `\.\.\.`, ".*") + "$"
			output, code := sh(line, o.env...)
			output = regexp.MustCompile(`(?m)^\[[= ]+\] .*\n`).ReplaceAllString(output, "") // on a slow machine there is progress to show
			t.Logf("$ %s\n%s", line, output)
			if code >= exitCouldNotRun || !regexp.MustCompile(pattern).MatchString(oneLine(output)) {
				t.Errorf("it exited with %d, and the page shows:\n%s", code, shown)
			}
			allOutput += output
		}
	}
	return allOutput
}

const operatedRules = `domain: api
matching: hierarchical
tiers: {from: api_key, default: free, members: {pro: [sk_pro_*]}}
descriptors:
  - key: tier
    descriptors: [{key: api_key, rate_limit: {name: free, rate: 1/day}}]
  - key: tier
    value: pro
    descriptors: [{key: api_key, rate_limit: {name: pro, rate: 50/day}}]
  - key: user
    rate_limit: {name: login, rate: 1/day, penalty: {after: 1, within: 1h, ban: 1h, max_ban: 2h}}
  - key: team
    rate_limit: {name: trial, rate: 1/day, shadow_mode: true}
`

func operatedFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "api.yaml")
	testenv.WriteFile(t, path, operatedRules)
	return path
}

func TestSearchTheRules(t *testing.T) {
	o := startService(t, operatedFile(t), testenv.FreeAddr(t))
	if output := o.run("weir rules --search login", exitFine, "user"); strings.Contains(output, "trial") {
		t.Errorf("the search shows another rule:\n%s", output)
	}
	o.run("weir rules --search sk_pro_77", exitFine, "tier pro: api_key=sk_pro_*")
	o.run("weir rules --search nobody", exitFine, "the search finds nothing")
	o.run("weir rules --offset 6", exitFine, "--offset is past the last of 6 rows")
}

func TestAnAbsentServiceIsToldInWords(t *testing.T) {
	address := testenv.FreeAddr(t)
	expectRun(t, nil, "weir status --admin "+address, exitCouldNotRun, address+" refuses connections")
}

func TestOperateOnClients(t *testing.T) {
	o := startService(t, operatedFile(t), "unix://"+filepath.Join(t.TempDir(), "a.sock"))
	o.run("weir ask api_key=k1; weir ask api_key=k1", exitFindings)
	o.run("weir inspect api_key=k1 --explain", exitFindings, "free", "0 of 1", "refuses for", "hierarchical")
	o.await("weir refusals --refs", `(?s)REF.*over_limit`)
	o.run("weir reset -m why --ref="+answerOf[wire.Refusals](o, "weir refusals").Refusals[0].Ref, exitFine, "buckets filled: 1")
	o.run("weir ask api_key=k1", exitFine)

	for _, c := range []struct{ add, group, shows string }{
		{"grant --tokens 4 api_key=k1", "override", "4 of 5"},
		{"override add api_key=k1 --rate 9/day", "override", "8 of 9"},
		{"override add --limit free --multiplier 3", "override", "2 of 3"},
		{"tier add --tier pro k1", "tier", "49 of 50"},
		{"whitelist add api_key=k1 --ttl 1h", "whitelist", "whitelist"},
	} {
		id := answerOf[wire.Entries](o, "weir "+c.add+" -m why").Entries[0].ID
		o.run("weir inspect api_key=k1", exitFine, c.shows)
		o.run("weir "+c.group+" list", exitFine, id, "why")
		o.run("weir blacklist remove -m why "+id, exitCouldNotRun, "nothing was removed")
		o.run("weir "+c.group+" remove -m why "+id, exitFine, "removed 1 of 1")
		o.run("weir inspect api_key=k1", exitFindings)
	}

	o.run("seq 1500 | weir blacklist add --key user -f - -m bulk", exitFine)
	o.run("weir inspect user=1500", exitFindings, "blacklist")
	o.run("weir blacklist list | awk 'NR > 1 {print $1}' | weir blacklist remove -f - -m bulk", exitFine, "removed 1500 of 1500")
	o.run("weir blacklist list", exitFine, "no entries")

	o.run("for i in 1 2 3; do weir ask user=ann team=red nobody=x; done", exitFindings)
	o.await("weir bans", "login")
	o.run("weir lift -m why "+answerOf[wire.Bans](o, "weir bans").Bans[0].ID, exitFine, "lifted 1 of 1")
	o.await("weir bans", "no bans")
	o.await("weir shadow", `trial +\d+ +[1-9]`)
	o.await("weir unmatched", `nobody.* 3\n`)
	o.await("weir traffic", "3 allowed and 3 refused")
	o.await("weir tenants", "on all replicas")
	o.run("weir openapi", exitFine, "openapi: 3.1")
}

func TestRunTimeEntriesHoldInAnySpelling(t *testing.T) {
	path := filepath.Join(t.TempDir(), "api.yaml")
	testenv.WriteFile(t, path, `domain: api
keys: {path: {normalize: path}, client: {ipv6_prefix: 64}}
descriptors: [{key: path, rate_limit: 1/day}, {key: client, rate_limit: 1/day}]`)
	o := startService(t, path, testenv.FreeAddr(t))
	for written, sent := range map[string]string{
		"path=/búsqueda/{id}/": "path=/b%C3%BAsqueda/7?x",
		"client=2001:0DB8::1":  "client=[2001:db8::1]:443",
	} {
		id := answerOf[wire.Entries](o, "weir blacklist add -m why '"+written+"'").Entries[0].ID
		o.run("weir ask '"+sent+"'", exitFindings, "blacklisted")
		o.run("weir inspect --explain '"+sent+"'", exitFindings, id, "added at run time")
	}
	// A hash would match only the text of these.
	o.run("weir whitelist add -m why 'path=/a-rather-long-name-of-a-folder/{id}' 'client=[2001:db8:1::1]'", exitFine)
	if exported := o.run("weir export", exitFine); strings.Contains(exported, "sha256:") {
		t.Errorf("the export is:\n%s", exported)
	}
	o.run("weir blacklist add -m why 'path=/b%c3%basqueda/{id}'", exitFine, "/b%C3%BAsqueda/{id}")
	if entries := answerOf[wire.Entries](o, "weir blacklist list"); entries.Total != 2 {
		t.Errorf("another spelling replaces no entry: %+v", entries)
	}
	o.run("weir blacklist add -m why 'path=/?q=spam'", exitCouldNotRun, "stands for the path alone", "--force")
	o.run("weir blacklist add -m why 'path=/spam?q=1' --force", exitFine, "stands for the path alone", "path=/spam")
	o.run("weir blacklist add -m why 'path=/search?q=*'", exitCouldNotRun, "never matches")
	o.run("weir override add -m why path=/jobs%3Arun/ --rate 9/day", exitFine)
	o.run("weir inspect path=/jobs:run", exitFine, "9 of 9")

	// A client that is blocked from a list of refusals must not come back on another port.
	o.run("weir ask client=192.0.2.1:1000; weir ask client=192.0.2.1:1001", exitFindings, "over_limit")
	o.await("weir refusals", "over_limit")
	o.run("weir blacklist add -m why --ref="+answerOf[wire.Refusals](o, "weir refusals").Refusals[0].Ref, exitFine)
	o.run("weir ask client=192.0.2.1:1002", exitFindings, "blacklisted")

	const list = `'client="192.0.2.1, 10.0.0.1"'`
	o.run("weir ask "+list, exitFine)
	o.await("weir unmatched", `(?s)api +client +1 .*xff_num_trusted_hops`)
	o.run("weir inspect --explain "+list, exitFindings, "is not an address")
}

func TestOperateOnRules(t *testing.T) {
	path := operatedFile(t)
	o := startService(t, path, testenv.FreeAddr(t))
	o.await("weir status", `(?s)read-write.*REPLICA.*no problems`)
	testenv.WriteFile(t, path, strings.Replace(operatedRules, "50/day", "7/day", 1))
	o.await("weir versions diff", "50/day.*7/day")
	o.run("weir rollback -m 'too low'", exitFine, "rolled back by local", "too low")
	o.run("weir rules", exitFine, "tier=pro", "  api_key", "50/day")
	o.run("weir rollback --undo -m 'on purpose'", exitFine)
	o.run("weir rules", exitFine, " 7/day")
	o.run("weir rollback --undo -m again", exitCouldNotRun, "no rollback")
	testenv.WriteFile(t, path, "domain: [")
	o.await("weir status", "rejected its latest rules")
	o.run("weir status", exitFindings, "api.yaml")
}

func TestOperateWithTokensOverTLS(t *testing.T) {
	const reader, writer = "reader-0123456789abcdef", "writer-0123456789abcdef"
	ca, dir := testenv.NewCA(t), t.TempDir()
	cert, tokens, own := ca.Server("127.0.0.1"), filepath.Join(dir, "tokens"), filepath.Join(dir, "own")
	testenv.WriteFile(t, tokens, "viewer read-only "+reader+"\non-call read-write "+writer+"\n")
	testenv.WriteFile(t, own, writer+"\n")
	o := startService(t, operatedFile(t), testenv.FreeAddr(t), "--admin-tokens", tokens, "--admin-cert", cert.CertFile, "--admin-key", cert.KeyFile)
	o.run("weir audit", exitCouldNotRun, "https")
	o.run("weir audit --admin https://$WEIR_ADMIN", exitCouldNotRun, "certificate")
	o.env = append(o.env, "WEIR_ADMIN_CA="+ca.File)
	o.run("weir audit", exitCouldNotRun, "WEIR_TOKEN")
	o.env = append(o.env, "WEIR_TOKEN="+reader)
	o.run("weir blacklist add user=x -m why", exitCouldNotRun, "read-only")
	o.run("weir blacklist add user=x -m why --token-file "+own, exitFine)
	o.run("weir audit", exitFine, "on-call", "why")
}

func TestAControlStoreThatCannotHoldAllIsAProblem(t *testing.T) {
	s := status{Store: &wire.Store{Control: wire.Control{NearlyFull: "it is nearly full", UnseenByOlder: 7}}}
	s.findProblems()
	if got := strings.Join(s.Problems, "\n"); !strings.Contains(got, "it is nearly full") || !strings.Contains(got, "do not enforce: 7") {
		t.Errorf("the problems are %q", s.Problems)
	}
}

func TestUnknownListsDoNotPassForEmptyOnes(t *testing.T) {
	o := startService(t, operatedFile(t), testenv.FreeAddr(t), "--redis", "redis://"+testenv.FreeAddr(t))
	for _, group := range []string{"blacklist", "whitelist", "tier", "override"} {
		if output := o.run("weir "+group+" list", exitCouldNotRun, "entries are unknown"); strings.Contains(output, "no entries") {
			t.Errorf("weir %s list prints:\n%s", group, output)
		}
	}
	o.run("weir tier list --json", exitCouldNotRun, `"unread": true`)
	o.run("weir tier remove 5f2c9a1e -m why", exitCouldNotRun, "entries are unknown")
	o.run("weir bans --json", exitCouldNotRun, `"partial": true`, "bans are unknown")
	if output := o.run("weir export", exitCouldNotRun, "has not read"); strings.Contains(output, "domain:") {
		t.Errorf("the export is:\n%s", output)
	}
	o.run("weir inspect api_key=k1", exitCouldNotRun, "Unknown: this replica has not read")
	o.run("for i in 1 2 3; do weir ask user=ann; done", exitFindings)
	o.await("weir bans", `(?s)at least 1: .*login`)
}

func TestEntriesArePaged(t *testing.T) {
	o := startService(t, operatedFile(t), testenv.FreeAddr(t))
	o.run("seq 1200 | weir blacklist add --key user -f - -m bulk", exitFine)
	all := answerOf[wire.Entries](o, "weir blacklist list").Entries
	page := answerOf[wire.Entries](o, "weir blacklist list --offset 100 --rows 1050")
	if len(all) != 1200 || len(page.Entries) != 1050 || page.Total != 1200 || page.Entries[1049].ID != all[1149].ID {
		t.Errorf("%d entries in all, and %d of %d on the page", len(all), len(page.Entries), page.Total)
	}
	o.run("weir blacklist list --rows 2", exitFine, "and 1198 more; --offset 2 shows the next")
	o.run("weir blacklist list --offset 1200", exitFine, "--offset is past the last of 1200 rows")
	o.run("weir rules --rows 1", exitFine, "0 blacklisted in the files", "--offset 1 shows the next")
}

func TestOnlyABareValueFailsForAnotherBucket(t *testing.T) {
	o := startService(t, "rules", testenv.FreeAddr(t))
	o.run("for i in 1 2 3 4 5 6; do weir ask 'api_key=sk_free_0042, endpoint=/export'; done", exitFindings)
	o.await("weir top --by refused", "export")
	o.run("weir inspect api_key=sk_free_0042", exitFine, "Partly refused: ")
	o.run("weir inspect sk_free_0042", exitFindings, "Partly refused: ")
	o.run("weir inspect 'api_key=sk_free_0042\u200b'", exitFine, "In doubt: ", "U+200B")
}
