package explain

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const testRules = `domain: exact
whitelist: {ip: [secret-1, 10.0.0.0/8]}
blacklist: {user: [secret-2, mallory]}
descriptors:
  - {key: user, values: [ann, secret-3], rate_limit: {name: vip, rate: 9/minute}}
  - key: user
    descriptors:
      - {key: path, value: /export, rate_limit: 1/hour}
      - {key: path, value: /search, rate_limit: 2/hour}
  - {key: team, value: secret-4, rate_limit: 3/90s}
  - {key: bot, rate_limit: {unlimited: true, replaces: [{name: vip}]}}
---
domain: tree
matching: hierarchical
tiers: {from: api_key, default: free, members: {pro: [secret-5, pro_*]}}
descriptors:
  - {key: tier, descriptors: [{key: api_key, rate_limit: {unlimited: true}}]}
  - {key: tier, value: pro, descriptors: [{key: api_key, cost: 2, rate_limit: 5/second}]}
---
domain: holds
blacklist: {k: [mallory]}
descriptors:
  - {key: k, rate_limit: [{concurrent: 3}, {rate: 9/day, charge: settled, max_hold: 1m}, {rate: 8/hour, charge: always}, 7/minute]}
  - {key: plain, rate_limit: 1/second}
---
domain: paid
timezone: Europe/Paris
headers: github
body: problem
keys: {plan: {in_bucket: false}}
descriptors:
  - key: plan
    descriptors:
      - {key: k, rate_limit: [{rate: 9/month, algorithm: fixed_window, align: anchor, warn_at: 80%}, {rate: 2/s, advertise: false}]}
  - {key: k, rate_limit: {rate: 9/30d, algorithm: fixed_window, align: anchor}}
`

func TestRequest(t *testing.T) {
	set, err := rules.Parse([]rules.File{{Path: "r", Data: []byte(testRules)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		domain, sent string
		matched      bool
		want         []string
	}{
		{"exact", "user=ann", true, []string{"(r:5:5): applies", "(r:6:5): passed over", "9/minute"}},
		{"exact", "user=ann;bot=1", true, []string{"switched off by `replaces`", "meets `unlimited: true`"}},
		{"exact", "ip=10.1.1.1;user=ann", true, []string{"whitelist (r:2:28)", "another descriptor is on a list"}},
		{"exact", "ip=10.1.1.1, user=mallory", true, []string{"blacklist (r:3:30)", "refused (blacklisted)"}},
		{"exact", "user=bob", false, []string{"the rules go on with path"}},
		{"exact", "user=bob, path=/serch", false, []string{"accepts this value", "nearest   user/path=/search"}},
		{"exact", "user=bob, Path=/search", false, []string{"did you mean path?", "nearest   user/path=/search"}},
		{"exact", "user=ann, path=/export", false, []string{"not the last entry's", "never goes back", "nearest   user/path=/export"}},
		{"exact", "team=x", false, []string{"nearest   team=... (r:10:5)"}},
		{"tree", "api_key=pro_1", true, []string{"pro (r:15:65)", "displaced by a better match", "cost      2"}},
		{"tree", "api_key=k", true, []string{"free (the default)", "): unlimited"}},
		{"holds", "k=a", true, []string{"): 3 at once, max_hold 5m\n", "9/day, token_bucket, settled, max_hold 1m\n", "7/minute", "it holds until its report"}},
		{"holds", "k=a, weir.ticket=T", true, []string{"seen as   k=a\n", "frees its slot", "replaces its estimate", "charges its cost", "allowed (report)"}},
		{"holds", "weir.ticket=T, k=mallory", true, []string{"frees its slot", "allowed (report)"}},
		{"holds", "plain=a, weir.ticket=T", true, []string{"the report leaves it alone", "a report touches only"}},
		{"holds", "plan=a, weir.ticket=T", false, []string{"did you mean plain?"}},
		{"paid", "plan=a, weir.anchor=2025-12-31, k=a", true, []string{
			"headers: github\nbody: problem\n", "9/month, fixed_window, from the anchor, warns at 80%\n", "token_bucket, not advertised\n", "plan names no bucket",
			"by the anchor 2025-12-31T00:00:00+01:00 the window is now 2026-03-31T00:00:00+02:00 to 2026-04-30T00:00:00+02:00",
		}},
		{"paid", "k=a, weir.anchor=1774949400", true, []string{"): applies", "9/30d", "by the anchor 2026-03-31T11:30:00+02:00"}},
		{"paid", "plan=a, k=a, weir.anchor=31", true, []string{"weir.anchor is malformed", "with no anchor the window is now 2026-04-01T00:00:00+02:00 to 2026-05-01"}},
		{"paid", "k=a, weir.anchor=2026-02-30", true, []string{"): applies"}},
		{"paid", "plan=a, k=a", true, []string{"weir.anchor is missing"}},
		{"holds", "plain=a, weir.anchor=2026-01-31", true, []string{"weir.anchor does nothing here"}},
		{"tree", "apikey=k", false, []string{"did you mean api_key?"}},
	} {
		req := limiter.Request{Domain: c.domain}
		for text := range strings.SplitSeq(c.sent, ";") {
			entries, err := descriptor.Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			req.Descriptors = append(req.Descriptors, limiter.Descriptor{Entries: entries})
		}
		e := Explainer{Now: time.Date(2026, time.April, 21, 0, 0, 0, 0, time.UTC)}.Request(t.Context(), set, req)
		if data, err := json.Marshal(e); err != nil || e.Matched != c.matched || strings.Contains(string(data), "secret") {
			t.Errorf("%s: %s, %v; want matched=%t and no secret", c.sent, data, err, c.matched)
		}
		for _, want := range c.want {
			if !strings.Contains(e.String(), want) {
				t.Errorf("no %q in:\n%s", want, e)
			}
		}
	}
}
