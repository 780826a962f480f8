package limiter

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

const plans = `keys: {plan: {in_bucket: false}}
descriptors:
  - {key: plan, value: pro, descriptors: [{key: customer, rate_limit: {name: month, rate: 10/month, algorithm: fixed_window, align: anchor}}]}
  - {key: plan, descriptors: [{key: customer, rate_limit: {name: month, rate: 3/month, algorithm: fixed_window, align: anchor}}]}`

func (b bench) usage(text string, want ...Usage) {
	b.Helper()
	if got, err := b.Usage(b.Context(), request(text)); err != nil || !slices.Equal(got, want) {
		b.Errorf("%s: the usage is %+v, %v; want %+v", text, got, err, want)
	}
}

func day(month time.Month, day int) time.Time {
	return time.Date(2040, month, day, 0, 0, 0, 0, time.UTC)
}

func TestAChangeOfPlanKeepsWhatWasSpent(t *testing.T) {
	b := newBench(t, plans)
	b.admits(3, "plan=free,customer=a")
	b.admits(7, "plan=pro,customer=a")
	b.admits(0, "plan=free,customer=a")
	b.usage("plan=free,customer=a", Usage{Name: "month", Limit: 3, Used: 10, ResetAt: day(time.February, 1), Window: bucket.Month})
	b.admits(0, "plan=pro,customer=a")
	b.admits(10, "plan=pro,customer=b")
}

func TestSpellingsOfAnAnchor(t *testing.T) {
	b := newBench(t, "timezone: America/New_York\n"+plans)
	onTheDay, byTheCalendar := day(time.January, 15).Add(5*time.Hour), day(time.February, 1).Add(5*time.Hour)
	for anchor, want := range map[string]time.Time{
		"2024-06-15": onTheDay, "2024-06-15T00:00:00-04:00": onTheDay, "2024-06-15T04:00:00.000Z": onTheDay,
		"1718424000": onTheDay, "1718424000.000000": onTheDay, "1.718424e+09": onTheDay,
		"": byTheCalendar, "15": byTheCalendar, "20240615": byTheCalendar, "1718424000000": byTheCalendar,
		"2024-02-30": byTheCalendar, "15/06/2024": byTheCalendar, "2024-06-15T04:00:00": byTheCalendar, "NaN": byTheCalendar,
	} {
		b.usage("plan=free,weir.anchor="+anchor+",customer=a", Usage{Name: "month", Limit: 3, Remaining: 3, ResetAt: want, Window: bucket.Month})
	}
	if o := b.ask("weir.anchor=2024-06-15,plan=free,customer=a").Binding; o.Depth != 3 || o.Key != b.ask("plan=pro,customer=a").Binding.Key {
		t.Errorf("the anchor has changed the bucket, or the depth to %d", o.Depth)
	}
}

const advertised = `descriptors:
  - key: customer
    rate_limit:
      - {name: quota, rate: 10/day, algorithm: fixed_window, warn_at: 70%}
      - {name: pace, rate: 8/hour, advertise: false}`

func TestWhatIsAdvertised(t *testing.T) {
	b := newBench(t, "headers: github\n"+advertised)
	for _, step := range []struct {
		cost uint64
		want string
	}{
		{6, "limit: 10 remaining: 4 reset: 2209161600 used: 6 resource: quota"},
		{1, "limit: 10 remaining: 3 reset: 2209161600 used: 7 resource: quota warning: quota"},
		{2, "limit: 8 remaining: 1 reset: 2209078350 used: 7 resource: pace retry-after: 450 content-type: application/json"},
	} {
		got := strings.NewReplacer("x-ratelimit-", "", "\n", " ").Replace(headerText(b.ask("customer=a", cost(step.cost))))
		if got != step.want+" " {
			t.Errorf("the headers are\n%s, want\n%s", got, step.want)
		}
	}
	b.load("headers: ietf\n" + advertised)
	if got := headerText(b.ask("customer=b")); strings.Contains(got, "pace") || !strings.Contains(got, "quota") {
		t.Errorf("the headers are\n%s", got)
	}
	b.load("headers: both\ndescriptors: [{key: customer, rate_limit: {rate: 1/hour, advertise: false, warn_at: 50%}}]")
	if d := b.ask("customer=c"); headerText(d) != "" || d.Warning() == nil {
		t.Errorf("with nothing to advertise, the warning is %v and the headers are\n%s", d.Warning(), headerText(d))
	}
}

func TestStylesOfBody(t *testing.T) {
	const limits = "\nblacklist: {k: [bad]}\ndescriptors: [{key: k, rate_limit: {rate: 1/hour, message: 'Say \"please\".'}}]"
	b := newBench(t, "body: problem"+limits)
	b.ask("k=a")
	for text, want := range map[string]map[string]any{
		"k=a": {
			"type": "about:blank", "title": "Too Many Requests", "status": 429.0, "detail": `Say "please".`, "code": "RATE_LIMIT_EXCEEDED",
			"limit": 1.0, "window_seconds": 3600.0, "retry_after_seconds": 3600.0, "reset_at": "2040-01-02T01:00:00Z",
		},
		"k=bad": {
			"type": "about:blank", "title": "Forbidden", "status": 403.0, "detail": "This client is blocked.", "code": "BLOCKED",
			"limit": nil, "window_seconds": nil, "retry_after_seconds": nil, "reset_at": nil,
		},
	} {
		var got map[string]any
		d := b.ask(text)
		if err := json.Unmarshal(d.AppendBody(nil), &got); err != nil || !reflect.DeepEqual(got, want) || d.ContentType() != "application/problem+json" {
			t.Errorf("%s: the body is %s, as %s", text, d.AppendBody(nil), d.ContentType())
		}
	}
	b.load("body: none" + limits)
	if d := b.ask("k=a"); len(d.AppendBody(nil)) > 0 || strings.Contains(headerText(d), "content-type") || !strings.Contains(headerText(d), "retry-after") {
		t.Errorf("with no body there is %q, and\n%s", d.AppendBody(nil), headerText(d))
	}
}

func TestUsageListsEachEnforcedLimitOnce(t *testing.T) {
	b := newBench(t, `descriptors: [{key: k, rate_limit: [
  {name: slots, concurrent: 3},
  {name: pace, rate: 2/minute, advertise: false, penalty: {after: 1, within: 1h, ban: 1h}},
  {name: trial, rate: 1/day, shadow_mode: true}]}]`)
	b.admits(2, "k=a")
	for range 2 {
		b.usage("k=a k=a", Usage{Name: "slots", Limit: 3, Used: 2, Remaining: 1}, Usage{Name: "pace", Limit: 2, Used: 2, ResetAt: b.At.Add(time.Minute), Window: time.Minute})
	}
	b.usage("other=a")
}

func TestUsageLeavesOutItsOwnLeaseAndNeedsRedis(t *testing.T) {
	server, b := testenv.StartRedis(t), newBench(t, "")
	l, err := Open(Config{Redis: redis.Options{URL: server.URL, Timeout: 10 * time.Second, Now: b.Now}})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	b.Limiter = l
	b.load("descriptors: [{key: k, rate_limit: {name: month, rate: 1000000/month, algorithm: fixed_window, align: anchor}}]")
	const client = "k=a,weir.anchor=2024-01-31"
	var sent int64
	testenv.Eventually(t, "the usage to be exact beside a lease", func() bool {
		for range 50 {
			b.ask(client)
			sent++
		}
		got, _ := l.Usage(t.Context(), request(client))
		stats := l.Stats().FastPath
		isLeased := int64(stats.Leased-stats.Unused+stats.Forwarded) > sent
		return isLeased && len(got) == 1 && got[0].Used == sent && got[0].ResetAt.Equal(day(time.January, 31))
	})
	server.Kill()
	if got, err := l.Usage(t.Context(), request(client)); err == nil {
		t.Errorf("without Redis the usage is %+v", got)
	}
}
