package limiter

import (
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func newCompatBench(t *testing.T, compat rules.Compat, text string) bench {
	b := newBench(t, "descriptors: []")
	b.loadWith(rules.Options{DefaultAlgorithm: bucket.FixedWindow, Compat: &compat}, text)
	return b
}

const orgAndUser = "descriptors: [{key: org, rate_limit: 8/week}, {key: user, rate_limit: 2/week}]"

func TestCompatCountsRefusedCallsInEpochWindows(t *testing.T) {
	b := newCompatBench(t, rules.Compat{}, orgAndUser)
	b.admits(2, "org=1 user=1")
	d := b.ask("org=1")
	if o := d.Binding; d.Allowed() || o.Spent != 21 || o.RetryAfter != 3*bucket.Day || len(headers(d)["x-ratelimit-limit"]) > 0 {
		t.Errorf("on a Monday, got %+v with %v", *o, headers(d))
	}
}

func TestCompatCanSpareTheLimitsThatDidNotRefuse(t *testing.T) {
	b := newCompatBench(t, rules.Compat{SpareOthers: true}, orgAndUser)
	b.admits(2, "org=1 user=1")
	b.admits(6, "org=1")
	b.admits(0, "org=2", cost(9))
	b.admits(0, "org=2", cost(0))
}

func TestCompatCountsARepeatedDescriptorTwice(t *testing.T) {
	b := newCompatBench(t, rules.Compat{}, "descriptors: [{key: a, rate_limit: 3/day}, {key: b, rate_limit: {rate: 3/day, charge: allowed}}]")
	if s := b.ask("a=1 a=1").Statuses; s[0].Binding.Remaining != 2 || s[1].Binding.Remaining != 1 {
		t.Errorf("got %+v and %+v", *s[0].Binding, *s[1].Binding)
	}
	if d := b.ask("a=1 a=1"); d.Allowed() || d.Statuses[0].Refused || !d.Statuses[1].Refused {
		t.Errorf("got %+v", d.Statuses)
	}
	b.admits(3, "b=1 b=1")
}

func TestCompatJudgesEachRepeatByItsOwnLimit(t *testing.T) {
	b := newCompatBench(t, rules.Compat{}, "descriptors: [{key: a, rate_limit: 9/day}]")
	first := true
	d := b.ask("a=1 a=1", func(d *Descriptor) {
		if first {
			overridden(1, bucket.Day)(d)
		}
		first = false
	})
	if s := d.Statuses; !d.Allowed() || s[0].Refused || s[0].Binding.Remaining != 0 || s[1].Refused || s[1].Binding.Remaining != 7 {
		t.Errorf("got %v, with %+v and %+v", d.Reason, *s[0].Binding, *s[1].Binding)
	}
}

func TestRepeatsThatASpentQuotaSparesStayWhole(t *testing.T) {
	b := newCompatBench(t, rules.Compat{SpareOthers: true}, "descriptors: [{key: a, rate_limit: 8/day}, {key: q, quota_mode: true, rate_limit: 0/day}]")
	if d := b.ask("a=1 a=1 q=1"); d.Allowed() || d.Statuses[0].Binding.Remaining != 8 || d.Statuses[1].Binding.Remaining != 8 {
		t.Errorf("got %v, with %+v", d.Reason, d.Outcomes)
	}
}

func TestACompatOverrideBypassesTheRules(t *testing.T) {
	b := newCompatBench(t, rules.Compat{}, `
descriptors:
  - {key: closed, rate_limit: 0/day}
  - {key: trial, shadow_mode: true, cost: 2, rate_limit: 1/day}
  - {key: basic, rate_limit: {name: basic, rate: 1/day}}
  - {key: gold, rate_limit: {rate: 9/day, replaces: [{name: basic}]}}`)
	b.admits(5, "closed=1", overridden(5, time.Hour))
	b.admits(5, "trial=1", overridden(5, time.Hour))
	b.admits(1, "basic=1 gold=1", func(d *Descriptor) {
		if d.Entries[0].Key == "gold" {
			overridden(5, time.Hour)(d)
		}
	})
}

func TestWeirsOwnKeysWorkUnderCompat(t *testing.T) {
	b := newCompatBench(t, rules.Compat{CalendarMonths: true}, `
headers: x-ratelimit
descriptors:
  - {key: bursty, rate_limit: {rate: 1/minute, burst: 4}}
  - {key: monthly, rate_limit: 1/month}`)
	b.admits(4, "bursty=1")
	b.Advance(time.Minute)
	b.admits(1, "bursty=1")
	if got := headers(b.ask("monthly=1"))["x-ratelimit-reset"]; got != "2211667200" {
		t.Errorf("the month ends at %s, want 1 February 2040", got)
	}
}

func TestQuotasRefuseOnlyWhenAllAreSpent(t *testing.T) {
	const text = `
descriptors:
  - {key: small, quota_mode: true, rate_limit: 1/hour}
  - {key: large, quota_mode: true, rate_limit: 3/day}
  - {key: plain, rate_limit: 10/day}`
	b := newBench(t, text)
	b.ask("small=1")
	if d := b.ask("small=1 large=1"); !d.Allowed() || !d.Statuses[0].Refused || d.Binding.Remaining != 2 {
		t.Errorf("with one quota spent, got %+v", d)
	}
	b.admits(2, "small=1 large=1 plain=1 unmatched=1")
	d := b.ask("small=1 large=1 plain=1")
	if wait, _ := d.RetryAfter(); wait != time.Hour || d.Statuses[2].Binding.Remaining != 8 {
		t.Errorf("the wait is %v, and %+v", wait, *d.Statuses[2].Binding)
	}
	b.admits(8, "plain=1")
	b.admits(0, "small=2 plain=1")
	b.admits(1, "small=2")

	newCompatBench(t, rules.Compat{Quotas: true}, text).admits(10, "small=1 plain=1 unmatched=1")
}

func TestABanStopsNoCostThatAlwaysCounts(t *testing.T) {
	b := newBench(t, `
descriptors:
  - {key: a, rate_limit: {rate: 1/day, penalty: {after: 1, within: 1m, ban: 1m, max_ban: 1h}}}
  - {key: usage, rate_limit: {rate: 25/day, charge: always}}
  - {key: plain, rate_limit: 10/day}`)
	b.admits(1, "a=1 usage=1 plain=1")
	b.admits(5, "usage=1")
	b.admits(9, "plain=1")
}
