package integration

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// customerKey gives keys that all look alike when they are masked.
func customerKey(n int) string { return fmt.Sprintf("sk_pro_customer_%012d", n) }

// customerRules has a rule for each of 5,000 customers. One of them also has a limit on /export.
func customerRules(exporter int) string {
	var rules strings.Builder
	rules.WriteString(`
domain: api
matching: hierarchical
keys: {team: {secret: false}}
descriptors:
  - {key: team, rate_limit: {name: per-team, rate: 10/day, charge: always}}
  - key: api_key
    rate_limit: {name: trial, rate: 1/day, penalty: {after: 2, within: 1h, ban: 1h}}
`)
	for n := range 5000 {
		var export string
		if n == exporter {
			export = ", descriptors: [{key: endpoint, value: /export, rate_limit: {name: export, rate: 2/day}}]"
		}
		fmt.Fprintf(&rules, "  - {key: api_key, value: %s, rate_limit: %d/day%s}\n", customerKey(n), 1000+n, export)
	}
	return rules.String()
}

// The console is on one replica, behind TLS, and Envoy asks another. Buckets are in a Cluster, and changes in PostgreSQL.
func TestConsoleLeadsFromAKeyToTheCure(t *testing.T) {
	const writer, reader, exporter = "writer-token-for-a-test", "reader-token-for-a-test", 4321
	key, rules, tokens := customerKey(exporter), ruleFile(t, customerRules(exporter)), filepath.Join(t.TempDir(), "tokens")
	testenv.WriteFile(t, tokens, "on-call read-write "+writer+"\nsupport read-only "+reader+"\n")
	cert := testenv.NewCA(t).Server()
	options := testenv.WeirOptions{Args: []string{
		"--rules", rules, "--redis", testenv.StartCluster(t).URL, "--redis-timeout", longTimeout.String(), "--control-db", testenv.StartPostgres(t).URL,
		"--admin-tokens", tokens, "--admin-cert", cert.CertFile, "--admin-key", cert.KeyFile,
	}}
	console, serving := testenv.StartWeir(t, options), testenv.StartWeir(t, options)
	s := &stack{t: t, weir: serving, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{Weir: serving.GRPCAddr, Timeout: 2 * longTimeout})}
	service := testenv.RateLimitClient(t, serving.GRPCAddr)
	if n := s.admitted(3, key, "/export"); n != 2 {
		t.Fatalf("%d exports passed, want 2", n)
	}
	banned := []string{"sk_free_hammering_000000001", "sk_free_hammering_000000002"}
	for _, key := range banned {
		s.admitted(4, key, "/")
	}
	for n := range 30 {
		s.admitted(1, customerKey(n), "/")
	}

	b := openBrowser(t, strings.Replace(console.AdminURL, "http:", "https:", 1), trust(cert))
	b.fill("Token", writer+kb.Enter)
	b.see(".session", "on-call")
	var name string // the customer's, masked

	b.step("finds the customer's rule among its look-alikes", func() {
		b.visit("Rules")
		b.see(".pager", "1–25 of 5,003")
		if height := evaluate[int](b, "document.body.scrollHeight"); height > 3000 {
			b.t.Errorf("the page is %d px tall", height)
		}
		b.search(key)
		b.seeCard("Domain api", `api_key=sk_pro_\.\.\.#[0-9a-f]{6} .*5321/day token bucket 3 0 .* endpoint=/export export 2/day token bucket 2 1 `)
		name = b.text("tbody a")
		b.choose(name)
		b.see(".verdict", name)
		b.back()
		b.seeCard("Domain api", "5321/day") // Back keeps the search
	})
	b.step("gives no all-clear for a key with an invisible character", func() {
		b.lookUp("api_key=" + key + "\u200b")
		b.see(".verdict.warn h2", "In doubt")
		b.see(".verdict .notice", "U+200B")
	})
	b.step("gives no all-clear for the key alone", func() {
		b.lookUp(key)
		b.see(".verdict.bad h2", "Partly refused")
		b.see(".verdict", "Partly refused: "+name+", endpoint=/export is refused: over the limit export (2/day)")
		b.seeCard("Other buckets", "export .* 2/day token bucket exceeded .* 0 of 2 100%")
		b.seeCard("Buckets", "5321/day token bucket has room")
	})
	b.step("keeps the look-up through Back and a reload, and the key out of the address", func() {
		b.visit("Bans")
		b.back()
		b.see(".verdict", name)
		b.do(chromedp.Reload())
		b.see(".verdict", name)
		b.expectForgotten(key)
	})
	b.step("cures it", func() {
		b.choose("Raise limit") // the bucket that refuses comes first
		b.see(".preview tr", "2/day4/day")
		b.confirm("ticket 4711", "Added 1 entry")
		b.see(".verdict.good h2", "Allowed")
		b.seeCard("Run-time changes that apply", "x2 on export .*ticket 4711")
		testenv.Eventually(b.t, "an export to pass Envoy", func() bool { return s.get(key, "/export").Status == http.StatusOK })
	})
	b.step("finds the client of a masked name, or refuses", func() {
		b.lookUp(name + ", endpoint=/export")
		b.seeCard("Buckets", "export .* 4/day .* 1 of 4")
		b.lookUp("api_key=sk_pro_...")
		b.seeText(".notice.bad", `a masked name without its fingerprint may be any of many clients.*\.$`)
		if b.holds(`document.querySelector(".verdict")`) {
			b.t.Error("there is a verdict on nobody")
		}
	})
	b.step("reveals a key for a reason of the greatest length, and records that", func() {
		reason := strings.Repeat("é", 512)
		b.lookUp(name)
		b.choose("Reveal")
		b.paste("Reason", reason+"!")
		b.await("the length to be refused", `document.activeElement.validationMessage === "This has 1,025 bytes. Shorten it to 1,024."`)
		b.paste("Reason", reason)
		b.press(kb.Enter)
		b.see("dialog .revealed", "api_key="+key)
		b.choose("Close")
		b.expectForgotten(key)
		b.choose("its past changes")
		b.seeCard("2 changes", "on-call reveal "+name+" .*"+reason+" .* on-call add "+name+".* ticket 4711$")
	})
	b.step("tells two banned keys apart, and offers to lift the ban first", func() {
		b.visit("Bans")
		b.seeCard("2 bans", `(api_key=sk_fre\.\.\.#[0-9a-f]{6}) trial .* (?!\1)api_key=sk_fre\.\.\.#[0-9a-f]{6} trial`)
		b.search(banned[1])
		b.seeCard("1 ban", "trial")
		b.choose(b.text("tbody a"))
		b.see(".verdict h2", "Refused")
		if first := b.text(".verdict button"); first != "Lift ban" {
			b.t.Errorf("the first action is %q", first)
		}
		b.choose("Lift ban")
		b.confirm("a retry loop, since mended", "Lifted 1 ban")
		b.see(".verdict .badge", "over limit")
		b.lookUp(banned[0])
		b.see(".verdict .badge", "banned")
	})
	b.step("shows debt, and a value that is no secret", func() {
		request := testenv.Request("api", "team", "search-platform")
		request.HitsAddend = 17
		if _, err := service.ShouldRateLimit(b.t.Context(), request); err != nil {
			b.t.Fatal(err)
		}
		b.lookUp("team=search-platform")
		b.seeCard("Buckets", "per-team team=search-platform 10/day .* in debt .* 0 of 10 and owes 7 170%")
	})
	b.step("searches and pages the top lists and the refusals", func() {
		b.visit("Traffic")
		b.choose("Top consumers")
		b.see(".pager", "1–25 of 3")
		b.search(name[strings.Index(name, "#"):])
		b.seeCard("Top consumers", "Client Allowed "+name+" 3$")
		b.choose("Recent refusals") // the search goes along
		b.seeCard("Recent refusals", "Replica( "+name+`, endpoint=/export \S+ UTC over limit export \S+)+$`)
	})
	b.step("names the client in a diff", func() {
		testenv.WriteFile(b.t, rules, strings.Replace(customerRules(exporter), "rate_limit: 5321/day", "rate_limit: 0/day", 1))
		b.visit("Rules")
		b.choose("From the one before")
		b.search(key)
		b.seeText("tbody tr", "^"+name+".* lowered .*5321/day")
		b.choose(name)
		b.see(".verdict h2", "Refused")
	})
	b.step("fits a phone", func() {
		b.do(chromedp.EmulateViewport(390, 800))
		defer b.do(chromedp.ResetViewport())
		b.expectNothingCutOff("the look-up")
		b.choose("Grant")
		b.see(".preview td", name)
		b.expectNothingCutOff("a dialog")
		b.choose("Cancel")
		for _, title := range []string{"Overview", "Traffic", "Rules", "Overrides", "Bans", "Fleet and store", "Audit log"} {
			b.visit(title)
			b.expectNothingCutOff(title)
		}
	})
	b.step("counts hits beyond 2,000 active rules", func() {
		for n := range 2100 {
			if _, err := service.ShouldRateLimit(b.t.Context(), testenv.Request("api", "api_key", customerKey(n))); err != nil {
				b.t.Fatal(err)
			}
		}
		b.visit("Rules")
		b.search(customerKey(2099))
		b.seeCard("Domain api", `3099/day token bucket (1|≈ \d+) `) // a fast machine sends enough to be sampled
	})
	b.step("forgets typed keys at sign-out, and reveals none to a read-only token", func() {
		b.visit("Audit log")
		b.search(key)
		b.lookUp("api_key=" + key)
		b.see(".verdict", name)
		b.choose("Sign out")
		b.fill("Token", reader+kb.Enter)
		b.see(".verdict button:disabled", "Reveal")
		b.expectForgotten(key)
		b.back()
		b.see("main:not(:has(.verdict))", "Type the entries")
		b.back()
		b.see("main:has(.card) h1", "Audit log")
		b.expectForgotten(key)
	})
	s.expectNoFailedCall()
}

// expectForgotten looks for a key in the page, its fields, its storage, and the browser's history.
func (b *browser) expectForgotten(key string) {
	b.t.Helper()
	b.await("the page to drop the key", `!JSON.stringify([
		document.documentElement.outerHTML, [...document.querySelectorAll("input")].map(field => field.value),
		sessionStorage, localStorage, history.state, navigation.entries().map(entry => entry.url),
		performance.getEntriesByType("resource").map(entry => entry.name),
	]).includes(%q)`, key)
}

// expectNothingCutOff fails if a value or an action lies beyond the window's edge.
func (b *browser) expectNothingCutOff(page string) {
	b.t.Helper()
	cutOff := evaluate[[]string](b, `[...document.querySelectorAll("a, button, input, code, td")]
		.filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.textContent)`)
	if len(cutOff) > 0 {
		b.t.Errorf("on %s, these are cut off: %q", page, cutOff)
	}
}
