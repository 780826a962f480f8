package limiter

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const tieredRules = `
matching: hierarchical
keys: {key: {normalize: lowercase}}
tiers: {from: key, default: free, members: {pro: [p1]}}
whitelist: {key: [staff]}
descriptors:
  - key: tier
    descriptors:
      - key: key
        rate_limit: [{name: pace, rate: 10/minute, burst: 12}, {name: quota, rate: 100/day, algorithm: fixed_window}]
        descriptors:
          - {key: path, value: /x, rate_limit: {name: export, rate: 2/hour}}
          - {key: path, value: /closed, rate_limit: 0/hour}`

func (b bench) add(a rules.Additions) {
	b.Helper()
	set, err := b.Rules().With(map[string]rules.Additions{"t": a})
	if err != nil {
		b.Fatal(err)
	}
	b.SetRules(set)
}

func entries(text string) []rules.Entry { return request(text).Descriptors[0].Entries }

func TestRunTimeOverrides(t *testing.T) {
	client, tier := entries("key=K"), entries("tier=free")
	for why, c := range map[string]struct {
		overrides []rules.Override
		want      []int64 // the capacities of pace, quota and export
	}{
		"none":                          {nil, []int64{12, 100, 2}},
		"another client's":              {[]rules.Override{{Entries: entries("key=other"), Multiplier: 3}}, []int64{12, 100, 2}},
		"a multiplier takes all":        {[]rules.Override{{Entries: client, Multiplier: 2.5}}, []int64{30, 250, 5}},
		"a rate takes its period":       {[]rules.Override{{Entries: client, Count: 500, Period: bucket.Day}}, []int64{12, 500, 2}},
		"or else the shortest":          {[]rules.Override{{Entries: tier, Count: 1, Period: time.Second}}, []int64{60, 100, 2}},
		"a named limit":                 {[]rules.Override{{Limit: "export", Count: 240, Period: bucket.Day}}, []int64{12, 100, 10}},
		"an endpoint":                   {[]rules.Override{{Entries: entries("key=k,path=/x"), Count: 9, Period: time.Hour}}, []int64{12, 100, 9}},
		"a client wins over its tier":   {[]rules.Override{{Entries: client, Multiplier: 2}, {Entries: tier, Limit: "pace", Multiplier: 9}}, []int64{24, 200, 4}},
		"the last wins":                 {[]rules.Override{{Entries: client, Multiplier: 2}, {Entries: client, Multiplier: 3}}, []int64{36, 300, 6}},
		"extras add up, on top of that": {[]rules.Override{{Entries: client, Limit: "quota", Extra: 5}, {Entries: client, Period: bucket.Day, Extra: 1}, {Entries: tier, Multiplier: 2}}, []int64{24, 206, 4}},
	} {
		b := newBench(t, tieredRules)
		b.add(rules.Additions{Overrides: c.overrides})
		var got []int64
		for _, o := range b.ask("key=k,path=/x").Outcomes {
			got = append(got, o.Limit.Capacity())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the capacities are %v, want %v", why, got, c.want)
		}
		b.admits(0, "key=k,path=/closed")
	}
}

func TestARefusalStatesAnOverridesRate(t *testing.T) {
	for _, c := range []struct {
		limit        string
		count        float64
		period       time.Duration
		body, policy string
	}{
		{"rate: 100/minute", 50, time.Hour, `"limit":50,"window_seconds":3600,`, "q=50;w=3600"},
		{"rate: 100/minute", 60, time.Hour, `"limit":60,"window_seconds":3600,`, "q=60;w=3600"},
		{"rate: 100/minute", 500, time.Hour, `"limit":100,"window_seconds":720,`, "q=500;w=3600"},
		{"rate: 100/minute", 12000, time.Hour, `"limit":200,"window_seconds":60,`, "q=12000;w=3600"},
		{"rate: 100/minute", 7, bucket.Day, `"limit":7,"window_seconds":86400,`, "q=7;w=86400"},
		{"rate: 100/minute", 1, time.Second, `"limit":60,"window_seconds":60,`, "q=60;w=60"},
		{"rate: 100/minute", 0, time.Hour, `"limit":0,"window_seconds":60,`, "q=0;w=60"},
		{"rate: 100/minute, algorithm: fixed_window", 120, time.Hour, `"limit":2,"window_seconds":60,`, "q=2;w=60"},
	} {
		b := newBench(t, "headers: ietf\ndescriptors: [{key: key, rate_limit: {name: pace, "+c.limit+"}}]")
		b.add(rules.Additions{Overrides: []rules.Override{{Limit: "pace", Count: c.count, Period: c.period}}})
		d := b.ask("key=k")
		for d.Allowed() {
			d = b.ask("key=k")
		}
		if body, policy := string(d.AppendBody(nil)), headers(d)["ratelimit-policy"]; !strings.Contains(body, c.body) || policy != `"pace";`+c.policy {
			t.Errorf("%v in %v on %s: the policy is %s, and the body %s", c.count, c.period, c.limit, policy, body)
		}
	}
}

func TestAnOverrideReachesItsWholeBucket(t *testing.T) {
	const sharing = `
keys: {ip: {ipv4_prefix: 24, ipv6_prefix: 64}}
descriptors:
  - {key: ip, rate_limit: 2/day}
  - key: user
    descriptors:
      - {key: path, value: /files/own, rate_limit: 2/day}
      - {key: path, value: /files/*, share_threshold: true, rate_limit: 2/day}`
	for _, c := range []struct{ aim, reached, spared string }{
		{"ip=10.0.0.1", "ip=10.0.0.2", "ip=10.0.1.1"},
		{"ip=2001:db8::/64", "ip=2001:db8::7", "ip=2001:db8:1::7"},
		{"user=a,path=/files/1", "user=a,path=/files/2", "user=b,path=/files/1"},
		{"path=/files/1", "user=b,path=/files/2", "user=b,path=/files/own"},
		{"path=/files/own", "user=a,path=/files/own", "user=a,path=/files/1"},
	} {
		for _, o := range []rules.Override{{Multiplier: 3}, {Extra: 4}, {Count: 6, Period: bucket.Day}} {
			b := newBench(t, sharing)
			o.Entries = entries(c.aim)
			b.add(rules.Additions{Overrides: []rules.Override{o}})
			for descriptor, want := range map[string]int64{c.reached: 6, c.spared: 2} {
				if got := b.ask(descriptor).Outcomes[0].Limit.Capacity(); got != want {
					t.Errorf("under %+v, %s has a capacity of %d, want %d", o, descriptor, got, want)
				}
			}
		}
	}
}

func TestRunTimeListsAndTiers(t *testing.T) {
	b := newBench(t, tieredRules)
	b.admits(12, "key=a")
	b.add(rules.Additions{
		Whitelist: []rules.Item{{Group: "ip", Value: "10.0.0.0/8"}},
		Blacklist: []rules.Item{{Group: "key", Value: "STAFF"}, {Group: "tier", Value: "gone"}},
		Members:   []rules.Item{{Group: "gone", Value: "p*"}, {Group: "pro", Value: "a"}},
		Overrides: []rules.Override{{Entries: entries("tier=pro"), Count: 15, Period: time.Minute}},
	})
	b.admits(3, "key=a")
	b.admits(20, "key=a ip=10.1.2.3")
	b.admits(0, "key=staff")
	b.admits(0, "key=p1")
	b.add(rules.Additions{})
	b.admits(20, "key=staff")
}

func TestAdditionsThatDoNotFitAreNamed(t *testing.T) {
	plain := newBench(t, "descriptors: [{key: a, rate_limit: 1/day}]").Rules()
	for i, a := range []map[string]rules.Additions{
		{"other": {}},
		{"t": {Members: []rules.Item{{Group: "pro", Value: "a"}}}},
		{"t": {Blacklist: []rules.Item{{Group: "ip", Value: "10.0.0.0/33"}}}},
		{"t": {Overrides: []rules.Override{{Multiplier: 2}}}},
		{"t": {Overrides: []rules.Override{{Limit: "a"}}}},
		{"t": {Overrides: []rules.Override{{Limit: "a", Multiplier: math.NaN()}}}},
		{"t": {Overrides: []rules.Override{{Limit: "a", Multiplier: 2, Extra: 1}}}},
	} {
		if set, err := plain.With(a); err == nil || set.Domain("t") == nil {
			t.Errorf("case %d: got %v, %v", i, set, err)
		}
	}
}

func TestInspectAndReset(t *testing.T) {
	b := newBench(t, "descriptors: [{key: a, rate_limit: [{name: pace, rate: 5/minute}, {rate: 50/day, algorithm: fixed_window, charge: always}]}]")
	b.ask("a=1", cost(3))
	for range 2 {
		if d := b.Inspect(t.Context(), request("a=1", cost(3))); d.Allowed() || d.Outcomes[0].Remaining != 2 || d.Outcomes[1].Remaining != 47 {
			t.Fatalf("got %+v", d.Outcomes)
		}
	}
	if n, err := b.Reset(t.Context(), request("a=1"), func(l *rules.Limit) bool { return l.Name == "pace" }); n != 1 || err != nil {
		t.Fatalf("reset %d buckets, %v", n, err)
	}
	b.admits(5, "a=1")
	b.admits(0, "a=1", cost(math.MaxUint64))
	if n, err := b.Reset(t.Context(), request("a=1 a=1"), func(*rules.Limit) bool { return true }); n != 2 || err != nil {
		t.Fatalf("reset %d buckets, %v", n, err)
	}
	b.admits(5, "a=1")
}
