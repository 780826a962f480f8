package limiter

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

const punished = `descriptors:
- {key: a, rate_limit: {rate: 1/day, penalty: {after: 3, within: 1m, ban: 1m, max_ban: 3m}}}
- {key: trial, rate_limit: {rate: 1/day, shadow_mode: true, penalty: {after: 1, within: 1m, ban: 1m}}}
- {key: usage, rate_limit: {rate: 100/year, charge: always}}
- {key: closed, rate_limit: 0/day}`

func (b bench) expectReasons(text string, want ...Reason) {
	b.Helper()
	for i, reason := range want {
		if got := b.ask(text).Reason; got != reason {
			b.Fatalf("%s, request %d: %v, want %v", text, i+1, got, reason)
		}
	}
}

func TestBansEscalateUntilTheBucketStaysClean(t *testing.T) {
	b := newBench(t, punished)
	b.ask("a=1")
	for i, c := range []struct{ clean, ban time.Duration }{
		{0, time.Minute}, {0, 2 * time.Minute}, {0, 3 * time.Minute}, {3*time.Minute - time.Second, 3 * time.Minute}, {3 * time.Minute, time.Minute},
	} {
		b.Advance(c.clean)
		b.expectReasons("a=1 a=1", OverLimit, OverLimit, OverLimit, Banned, Banned, Banned)
		if wait, _ := b.ask("a=1").RetryAfter(); wait != c.ban {
			t.Fatalf("ban %d lasts %v, want %v", i+1, wait, c.ban)
		}
		b.Advance(c.ban)
	}
}

func TestWhatDoesNotCountTowardsABan(t *testing.T) {
	b := newBench(t, punished)
	b.ask("a=slow")
	for range 6 {
		b.expectReasons("a=slow", OverLimit)
		b.Inspect(t.Context(), request("a=slow"))
		b.ask("a=bystander closed=1")
		b.ask("trial=1")
		b.Advance(30 * time.Second)
		if bans := b.Bans(); len(bans) > 0 {
			t.Fatal(bans)
		}
	}
}

func TestABanHoldsUntilLifted(t *testing.T) {
	const key = "a=sk_live_0123456789abcdef"
	b := newBench(t, punished)
	b.expectReasons(key, WithinLimit, OverLimit, OverLimit, OverLimit)
	d := b.ask("usage=1 " + key)
	if body := string(d.AppendBody(nil)); !strings.Contains(body, `"BANNED"`) || !strings.Contains(body, `"retry_after_seconds":60`) || d.Statuses[0].Refused || !d.Statuses[1].Refused {
		t.Errorf("body %s, statuses %+v", body, d.Statuses)
	}
	if seen := b.Inspect(t.Context(), request("usage=1 "+key)); seen.Reason != Banned || seen.Outcomes[0].Remaining != 99 || !seen.Outcomes[1].Banned {
		t.Errorf("Inspect: %v, %+v", seen.Reason, seen.Outcomes)
	}
	if !b.ask(key, refund, cost(0)).Allowed() {
		t.Error("a refund was refused")
	}
	ban := b.Bans()[0]
	if got := fmt.Sprintf("%s %s %v %d", ban.Domain, ban.Limit, ban.Entries, ban.Repeat); got != "t a [{a sk_liv...}] 1" {
		t.Error(got)
	}
	if first, second := b.Lift(t.Context(), ban.ID), b.Lift(t.Context(), ban.ID); first != nil || !errors.Is(second, ErrNoBan) {
		t.Fatal(first, second)
	}
	b.expectReasons(key, OverLimit, OverLimit, OverLimit, Banned)
	if repeat := b.Bans()[0].Repeat; repeat != 1 {
		t.Errorf("after a lifting, the next ban is number %d", repeat)
	}
}
