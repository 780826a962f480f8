package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

func TestLimitSyntax(t *testing.T) {
	const fixed = bucket.FixedWindow
	for text, want := range map[string]bucket.Limit{
		"1.67/second":                                                  {Count: 1.67, Period: time.Second},
		"5/1h30m":                                                      {Count: 5, Period: 90 * time.Minute},
		"9007199254740992/year":                                        {Count: 1 << 53, Period: bucket.Year},
		"{unit: HOUR}":                                                 {Period: time.Hour},
		"{requests_per_unit: 7, unit: week}":                           {Count: 7, Period: bucket.Week},
		"{<<: {rate: 1/10s, burst: 2}, burst: 3}":                      {Count: 1, Period: 10 * time.Second, Burst: 3},
		"{rate: 1/month, algorithm: fixed_window}":                     {Algorithm: fixed, Count: 1, Period: bucket.Month, Align: bucket.Calendar},
		"{rate: 1/30d, algorithm: fixed_window}":                       {Algorithm: fixed, Count: 1, Period: bucket.Month},
		"{rate: 1/hour, algorithm: fixed_window}":                      {Algorithm: fixed, Count: 1, Period: time.Hour},
		"{rate: 1/day, algorithm: fixed_window, align: epoch}":         {Algorithm: fixed, Count: 1, Period: bucket.Day},
		"{rate: 1/day, algorithm: fixed_window, align: first_request}": {Algorithm: fixed, Count: 1, Period: bucket.Day, Align: bucket.FirstRequest},
		"{rate: 1/day, algorithm: sliding_window_log}":                 {Algorithm: bucket.SlidingWindowLog, Count: 1, Period: bucket.Day},
	} {
		d := domain(t, "timezone: Asia/Tokyo\ndescriptors: [{key: a, rate_limit: "+text+"}]")
		if want.Align == bucket.Calendar {
			want.Zone = d.Zone
		}
		if got := d.Nodes[0].Limits[0].Limit; got != want {
			t.Errorf("%s is %+v, want %+v", text, got, want)
		}
	}
}

func TestFilesMerge(t *testing.T) {
	set, err := Parse([]File{
		{"a.yaml", []byte("domain: t\ndescriptors: [{key: a, quota_mode: on, metadata: {x: [1]}, rate_limit: 1/day}]\n---\n---\ndomain: s\n")},
		{"b.yaml", []byte("domain: t\ntimezone: Asia/Tokyo\nheaders: ietf\ndescriptors: [{key: a, rate_limit: {rate: 2/hour, charge: always, message: Wait}}]")},
	}, Options{DefaultAlgorithm: bucket.FixedWindow})
	if err != nil {
		t.Fatal(err)
	}
	d := set.Domains()[1]
	if d.Name != "t" || d.Headers != IETFHeaders || len(d.Nodes) != 1 || !d.Nodes[0].QuotaMode || fmt.Sprint(d.Nodes[0].Metadata) != "map[x:[1]]" {
		t.Fatalf("domain %+v", d)
	}
	day, hour := d.Nodes[0].Limits[0], d.Nodes[0].Limits[1]
	if day.Zone.String() != "Asia/Tokyo" || !hour.ChargeAlways || hour.Message != "Wait" || hour.Position.String() != "b.yaml:4:36" {
		t.Errorf("limits %+v and %+v", day, hour)
	}
	if a, b := hour.WithRate(1, bucket.Day), d.NewLimit(1, bucket.Day); a.Limit != day.Limit || b.Limit != day.Limit {
		t.Errorf("overrides %+v and %+v, want %+v", a.Limit, b.Limit, day.Limit)
	}
	if l := day.WithRate(1, time.Hour); l.Align != bucket.Epoch || l.Zone != nil {
		t.Errorf("an hourly override is %+v", l.Limit)
	}
}

func TestProblems(t *testing.T) {
	const secret = "sk_live_1234"
	node := func(keys string) string { return "descriptors:\n- {key: a, " + keys + "}" }
	limit := func(text string) string { return node("rate_limit: " + text) }
	for _, tt := range []struct{ text, want string }{
		{limit("{unlimied: true}"), "r.yaml:3:25: unknown key `unlimied`; did you mean `unlimited`?"},
		{node("burst: 1"), "3:12: misplaced key `burst`; it belongs inside `rate_limit`"},
		{node("burst_limit: 1"), "did you mean `burst`, which belongs inside `rate_limit`?"},
		{"descriptors:\n  - key: a\n  value: b\n  cost: 1", "r.yaml:4:3: invalid YAML"},
		{"blacklist:\n  k:\n  - *" + secret + "\n", "4:3: invalid YAML: an alias has no anchor"},
		{"descriptors: &x [{key: a, descriptors: *x}]", "inside its own anchor"},
		{"descriptors: [{value: a}]", "`key` is missing"},
		{"---\nheaders: none", "`domain` is missing"},
		{node("cost: 1, cost: 2"), "repeats the key at r.yaml:3:12"},
		{node("rate_limit: 1/day, rate_limit: 2/hour"), "repeats the key"},
		{"blacklist: {name: [a], name: [b]}", "repeats the key"},
		{node("value: a, regex: b"), "cannot stand beside `value`"},
		{node("value: [a]"), "use `values`"},
		{node("values: []"), "`values` is empty"},
		{node("regex: '" + secret + ")|(b'"), "invalid regex"},
		{node("cidr: [" + secret + "]"), "not an address"},
		{node("value: a, share_threshold: true"), "nothing to share"},
		{node("value: a*, share_threshold: true") + "\n- {key: a, value: a*}", "same descriptor at r.yaml:3:3"},
		{node("cost: 1") + "\n- {key: a, cost: 2}", "4:18: `cost` conflicts with the one at r.yaml:3:18"},
		{node("shadow_mode: maybe"), "true or false"},
		{limit("100"), "no period"},
		{limit("-1/day"), "0 or more"},
		{limit("NaN/day"), "0 or more"},
		{limit("9007199254740993/day"), "above 2^53"},
		{limit("1/0s"), "from 1ms"},
		{limit("1/fortnight"), "unknown unit"},
		{limit("{}"), "`rate` is missing"},
		{limit("{requests_per_unit: 1}"), "`unit` is missing"},
		{limit("{unit: minuet}"), "did you mean `minute`?"},
		{limit("{rate: 1/day, unit: day}"), "one of the two forms"},
		{limit("{rate: 1.5/day, algorithm: fixed_window}"), "whole count"},
		{limit("{rate: 1/day, algorithm: fixed_window, burst: 2}"), "`burst` has no meaning"},
		{limit("{rate: 1/day, align: epoch}"), "`align` has no meaning"},
		{limit("{unlimited: true, unit: day}"), "beside `unlimited: true`"},
		{limit("[1/day, {unlimited: true}]"), "conflicts with the limit at"},
		{limit("[1/minute, 2/60s]"), "share a bucket with the one at r.yaml:3:25"},
		{limit("{rate: 1/day, name: n, replaces: [{name: n}]}"), "replace itself"},
		{"timezone: Local", "unknown timezone"},
		{"matching: exact\n---\ndomain: t\nmatching: hierarchical", "conflicts with the one at r.yaml:2:11"},
		{"keys: {a: {ipv4_prefix: 33}}", "from 1 to 32"},
		{"whitelist: [" + secret + "]", "must be a mapping"},
		{"whitelist: {ip: [10.0.0.0/33]}", "range's length"},
		{"blacklist: {k: ['sha256:" + secret + "']}", "64 hex digits"},
		{"tiers: {default: free}", "`from` is missing"},
		{"tiers: {form: k}", "did you mean `from`?"},
		{"tiers: {from: k, members: {a: [" + secret + "], b: [" + secret + "]}}", "already in tier `a` at r.yaml:2:32"},
	} {
		_, err := Parse([]File{{"r.yaml", []byte("domain: t\n" + tt.text)}}, Options{})
		var ps Problems
		if !errors.As(err, &ps) || len(ps) != 1 || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s\ngot %v\nwant only %q", tt.text, err, tt.want)
		}
	}
}

func TestAllProblemsComeAtOnce(t *testing.T) {
	_, err := Parse([]File{
		{"a", []byte("domain: t\ndescriptors: [{key: a, cost: x}]\nheaders: x")},
		{"b", []byte("# nothing yet\n")},
		{"c", []byte("domain: [")},
	}, Options{})
	var ps Problems
	errors.As(err, &ps)
	var got []string
	for _, p := range ps {
		got = append(got, p.Position.String())
	}
	if want := []string{"a:2:30", "a:3:10", "b:1:1", "c:1:1"}; !slices.Equal(got, want) {
		t.Errorf("problems at %v, want %v", got, want)
	}
}

func TestLabels(t *testing.T) {
	label := func(keys string) string {
		d := domain(t, "descriptors: [{key: tier, value: pro, descriptors: [{"+keys+", rate_limit: 1/day}]}]")
		return d.Nodes[0].Children[0].Limits[0].Label
	}
	for keys, want := range map[string]string{
		"key: p, value: /sk_live_0123456789abcdef": "tier=pro/p=/sk_liv...",
		"key: api_key":                     "tier=pro/api_key",
		"key: api_key, value: sk_1":        "tier=pro/api_key=...",
		"key: api_key, values: [/a, sk_1]": "tier=pro/api_key=...",
		"key: path, values: [/b*, /a]":     "tier=pro/path=/a|/b*",
		"key: path, value: '/a?key=sk_1'":  "tier=pro/path=/a?...",
		`key: path, value: "/a\r\nb"`:      "tier=pro/path=/a__b",
	} {
		if got := label(keys); got != want {
			t.Errorf("%s: label %q, want %q", keys, got, want)
		}
	}
	if got := label("key: a" + strings.Repeat("€", 300)); len(got) > maxLabelBytes || !utf8.ValidString(got) {
		t.Errorf("long label %q", got)
	}
}

func TestRepeatedSiblingsMerge(t *testing.T) {
	d := domain(t, `descriptors:
- {key: a, values: [x], rate_limit: 1/day}
- {key: a, value: x, rate_limit: 2/day}
- {key: b, value: x, rate_limit: 3/day}
- {key: a, value: x, rate_limit: 4/hour}
- {key: a, values: [x], rate_limit: 5/hour}`)
	var got []float64
	for _, n := range d.Nodes {
		for _, l := range n.Limits {
			got = append(got, l.Count)
		}
	}
	if want := []float64{1, 5, 2, 4, 3}; len(d.Nodes) != 3 || !slices.Equal(got, want) {
		t.Errorf("%d nodes with counts %v, want 3 with %v", len(d.Nodes), got, want)
	}
}
