package integration

import (
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const plannedRules = `
domain: shop
tiers: {from: api_key, default: free, members: {pro: [pro_*]}}
descriptors:
  - {key: tier, descriptors: [{key: api_key, rate_limit: {name: free, rate: 5/hour}}]}
  - {key: tier, value: pro, descriptors: [{key: api_key, rate_limit: {name: pro, rate: 900/hour}}]}
  - {key: remote_address, rate_limit: 1000/hour}
  - {key: user, rate_limit: 100/minute}
`

// The console is on one replica, and requests go to another.
func TestConsolePreviewsAndRefusesChanges(t *testing.T) {
	rules := filepath.Join(t.TempDir(), "shop.yaml")
	testenv.WriteFile(t, rules, plannedRules)
	options := testenv.WeirOptions{Args: []string{"--rules", rules, "--redis", testenv.StartRedis(t).URL, "--redis-timeout", longTimeout.String()}}
	b := openBrowser(t, testenv.StartWeir(t, options).AdminURL)
	other := testenv.RateLimitClient(t, testenv.StartWeir(t, options).GRPCAddr)

	// awaitLimit waits until the other replica gives a client this limit. A blocked client is refused with none.
	const blocked = 0
	awaitLimit := func(want uint32, entries ...string) {
		b.t.Helper()
		testenv.Eventually(b.t, "the other replica to follow", func() bool {
			response, err := other.ShouldRateLimit(b.t.Context(), testenv.Request("shop", entries...))
			if err != nil {
				b.t.Fatal(err)
			}
			isRefused := response.GetOverallCode() == rlsv3.RateLimitResponse_OVER_LIMIT
			return response.GetStatuses()[0].GetCurrentLimit().GetRequestsPerUnit() == want && (want != blocked || isRefused)
		})
	}

	b.step("shows what an unknown tier would do, and takes the right one", func() {
		b.visit("Lists and tiers")
		b.choose("Add to a tier")
		b.fill("Tier", "Pro")
		b.fill("Values", "upgraded")
		b.tabTo("Reason")
		b.see(".preview td", "in tier Pro: 5/hour")
		b.see(".preview .notice", "did you mean `pro`?")
		if !b.holds(`document.querySelector(".preview").getBoundingClientRect().bottom < innerHeight`) {
			b.t.Error("the doubt is out of sight")
		}
		b.press("paid" + kb.Enter)
		if !b.holds(`document.activeElement.name === "force"`) {
			b.t.Fatal("Enter does not stop at the doubt")
		}
		b.fill("Tier", "pro")
		b.confirm("paid", "Added 1 entry")
		awaitLimit(900, "api_key", "upgraded")
	})
	b.step("names the lines of a paste", func() {
		b.choose("Add to a list")
		b.fill("Key", "remote_address")
		b.fill("Values", kb.Enter+"# scrapers"+kb.Enter+"198.18.8.1"+kb.Enter+"198.18.8.300"+kb.Enter+"198.18.6.0/33")
		b.tabTo("Reason")
		b.see("dialog [role=alert]", "Line 4: the value is no address")
		b.see("dialog [role=alert]", "Line 5: a range's length")
		b.choose("Cancel")
	})
	b.step("makes a doubtful change for one who means it", func() {
		b.choose("Add to a list")
		b.fill("Key", "api_key")
		b.fill("Values", "two words")
		b.fill("Expires after", "1h")
		b.fill("I mean it", " ")
		b.confirm("it has a space", "Added 1 entry")
		awaitLimit(blocked, "api_key", "two words")
	})
	b.step("doubts what would weaken a block", func() {
		b.choose("Add to a list")
		b.fill("Key", "api_key")
		b.fill("Values", "thief")
		b.confirm("stolen", "Added 1 entry")
		b.choose("Add to a list")
		b.fill("Key", "api_key")
		b.fill("Values", "thief")
		b.fill("Expires after", "1h")
		b.tabTo("Reason")
		b.seeText(".preview .notice", "^Line 1: .*never")
		b.fill("List", "W")
		b.see(".preview .notice", "on the blacklist")
		b.choose("Cancel")
		awaitLimit(blocked, "api_key", "thief")
	})
	b.step("says what the export leaves out", func() {
		b.choose("Export YAML")
		b.see("dialog", "The file holds 2 entries")
		b.see("dialog .notice", "1 entry left out: it expires")
		b.choose("Cancel")
	})
	b.step("raises a raised limit, and shows which override holds", func() {
		b.visit("Overrides")
		b.choose("Add overrides")
		b.fill("Descriptors", "api_key=busy")
		b.fill("New limit", "20/hour")
		b.confirm("an import", "Added 1 entry")
		b.visit("Client look-up")
		b.fill("Descriptor", "api_key=busy"+kb.Enter)
		b.choose("Raise limit")
		b.see(".preview tr", "20/hour40/hour")
		b.confirm("a larger import", "Added 1 entry")
		b.see("td", "20/hour; not in force")
		awaitLimit(40, "api_key", "busy")
	})
	b.step("keeps an hourly override of a limit by the minute in its own words", func() {
		b.visit("Overrides")
		b.choose("Add overrides")
		b.fill("Descriptors", "user=slow")
		b.fill("New limit", "50/hour")
		b.confirm("a trial", "Added 1 entry")
		b.lookUp("user=slow")
		b.seeCard("Buckets", "50/hour .* 50 of 50")
	})
}
