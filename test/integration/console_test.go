package integration

import (
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const consoleRules = `
domain: shop
descriptors:
  - key: api_key
    rate_limit: {name: daily, rate: 2/day}
  - key: <script>
    rate_limit: {name: <b>bold</b>, rate: 1/day}
  - key: login
    rate_limit: {name: logins, rate: 1/day, penalty: {after: 2, within: 1h, ban: 1h, max_ban: 2h}}
`

func TestConsole(t *testing.T) {
	const writer, reader = "writer-token-for-a-test", "reader-token-for-a-test"
	rules, tokens := filepath.Join(t.TempDir(), "shop.yaml"), filepath.Join(t.TempDir(), "tokens")
	testenv.WriteFile(t, rules, consoleRules)
	testenv.WriteFile(t, tokens, "on-call read-write "+writer+"\nsupport read-only "+reader+"\n")
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{
		"--rules", rules, "--admin-tokens", tokens,
		"--redis", testenv.StartRedis(t).URL, "--redis-timeout", longTimeout.String(),
	}})
	service := testenv.RateLimitClient(t, weir.GRPCAddr)
	b := openBrowser(t, weir.AdminURL)

	// await sends requests until one gets the verdict.
	await := func(verdict rlsv3.RateLimitResponse_Code, entries ...string) {
		b.t.Helper()
		testenv.Eventually(b.t, "the verdict "+verdict.String(), func() bool {
			response, err := service.ShouldRateLimit(b.t.Context(), testenv.Request("shop", entries...))
			if err != nil {
				b.t.Fatal(err)
			}
			return response.GetOverallCode() == verdict
		})
	}
	const passed, refused = rlsv3.RateLimitResponse_OK, rlsv3.RateLimitResponse_OVER_LIMIT
	const customer = "cust_0123456789abcdef"

	b.step("signs in", func() {
		b.fill("Token", "a-token-that-is-wrong"+kb.Enter)
		b.see(".notice", "does not accept")
		b.fill("Token", writer+kb.Enter)
		b.see(".session", "on-call")
	})
	b.step("finds a refused client and raises its limit", func() {
		await(refused, "api_key", customer)
		b.choose("api_key=cust")
		b.see(".verdict h2", "Refused")
		b.choose("Raise limit")
		b.fill("New limit", "plenty")
		b.fill("Reason", "launch day"+kb.Enter)
		b.see("dialog [role=alert]", "write a rate like")
		b.fill("New limit", "10/day"+kb.Enter) // Tab selects the field's text, and the reason is still there
		b.see(".preview", "10/day")
		b.press(kb.Enter)
		b.see(".verdict h2", "Allowed")
		b.see("td", "8 of 10")
		if b.holds("(document.documentElement.outerHTML + location).includes(%q)", customer) {
			b.t.Error("the page holds the key in full")
		}
	})
	b.step("sees it pass, and keeps the focus meanwhile", func() {
		b.tabTo("Grant")
		await(passed, "api_key", customer)
		b.see("td", "7 of 10")
		if !b.holds(`document.activeElement.textContent === "Grant"`) {
			b.t.Error("a refresh took the focus")
		}
	})
	b.step("grants, resets and blocks", func() {
		b.choose("Grant")
		b.confirm("a backlog", "Granted 10 tokens")
		b.see("td", "17 of 20")
		b.choose("Reset")
		b.confirm("our fault", "Reset 1 bucket")
		b.see("td", "20 of 20")
		b.choose("Block")
		b.confirm("leaked", "Added 1 entry")
		b.see(".verdict", "blacklisted")
		b.choose("Unblock")
		b.confirm("rotated", "Removed 1 entry")
		b.see(".verdict h2", "Allowed")
	})
	b.step("adds in bulk", func() {
		b.visit("Lists and tiers")
		b.choose("Add to a list")
		b.fill("Key", "api_key")
		b.fill("Values", "stolen_1"+kb.Enter+"stolen_2")
		b.confirm("<img src=x>", "Added 2 entries")
		b.visit("Client look-up")
		b.fill("Descriptor", "api_key=stolen_2"+kb.Enter)
		b.see(".verdict", "blacklisted")
	})
	b.step("lifts a ban", func() {
		for range 3 {
			await(refused, "login", "guesser")
		}
		b.visit("Bans")
		b.choose("Lift ban")
		b.confirm("a forgotten password", "Lifted 1 ban")
		b.see(".empty", "Nobody is banned")
	})
	b.step("shows a diff and rolls back", func() {
		testenv.WriteFile(b.t, rules, consoleRules+"  - {key: mistake, rate_limit: 0/day}\n")
		await(refused, "mistake", "x")
		b.visit("Rules")
		b.choose("From the one before")
		b.see("td", "added")
		b.choose("Back to the rules")
		b.choose("Roll back")
		b.confirm("refuses everyone", "Rolled back")
		await(passed, "mistake", "x")
	})
	b.step("keeps markup as text", func() {
		await(refused, "<script>", "/<script>alert(1)</script>")
		await(refused, "api_key", "<script>")
		for _, page := range [][2]string{
			{"Overview", "<script>=/<script>alert(1)</script>"}, {"Overview", "api_key=<s"},
			{"Rules", "<b>bold</b>"}, {"Audit log", "<img src=x>"},
		} {
			b.visit(page[0])
			b.see("td", page[1])
			if b.holds(`document.querySelector("main :is(script, b, img)")`) {
				b.t.Errorf("%s made an element of a client's text", page[0])
			}
		}
	})
	b.step("offers a read-only token no change", func() {
		b.choose("Sign out")
		b.fill("Token", reader+kb.Enter)
		b.see(".session", "Read-only")
		b.visit("Overrides")
		b.see("td", "launch day")
		if b.holds(`document.querySelector(".card button:enabled")`) {
			b.t.Error("a button is enabled")
		}
	})
	b.step("says when Weir is gone", func() {
		b.visit("Fleet and store")
		b.see("td", "closed")
		weir.Kill()
		b.see("[role=alert]", "did not answer")
	})
}
