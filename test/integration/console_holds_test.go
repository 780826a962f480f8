package integration

import (
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestConsoleShowsSlots(t *testing.T) {
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, `
domain: api
descriptors:
  - key: team
    rate_limit:
      - {name: at-once, concurrent: 3, max_hold: 1h}
      - {name: tokens, rate: 100/year, charge: settled, max_hold: 1h}
  - {key: brief, rate_limit: {name: brief, concurrent: 100, max_hold: 1s}}
`)}})
	service := testenv.RateLimitClient(t, weir.GRPCAddr)
	hold := func(key string) {
		if _, err := service.ShouldRateLimit(t.Context(), testenv.Request("api", key, "red")); err != nil {
			t.Fatal(err)
		}
	}
	b := openBrowser(t, weir.AdminURL)

	b.step("shows the slots in use, and grants more", func() {
		hold("team")
		hold("team")
		b.lookUp("team=red")
		b.seeCard("Buckets", "3 at once concurrent, max hold 60 min has room 2 of 3 in use 67% .* 98 of 100 estimates included")
		hold("team")
		b.see(".verdict.bad", "3 of 3 slots in use in at-once")
		b.seeCard("Buckets", "exceeded Until a request ends 3 of 3 in use")
		b.choose("Grant")
		b.see(".preview tr", "3 at once6 at once")
		b.confirm("a big import", "Granted 3 slots")
		b.seeCard("Buckets", "3 of 6 in use")
	})
	b.step("shows the holds that lapse", func() {
		b.visit("Rules")
		testenv.Eventually(b.t, "a notice of lapsed holds", func() bool {
			hold("brief")
			return b.holds(`document.querySelector(".notice.warn")?.textContent.includes("holds of brief") === true`)
		})
		b.seeCard("Domain api", `at-once .* 3 taken, 0 ended .* brief .* \d+ lapsed`)
	})
}
