package limiter

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

// report sends back the ticket of a decision, and checks that the answer is a report's.
func (b bench) report(of *Decision, text string, changes ...func(*Descriptor)) *Decision {
	b.Helper()
	d := b.ask(text+",weir.ticket="+of.Hold.Ticket(), changes...)
	if !d.Report || d.Reason != NoLimit || d.Binding != nil || d.Hold != nil {
		b.Errorf("the answer to a report is %+v", d)
	}
	return d
}

// spent checks what each of a descriptor's limits has spent.
func (b bench) spent(text string, want ...int64) {
	b.Helper()
	d := b.Inspect(context.Background(), request(text))
	if len(d.Outcomes) != len(want) {
		b.Fatalf("%s meets %d limits, want %d", text, len(d.Outcomes), len(want))
	}
	for i, o := range d.Outcomes {
		if o.Spent != want[i] {
			b.Errorf("%s: limit %d has spent %d, want %d", text, i, o.Spent, want[i])
		}
	}
}

func headerText(d *Decision) string {
	var text strings.Builder
	d.EachHeader(func(name string, value []byte) { text.WriteString(name + ": " + string(value) + "\n") })
	return text.String()
}

const everySort = `descriptors: [{key: k, rate_limit: [
  {concurrent: 9}, {rate: 1000/day, charge: settled}, {rate: 1000/week, charge: always}, 1000/month]}]`

func TestWhatAReportTouches(t *testing.T) {
	b := newBench(t, everySort)
	d := b.ask("k=a", cost(100))
	b.spent("k=a", 1, 100, 100, 100)
	b.report(d, "k=a")
	b.spent("k=a", 0, 100, 100, 100)
	b.report(d, "k=a", cost(30))
	b.spent("k=a", 0, 30, 130, 100)
	b.report(d, "k=a", cost(30))
	b.spent("k=a", 0, 30, 160, 100)

	b.report(d, "k=b", cost(5000))
	b.spent("k=b", 0, 5000, 5000, 0)
	for range 2 {
		b.ask("weir.ticket=none,k=c", cost(7))
	}
	b.spent("k=c", 0, 14, 14, 0)

	// The request's hits_addend is not the report's own.
	d = b.ask("k=d", cost(100))
	req := request("k=d,weir.ticket=" + d.Hold.Ticket())
	req.Cost = 5
	b.Check(t.Context(), req)
	b.spent("k=d", 0, 100, 100, 100)
}

func TestWhoGetsATicket(t *testing.T) {
	b := newBench(t, `descriptors:
  - {key: slots, rate_limit: {concurrent: 1}}
  - {key: shadow, rate_limit: {concurrent: 1, shadow_mode: true}}
  - {key: budget, rate_limit: {rate: 9/day, charge: settled}}
  - {key: plain, rate_limit: 9/day}`)
	for _, c := range []struct {
		why  string
		d    *Decision
		want bool
	}{
		{"a cost of 0 takes no slot", b.ask("slots=a", cost(0)), false},
		{"a refund takes no slot", b.ask("slots=a", cost(1), refund), false},
		{"a slot", b.ask("slots=a plain=a"), true},
		{"a refusal", b.ask("slots=a"), false},
		{"a shadow slot", b.ask("shadow=a"), true},
		{"an estimate of 0", b.ask("budget=a", cost(0)), true},
		{"a plain limit", b.ask("plain=a"), false},
	} {
		if got := regexp.MustCompile(`^[\w-]{22}$`).MatchString(c.d.Hold.Ticket()); got != c.want {
			t.Errorf("%s: the ticket is %q", c.why, c.d.Hold.Ticket())
		}
	}
	if d := b.Inspect(t.Context(), request("slots=b")); d.Hold != nil {
		t.Error("a look got a ticket")
	}
}

func TestHowSlotsShowInAnAnswer(t *testing.T) {
	b := newBench(t, `headers: both
descriptors:
  - {key: k, rate_limit: [{name: slots, concurrent: 1}, {name: pace, rate: 50/minute}]}
  - {key: alone, rate_limit: {name: slots, concurrent: 1}}`)
	policy := `ratelimit-policy: "slots";q=1;qu="concurrent-requests"`
	if got := headerText(b.ask("k=a")); !strings.HasPrefix(got, "x-ratelimit-limit: 50\nx-ratelimit-remaining: 49\n") || !strings.Contains(got, policy+`, "pace";q=50;w=60`) {
		t.Errorf("beside a rate the headers are\n%s", got)
	}
	if got := headerText(b.ask("alone=a")); got != policy+"\n" {
		t.Errorf("alone the headers are\n%s", got)
	}
	refused := b.ask("k=a")
	want := `{"error":{"code":"CONCURRENCY_LIMIT_EXCEEDED","message":"Too many requests at once.",` +
		`"details":{"limit":1,"window_seconds":null,"retry_after_seconds":1,"reset_at":null}}}`
	if got := string(refused.AppendBody(nil)); got != want || !strings.Contains(headerText(refused), "retry-after: 1\n") {
		t.Errorf("the refusal is %s, with\n%s", got, headerText(refused))
	}
}

func TestAListOrABanDoesNotKeepAHoldOpen(t *testing.T) {
	const limits = "descriptors: [{key: k, rate_limit: [{concurrent: 1, penalty: {after: 1, within: 1h, ban: 1h}}, {rate: 100/day, charge: settled}]}]"
	for _, list := range []string{"", "blacklist: {k: [a]}\n", "whitelist: {k: [a]}\n"} {
		b := newBench(t, limits)
		d := b.ask("k=a", cost(50))
		b.ask("k=a")
		if b.ask("k=a").Reason != Banned {
			t.Fatal("the client is not banned")
		}
		b.load(list + limits)
		b.report(d, "k=a", cost(20))
		b.load(limits)
		b.spent("k=a", 0, 20)
	}
	b := newBench(t, "whitelist: {k: [a]}\n"+limits)
	b.ask("k=a,weir.ticket=none", cost(20))
	b.load(limits)
	b.spent("k=a", 0, 0)
}

func TestReportsBesideARequest(t *testing.T) {
	b := newBench(t, "descriptors: [{key: k, rate_limit: {concurrent: 2}}]")
	first, second := b.ask("k=a k=a"), b.ask("k=a")
	d := b.ask("k=a k=a,weir.ticket=" + first.Hold.Ticket() + " k=a,weir.ticket=" + second.Hold.Ticket())
	if !d.Allowed() || d.Report || d.Hold == nil {
		t.Errorf("the answer is %+v", d)
	}
	b.spent("k=a", 1)
}

func TestHoldEvents(t *testing.T) {
	b := newBench(t, "descriptors: [{key: k, rate_limit: {rate: 100/day, algorithm: fixed_window, charge: settled, max_hold: 1m}}]")
	expect := func(d *Decision, event HoldEvent, lapsed int, cost int64) {
		t.Helper()
		if o := d.Outcomes[0]; o.Event != event || o.Lapsed != lapsed || o.Cost != cost {
			t.Errorf("%q with %d lapsed and a cost of %d, want %q, %d and %d", o.Event, o.Lapsed, o.Cost, event, lapsed, cost)
		}
	}
	prompt, late := b.ask("k=a", cost(10)), b.ask("k=a", cost(10))
	expect(prompt, HoldTaken, 0, 10)
	expect(b.report(prompt, "k=a", cost(4)), HoldEnded, 0, -6)
	expect(b.report(prompt, "k=a", cost(4)), NoHoldEvent, 0, 0)
	expect(b.report(prompt, "k=b", cost(4)), ReportUnheld, 0, 4)
	b.Advance(time.Minute)
	expect(b.report(late, "k=a", cost(4)), ReportLate, 1, 4)
}

func TestSlotsFollowTiersOverridesAndResets(t *testing.T) {
	const text = `tiers: {from: k, default: free, members: {pro: [big]}}
descriptors:
  - {key: tier, value: free, descriptors: [{key: k, rate_limit: [{concurrent: 1}, 100/day]}]}
  - {key: tier, value: pro, descriptors: [{key: k, rate_limit: {concurrent: 3, max_hold: 1h}}]}`
	b := newBench(t, text)
	d := b.ask("k=a")
	b.admits(0, "k=a", overridden(50, time.Hour))
	b.load(strings.Replace(text, "[big]", "[big, a]", 1))
	b.admits(2, "k=a")
	b.report(d, "k=a")
	b.admits(1, "k=a")
	if n, err := b.Reset(t.Context(), request("k=a"), func(*rules.Limit) bool { return true }); n != 1 || err != nil {
		t.Errorf("the reset gave %d, %v", n, err)
	}
	b.admits(3, "k=a")
}

func TestAResetForgetsEstimates(t *testing.T) {
	b := newBench(t, "descriptors: [{key: k, rate_limit: {rate: 100/day, algorithm: fixed_window, charge: settled}}]")
	before := b.ask("k=a", cost(90))
	if _, err := b.Reset(t.Context(), request("k=a"), func(*rules.Limit) bool { return true }); err != nil {
		t.Fatal(err)
	}
	b.ask("k=a", cost(60))
	b.report(before, "k=a", cost(5))
	b.spent("k=a", 65)
}

func TestAHoldOutlivesAReload(t *testing.T) {
	b := newBench(t, everySort)
	d := b.ask("k=a other=b", cost(100))
	b.load("descriptors: []")
	d.Hold.Done()
	d.Hold.Settle(30)
	d.Hold.Settle(40)
	b.load(everySort)
	b.spent("k=a", 0, 30, 130, 100)
}

func TestHoldsInAContextEndTogether(t *testing.T) {
	b := newBench(t, everySort)
	ctx := WithHold(WithHold(WithHold(t.Context(), b.ask("k=a", cost(9)).Hold), nil), b.ask("k=b", cost(9)).Hold)
	HoldFrom(ctx).Settle(2)
	b.spent("k=a", 0, 2, 11, 9)
	b.spent("k=b", 0, 2, 11, 9)
}

func TestAStoreThatKeepsNoHoldsSaysSo(t *testing.T) {
	l := New(struct{ store.Store }{memory.New(memory.Options{})})
	d, _ := l.Take(t.Context(), Demand{Key: "k", Limit: Concurrent(1, time.Minute)})
	if d.Reason != Unavailable || d.Err == nil || !strings.Contains(d.Err.Error(), "HoldKeeper") {
		t.Errorf("the answer is %s, with %v", d.Reason, d.Err)
	}
}

func TestWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := New(memory.New(memory.Options{})), time.Now()
		pace := Demand{Key: "k", Limit: Per(2, time.Minute)}
		for _, want := range []time.Duration{0, 0, 30 * time.Second, time.Minute} {
			if _, err := l.Wait(t.Context(), pace); err != nil || time.Since(start) != want {
				t.Fatalf("%v after %v, want to pass after %v", err, time.Since(start), want)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if d, err := l.Wait(ctx, pace); !errors.Is(err, context.DeadlineExceeded) || d.Allowed() {
			t.Errorf("after its deadline: %s, %v", d.Reason, err)
		}
		if d, err := l.Wait(ctx, Demand{Key: "fresh", Limit: pace.Limit}); err == nil || d.Allowed() {
			t.Errorf("with a context that has ended: %s, %v", d.Reason, err)
		}
		pace.Cost = 3
		if _, err := l.Wait(t.Context(), pace); !errors.Is(err, ErrNeverFits) {
			t.Errorf("for too large a cost: %v", err)
		}
	})
}

func TestWaitSeesASurplusComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := New(memory.New(memory.Options{})), time.Now()
		budget := Demand{Key: "k", Limit: Per(100, 24*time.Hour), Cost: 80, SettleWithin: time.Minute}
		first, _ := l.Wait(t.Context(), budget)
		time.AfterFunc(5*time.Second, func() { first.Hold.Settle(10) })
		if _, err := l.Wait(t.Context(), budget); err != nil || time.Since(start) < 5*time.Second || time.Since(start) > 5*time.Second+longestPause {
			t.Errorf("%v after %v, want to pass soon after 5s", err, time.Since(start))
		}
	})
}
