package admin_test

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin"
	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func TestAnIncidentUsesEveryRoute(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	routes, _ := admin.Routes()
	for route := range routes { // lists with nothing in them must fit their schemas too
		if strings.HasPrefix(route, "GET") && route != "GET /versions/diff" && route != "GET /audit/items" {
			r.call(http.StatusOK, route, "")
		}
	}
	equal(t, "passed", r.spend(3, "api_key", secret), 2)
	r.spend(1, "tenant", "acme")
	r.spend(1, "nobody", "knows")
	ref := findRefused(r)

	found := ok[wire.Lookup](r, "POST /clients/lookup", `{"ref":"`+ref+`"}`)
	contains(t, found.Summary, "over the limit daily (2/day)")
	equal(t, "filled", ok[wire.Reset](r, "POST /clients/reset", `{"ref":"`+ref+`","limit":"daily","reason":"our fault"}`).Buckets, 1)
	equal(t, "left after a look-up", r.lookUp("api_key=KEY").Buckets[0].Remaining, 2)
	equal(t, "passed after the reset", r.spend(3, "api_key", secret), 2)
	ok[wire.Entries](r, "POST /clients/grant", `{"descriptors":["api_key=KEY","api_key=KEY, endpoint=/export"],"tokens":3,"reason":"goodwill"}`)
	equal(t, "passed after the grant", r.spend(12, "api_key", secret), 3)

	found = r.lookUp("api_key=KEY")
	equal(t, "verdict", found.Reason, "banned")
	equal(t, "ban", ok[wire.Bans](r, "GET /bans", "").Bans[0].ID, found.Bans[0].ID)
	ok[wire.Removed](r, "POST /bans/lift", `{"ids":["`+found.Bans[0].ID+`"],"reason":"they fixed it"}`)
	ok[wire.Removed](r, "POST /entries/remove", `{"ids":["`+found.Entries[0].ID+`"],"reason":"an override instead"}`)
	r.add(`{"kind":"override","ref":"` + ref + `","multiplier":3}`)
	raised := r.add(`{"kind":"override","ref":"` + ref + `","multiplier":50}`)[0]
	equal(t, "hours that an override lasts", time.Until(raised.Expires).Round(time.Hour), 24*time.Hour)
	equal(t, "entries after one replaced another", ok[wire.Entries](r, "GET /entries?kind=override,grant", "").Total, 1)
	equal(t, "passed after the override", r.spend(10, "api_key", secret), 10)

	r.reveal(`"ref":"` + ref + `"`)
	equal(t, "items of the reveal", ok[wire.AuditItems](r, "GET /audit/items?record="+ok[wire.Audit](r, "GET /audit", "").Records[0].ID, "").Total, 1)

	contains(t, r.call(http.StatusOK, "POST /recordings", `{"seconds":0.01,"sample":0.5,"reason":"new limits"}`), `"ended":"its time was up"`)
	rollBack(r)
	contains(t, r.call(http.StatusOK, "GET /audit", ""), `"author":"local"`, "sk_l...", "our fault", "goodwill", "they fixed it", "an override instead", "a bad deploy", "new limits", "50% of the clients")
	for route := range routes {
		equal(t, route+" has answered", r.served[route], true)
	}
}

func findRefused(r *rig) (ref string) {
	t := r.t
	testenv.Eventually(t, "the traffic to show", func() bool {
		traffic := ok[wire.Traffic](r, "GET /traffic", "")
		return traffic.Allowed == 4 && traffic.Refused == 1
	})
	row := ok[wire.Ranking](r, "GET /top?by=refused", "").Rows[0]
	equal(t, "the most refused", row.Client, r.lookUp("api_key=KEY").Descriptors[0].Client)
	contains(t, row.Client, "api_key=sk_l...#")
	equal(t, "another client looks the same", r.lookUp("api_key=KEY2").Descriptors[0].Client == row.Client, false)
	equal(t, "the last refused", ok[wire.Refusals](r, "GET /refusals", "").Refusals[0].Ref, row.Ref)
	equal(t, "the closest", ok[wire.Ranking](r, "GET /top?by=closest", "").Rows[0].Ref, row.Ref)
	equal(t, "rows of another domain", len(ok[wire.Ranking](r, "GET /top?domain=other", "").Rows), 0)
	equal(t, "the shadow limit's client", ok[wire.Shadow](r, "GET /shadow", "").Limits[0].Clients[0].Ref, row.Ref)
	equal(t, "unmatched", ok[wire.Unmatched](r, "GET /unmatched", "").Shapes[0].Shape, "nobody")
	contains(t, r.call(http.StatusOK, "GET /tenants", ""), "tenant=acme")
	daily := ok[wire.Rules](r, "GET /rules", "").Domains[0].Nodes[0].Children[0].Limits[0]
	equal(t, "hits", [2]uint64{daily.Allowed, daily.Refused}, [2]uint64{2, 1})
	return row.Ref
}

func rollBack(r *rig) {
	t := r.t
	testenv.WriteFile(t, r.rules, strings.Replace(testRules, "10/year", "7/year", 1))
	testenv.Eventually(t, "the new rules", func() bool {
		return r.lookUp("tenant=x").Buckets[0].Capacity == 7 && len(ok[wire.Versions](r, "GET /versions", "").Versions) >= 2
	})
	contains(t, r.call(http.StatusOK, "GET /versions/diff", ""), "lowered from 10/year to 7/year")
	back := ok[wire.Versions](r, "POST /versions/rollback", `{"reason":"a bad deploy"}`).Rollback
	equal(t, "the replica's rules", ok[wire.Replicas](r, "GET /replicas", "").Replicas[0].Hash, back.Version)
	equal(t, "the length of their digest", len(ok[wire.Replicas](r, "GET /replicas", "").Replicas[0].Digest), 16)
	equal(t, "capacity after the rollback", r.lookUp("tenant=x").Buckets[0].Capacity, 10)
}

func TestAGrantEndsWithItsWindowAndOutlivesATier(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	granted := ok[wire.Entries](r, "POST /clients/grant", `{"descriptors":["tenant=untouched"],"tokens":5,"reason":"r"}`).Entries[0]
	equal(t, "end", granted.Expires.Round(time.Hour).Format("01-02 15"), "01-01 00")
	granted = ok[wire.Entries](r, "POST /clients/grant", `{"descriptors":["api_key=KEY"],"tokens":5,"ttl":"7d","reason":"r"}`).Entries[0]
	equal(t, "whom it is for", granted.Client, r.lookUp("api_key=KEY").Descriptors[0].Client)
	equal(t, "its life", time.Until(granted.Expires).Round(time.Hour), 7*24*time.Hour)
}

func TestAGrantReachesASharedBucketOnce(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	ok[wire.Entries](r, "POST /clients/grant", `{"descriptors":["file=/files/a","file=/files/b"],"tokens":2,"reason":"r"}`)
	equal(t, "passed for another file", r.spend(9, "file", "/files/c"), 3)
}

func TestARefIsNeverAPattern(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	for _, value := range []string{"*", "10.0.0.0/8", "sha256:nonsense"} {
		r.add(`{"kind":"blacklist","ref":"` + r.lookUp("api_key=" + value).Descriptors[0].Ref + `"}`)
		equal(t, "the client that sent "+value, r.lookUp("api_key="+value).Reason, "blacklisted")
		equal(t, "another", r.lookUp("api_key=10.1.1.1").Reason, "within_limit")
	}
}

func TestTheExportLoadsBesideTheRules(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	r.add(`{"kind":"blacklist","key":"api_key","value":"KEY_bad"}, {"kind":"whitelist","key":"tenant","value":"10.0.0.0/8"},
		{"kind":"tier","tier":"pro","value":"KEY"}, {"kind":"whitelist","key":"api_key","value":"*_test"}, {"kind":"override","limit":"daily","rate":"9/day"}`)
	r.add(`{"kind":"tier","tier":"pro","value":"in_the_files"}`)
	equal(t, "the entry that chose the tier", r.lookUp("api_key=KEY").Entries[0].Tier, "pro")
	exported := ok[wire.Export](r, "GET /entries/export", "").YAML
	contains(t, exported, "# Not exported: override limit daily to 9/day", "a rule file has it in another tier")
	set, err := rules.Parse([]rules.File{{Path: "a.yaml", Data: []byte(testRules)}, {Path: "b.yaml", Data: []byte(exported)}}, rules.Options{})
	must(t, err)
	trace := func(key, value string) *rules.Trace {
		return set.Domain("api").Trace([]rules.Entry{{Key: key, Value: value}})
	}
	equal(t, "tier", trace("api_key", secret).Tier, "pro")
	equal(t, "key", trace("api_key", secret+"_bad").Listing, rules.Blacklisted)
	equal(t, "range", trace("tenant", "10.1.2.3").Listing, rules.Whitelisted)
	equal(t, "pattern", trace("api_key", "a_test").Listing, rules.Whitelisted)
}

func TestErrorsNameTheCause(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	add := func(entries string) string { return `{"reason":"r","entries":[` + entries + `]}` }
	for _, c := range []struct {
		status            int
		route, body, want string
	}{
		{404, "GET /nothing", "", "openapi.yaml"},
		{405, "DELETE /entries", "", "GET, POST"},
		{400, "GET /top?by=luck", "", "consumed, refused or closest"},
		{400, "GET /top?limit=1001", "", "1 to 1000"},
		{400, "GET /top?domian=api", "", "domian"},
		{400, "GET /entries?kind=ban", "", "the kinds are"},
		{413, "POST /clients/lookup", `{"ref":"` + strings.Repeat("a", 1<<20) + `"}`, "1 MiB"},
		{413, "POST /entries", `{"entries":[` + strings.Repeat("{},", 300_000) + `{}]}`, "at most 1000 items"},
		{413, "POST /bans/lift", `{"ids":[` + strings.Repeat("0,", 500_000) + `0]}`, "50000 JSON tokens"},
		{400, "POST /clients/lookup", `{"descriptor":"a=KEY"}`, "unknown field"},
		{400, "POST /clients/lookup", `{"descriptors":"a=KEY"}`, "wrong type"},
		{400, "POST /clients/lookup", `{"descriptors":["KEY"]}`, "key=value"},
		{400, "POST /clients/lookup", `{"ref":"rubbish"}`, "fresh listing"},
		{400, "POST /clients/lookup", `{"domain":"apj","descriptors":["a=b"]}`, "they have api"},
		{400, "POST /clients/reset", `{"descriptors":["api_key=KEY"]}`, "reason"},
		{400, "POST /clients/reset", `{"descriptors":["user=KEY"],"reason":"r"}`, "no bucket"},
		{400, "POST /clients/grant", `{"descriptors":["api_key=KEY"],"limit":"x","tokens":1,"reason":"r"}`, "it meets daily, trial"},
		{400, "POST /entries", add(""), "1 to 1000"},
		{400, "POST /entries", add(`{"kind":"override","limit":"dayly","multiplier":2}`), "no limit"},
		{400, "POST /entries", add(`{"kind":"override","descriptor":"apikey=KEY","multiplier":2}`), "would change nothing"},
		{400, "POST /entries", add(`{"kind":"override","limit":"daily","rate":"5/minuet"}`), "minute"},
		{400, "POST /entries", add(`{"kind":"override","limit":"daily","multiplier":-1}`), "from 0"},
		{400, "POST /entries", add(`{"kind":"whitelist","key":"k","value":"KEY","ttl":"-1h"}`), "ttl"},
		{400, "POST /entries", add(`{"kind":"whitelist","key":"k","value":"KEY"},{"kind":"blacklist","value":"KEY"}`), "entry 2"},
		{404, "POST /entries/remove", `{"ids":["gone"],"reason":"r"}`, "gone"},
		{404, "POST /bans/lift", `{"ids":["gone"],"reason":"r"}`, "gone"},
	} {
		contains(t, r.call(c.status, c.route, c.body), c.want)
	}
	equal(t, "entries", ok[wire.Entries](r, "GET /entries", "").Total, 0)
	equal(t, "audit records", len(ok[wire.Audit](r, "GET /audit", "").Records), 0)
}

func TestTheManualsExamples(t *testing.T) {
	manual := testenv.ReadFile(t, "docs/admin.md")
	tokens := filepath.Join(t.TempDir(), "tokens")
	testenv.WriteFile(t, tokens, regexp.MustCompile("(?s)```text\n(.*?)```").FindStringSubmatch(manual)[1])
	r := start(t, config(t, server.AdminConfig{Tokens: tokens}))
	calls := regexp.MustCompile(`curl -s \S+/api/v1(\S+) --json '(.*)'`).FindAllStringSubmatch(manual, -1)
	equal(t, "examples", len(calls), 3)
	for _, c := range calls {
		r.call(http.StatusOK, "POST "+c[1], c[2], bearer("replace-this-with-a-random-token")...)
	}
}
