package rules

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

func TestLimitsThatHold(t *testing.T) {
	type read struct {
		bucket.Limit
		holds, always bool
		maxHold       time.Duration
	}
	slots := func(n float64, maxHold time.Duration) read {
		return read{Limit: bucket.Limit{Algorithm: bucket.Concurrent, Count: n, Period: maxHold}, holds: true, maxHold: maxHold}
	}
	daily := bucket.Limit{Count: 9, Period: bucket.Day}
	for text, want := range map[string]read{
		"{concurrent: 3}":                                      slots(3, 5*time.Minute),
		"{concurrent: 0, max_hold: 1ms}":                       slots(0, time.Millisecond),
		"{concurrent: 1_000_000, max_hold: 7 days}":            slots(1e6, bucket.Week),
		"{concurrent: '3', max_hold: , scope: region, rate: }": slots(3, 5*time.Minute),
		"{rate: 9/day, charge: settled}":                       {Limit: daily, holds: true, maxHold: 5 * time.Minute},
		"{rate: 9/day, charge: Settled, max_hold: 1h30m}":      {Limit: daily, holds: true, maxHold: 90 * time.Minute},
		"{rate: 9/day, charge: always}":                        {Limit: daily, always: true},
	} {
		l := domain(t, "descriptors: [{key: a, rate_limit: "+text+"}]").Nodes[0].Limits[0]
		if got := (read{l.Limit, l.Holds(), l.ChargeAlways, l.MaxHold()}); got != want {
			t.Errorf("%s is %+v, want %+v", text, got, want)
		}
	}
}

// Each text has one mistake, which starts where `at` does.
func TestMistakesInLimitsThatHold(t *testing.T) {
	const twoLimits, oneSlot, badTime = "list two limits", "each request takes one slot", "`max_hold` must be a time from 1ms to 7 days, with its unit"
	for _, c := range []struct{ limit, at, msg, hint string }{
		{"{concurrent: 3, rate: 1/s}", "rate", "`rate` cannot stand beside `concurrent`", twoLimits},
		{"{concurrent: 3, requests_per_unit: 1}", "requests", "`requests_per_unit` cannot stand beside", twoLimits},
		{"{concurrent: 3, unit: day}", "unit", "`unit` cannot stand beside", twoLimits},
		{"{concurrent: 3, algorithm: fixed_window}", "algorithm", "`algorithm` cannot stand beside", oneSlot},
		{"{concurrent: 3, burst: 5}", "burst", "`burst` cannot stand beside", oneSlot},
		{"{concurrent: 3, align: epoch}", "align", "`align` cannot stand beside", oneSlot},
		{"{concurrent: 3, charge: settled}", "charge", "`charge` cannot stand beside", oneSlot},
		{"{concurrent: 3, scope: global}", "global", "cannot have `scope: global`", "each region its own number"},
		{"{concurrent: 3, on_failure: local}", "local", "cannot have `on_failure: local`", "use `allow` or `deny`"},
		{"{concurrent: 3, unlimited: true}", "concurrent", "cannot stand beside `unlimited: true`", "remove one"},
		{"{concurrent: }", "concurrent", "`concurrent` has no value", "`concurrent: 3`"},
		{"{concurrent: , max_hold: 1m}", "concurrent", "`concurrent` has no value", "`concurrent: 3`"},
		{"{concurrent: -1}", "-1", "a whole number from 0 to 1000000", ""},
		{"{concurrent: 2.5}", "2.5", "a whole number from 0 to 1000000", ""},
		{"{concurrent: 1000001}", "1000001", "a whole number from 0 to 1000000", ""},
		{"[{concurrent: 3}, {concurrent: 5, max_hold: 1h}]", "{concurrent: 5", "would share a bucket", "keep the lower"},

		{"{concurrent: 3, max_hold: 300}", "300", badTime, "`30s`"},
		{"{concurrent: 3, max_hold: 0s}", "0s", badTime, "`30s`"},
		{"{concurrent: 3, max_hold: 20y}", "20y", badTime, "`30s`"},
		{"{rate: 1/s, charge: settled, max_hold: 7d1ms}", "7d", badTime, "`30s`"},
		{"{rate: 1/s, max_hold: 1m}", "max_hold", "a limit that holds nothing", "`charge: settled`"},
		{"{rate: 1/s, charge: always, max_hold: 1m}", "max_hold", "a limit that holds nothing", "`charge: settled`"},
		{"{rate: 1/s, charge: settle, max_hold: 1m}", "settle", "unknown charge", "did you mean `settled`?"},
		{"{rate: 1/s, settled: true}", "settled", "unknown key", "write `charge: settled`"},

		{"{concurrency: 3}", "concurrency", "unknown key", "did you mean `concurrent`?"},
		{"{max_in_flight: 3}", "max_in", "unknown key", concurrentHint},
		{"{algorithm: concurrent}", "concurrent", "`concurrent` is no algorithm", concurrentHint},
		{"{requests_per_unit: 3, unit: concurrent}", "concurrent", "`concurrent` is no unit", concurrentHint},
		{"{rate: 3 concurrent}", "3", "`3 concurrent` is no rate", concurrentHint},
		{"3 at once", "3", "`3 at once` is no rate", concurrentHint},
	} {
		const before = "descriptors: [{key: a, rate_limit: "
		_, err := parseText("domain: t\n" + before + c.limit + "}]")
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 {
			t.Errorf("%s: %v; want one problem", c.limit, err)
			continue
		}
		column := len(before) + strings.Index(c.limit, c.at) + 1
		if p := problems[0]; p.Position.Col != column || !strings.Contains(p.Msg, c.msg) || !strings.Contains(p.Hint, c.hint) {
			t.Errorf("%s: %v; want %q and %q in column %d", c.limit, p, c.msg, c.hint, column)
		}
	}
}
