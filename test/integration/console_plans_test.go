package integration

import (
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestConsoleShowsPlans(t *testing.T) {
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, `
domain: api
keys: {plan: {in_bucket: false}}
descriptors:
  - key: plan
    descriptors:
      - key: team
        rate_limit: {name: quota, rate: 4/30d, algorithm: fixed_window, align: anchor, warn_at: 50%, advertise: false}
`)}})
	service := testenv.RateLimitClient(t, weir.GRPCAddr)
	day := func(days int) string { return time.Now().UTC().AddDate(0, 0, days).Format(time.DateOnly) }
	anchor, renewal := day(-20), day(10)
	b := openBrowser(t, weir.AdminURL)

	b.step("says that an untouched window is unknown", func() {
		b.lookUp("plan=free, team=blue")
		b.seeCard("Buckets", "from the anchor, warns at 50%, not advertised has room Renewal unknown 4 of 4")
		b.see(".verdict", "Add the client's weir.anchor")
	})
	b.step("shows a running window without its anchor, and grants to its end", func() {
		for _, plan := range []string{"free", "free", "pro"} {
			if _, err := service.ShouldRateLimit(t.Context(), testenv.Request("api", "plan", plan, "team", "red", "weir.anchor", anchor)); err != nil {
				t.Fatal(err)
			}
		}
		b.lookUp("plan=pro, team=red")
		b.seeCard("Buckets", "has room warns Renews "+renewal+" 00:00:00 UTC 1 of 4")
		b.choose("Grant")
		b.see(".preview tr", "until "+renewal+" 00:00:00 UTC")
		b.confirm("a launch", "Granted 4 tokens")
		b.seeCard("Buckets", "5 of 8")
	})
	b.step("shows the settings among the rules", func() {
		b.visit("Rules")
		b.seeCard("Domain api", "plan names no bucket .* from the anchor, warns at 50%, not advertised")
	})
}
