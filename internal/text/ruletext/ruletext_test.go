package ruletext

import (
	"testing"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

func TestRateAndHold(t *testing.T) {
	for _, c := range []struct{ limit, rate, hold string }{
		{"3/5m", "3/5m", ""},
		{"{rate: 3/month, algorithm: fixed_window, align: anchor}", "3/month", ""},
		{"{rate: 3/30d, algorithm: fixed_window, align: anchor}", "3/30d", ""},
		{"{rate: 3/5 months, algorithm: fixed_window, align: anchor}", "3/5 months", ""},
		{"{rate: 3/2 years, algorithm: fixed_window, align: anchor}", "3/2 years", ""},
		{"{concurrent: 3}", "3 at once", "max_hold 5m"},
		{"{concurrent: 1000000, max_hold: 7d}", "1000000 at once", "max_hold 7d"},
		{"{concurrent: 0, max_hold: 90s}", "0 at once", "max_hold 1m30s"},
		{"{rate: 100/day, charge: settled, max_hold: 1h}", "100/day", "settled, max_hold 1h"},
	} {
		text := "domain: t\ndescriptors: [{key: k, rate_limit: " + c.limit + "}]"
		set, err := rules.Parse([]rules.File{{Path: "r", Data: []byte(text)}}, rules.Options{})
		if err != nil {
			t.Fatal(err)
		}
		l := set.Domain("t").Nodes[0].Limits[0]
		if Rate(l) != c.rate || Hold(l) != c.hold {
			t.Errorf("%s is %q and %q, want %q and %q", c.limit, Rate(l), Hold(l), c.rate, c.hold)
		}
	}
}
