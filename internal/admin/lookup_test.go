package admin_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

const endpointRules = `domain: api
matching: hierarchical
keys: {team: {secret: false}}
tiers: {from: api_key, default: free, members: {pro: [sk_member_of_a_tier]}}
descriptors:
  - key: tier
    value: free
    descriptors:
      - key: api_key
        rate_limit: {name: free, rate: 100/day}
        descriptors:
          - {key: endpoint, value: /export, rate_limit: {name: export, rate: 2/day}}
          - {key: model, rate_limit: {name: tokens, rate: 3/day, charge: always}}
  - key: tier
    value: pro
    descriptors: [{key: api_key, descriptors: [{key: region, rate_limit: 5/day}]}]
  - {key: team, rate_limit: 5/day}
`

func startWithRules(t *testing.T, text string) *rig {
	cfg := config(t, server.AdminConfig{})
	testenv.WriteFile(t, cfg.Rules, text)
	return start(t, cfg)
}

// spendOn makes n real checks of the secret key with one more entry.
func (r *rig) spendOn(n int, key, value string) {
	r.spend(n, "api_key", secret+`"},{"key":"`+key+`","value":"`+value)
}

func TestALookUpByKeyAloneShowsTheClientsOtherBuckets(t *testing.T) {
	r := startWithRules(t, endpointRules)
	found := r.lookUp("api_key=KEY")
	equal(t, "refused elsewhere, before any request", found.RefusedElsewhere, false)
	equal(t, "what the rules spell out", found.OtherBuckets[0].Limit, "export")
	equal(t, "notes, of which another tier's rules add none", len(found.Unseen), 1)
	contains(t, found.Unseen[0], "for each model")

	r.spendOn(2, "endpoint", "/export")
	r.spendOn(7, "model", "large")
	r.add(`{"kind":"override","descriptor":"api_key=KEY, model=small","limit":"tokens","multiplier":2}`)
	r.add(`{"kind":"override","descriptor":"api_key=KEY2","limit":"export","multiplier":2}`)
	found = r.lookUp("api_key=KEY")
	equal(t, "the request as typed is allowed", found.Allowed, true)
	equal(t, "refused elsewhere", found.RefusedElsewhere, true)
	contains(t, found.Summary, "Partly refused: api_key=sk_l...#", "is refused: over the limit", "2 other buckets refuse")
	var rows []string
	for _, b := range found.OtherBuckets {
		_, rest, _ := strings.Cut(b.Client, ", ")
		rows = append(rows, fmt.Sprint(rest, " ", b.Remaining, " ", b.Debt))
	}
	equal(t, "what is left and owed", strings.Join(rows, "; "), "model=large 0 4; endpoint=/export 0 0; model=small 6 0")
	equal(t, "the client's overrides", len(found.Entries), 1)
	contains(t, r.lookUp("api_key=KEY, model=large").Summary, "with a debt of 4")

	ok[wire.Reset](r, "POST /clients/reset", `{"ref":"`+found.OtherBuckets[1].Ref+`","limit":"export","reason":"r"}`)
	equal(t, "allowed after a reset by the row's ref", r.lookUp("api_key=KEY, endpoint=/export").Allowed, true)
}

func TestAPastedNameFindsItsClientOrIsRefused(t *testing.T) {
	r := startWithRules(t, endpointRules)
	name := r.lookUp("api_key=KEY").Descriptors[0]
	_, fingerprint, _ := strings.Cut(name.Client, "#")
	refused := func(text string) string {
		return r.call(http.StatusBadRequest, "POST /clients/lookup", `{"descriptors":["`+text+`"]}`)
	}
	contains(t, refused(name.Client), "no client with that masked name")

	r.spendOn(3, "endpoint", "/export")
	for _, text := range []string{name.Client, strings.Replace(name.Client, "...", "…", 1), "#" + fingerprint, fingerprint, "KEY"} {
		equal(t, "found by "+text, r.lookUp(text).Descriptors[0], name)
	}
	equal(t, "verdict", r.lookUp(name.Client+", endpoint=/export").Reason, "over_limit")
	contains(t, refused("api_key=sk_l..."), "without its fingerprint")
	contains(t, refused("team=sk_l...#"+fingerprint), "no client with that masked name")

	member := r.lookUp("api_key=sk_member_of_a_tier").Descriptors[0]
	equal(t, "a client that only the rules name", r.lookUp(member.Client).Descriptors[0], member)
	r.add(`{"kind":"blacklist","key":"model","value":"sk_member_of_a_tier"}`)
	contains(t, refused("sk_member_of_a_tier"), "names 2 clients", "api.yaml:4", "ref "+member.Ref, "(from the blacklist entry ")
	equal(t, "chosen by its ref", r.lookUp(member.Ref).Descriptors[0], member)
}

func TestARevealIsRecorded(t *testing.T) {
	r := startWithRules(t, endpointRules)
	r.spendOn(1, "endpoint", "/export")
	name := r.lookUp("api_key=KEY").Descriptors[0]
	equal(t, "by its ref", r.reveal(`"ref":"`+name.Ref+`"`), "api_key="+secret)
	equal(t, "by its name", r.reveal(`"descriptors":["`+name.Client+`"]`), "api_key="+secret)
	contains(t, r.call(http.StatusBadRequest, "POST /clients/reveal", `{"ref":"`+name.Ref+`"}`), "reason")
	records := search[wire.Audit](r, "/audit", "KEY").Records
	equal(t, "records", len(records), 2)
	equal(t, "action and reason", records[0].Action+": "+records[0].Reason, "reveal: a ticket")
}

func TestAKeyThatIsNoSecretIsShownWhole(t *testing.T) {
	r := startWithRules(t, endpointRules)
	r.spend(6, "team", "payments-backend")
	r.add(`{"kind":"override","descriptor":"team=payments-backend","multiplier":2}`)
	for _, path := range []string{"/top", "/refusals", "/entries", "/audit"} {
		contains(t, r.call(http.StatusOK, "GET "+path, ""), "team=payments-backend")
	}
	equal(t, "masked", r.lookUp("team=payments-backend").Parts[0].Masked, false)
}

func TestTrafficIsSearchedAndPaged(t *testing.T) {
	r := startWithRules(t, endpointRules)
	for i := range 3 {
		r.spend(3-i, "api_key", fmt.Sprint(secret, i))
	}
	second := search[wire.Ranking](r, "/top?offset=1&limit=1", "")
	equal(t, "the second of three", fmt.Sprint(len(second.Rows), second.Rows[0].Allowed, second.Total), "1 2 3")
	for _, text := range []string{"KEY1", second.Rows[0].Client} {
		found := search[wire.Ranking](r, "/top", text)
		equal(t, "found by "+text, fmt.Sprint(found.Total, found.Rows[0].Ref), fmt.Sprint(1, second.Rows[0].Ref))
	}
	equal(t, "found by a part of the secret", search[wire.Ranking](r, "/top", "KEY").Total, 0)
	contains(t, r.call(http.StatusBadRequest, "GET /top?search=x", ""), wire.SearchHeader)
	contains(t, r.call(http.StatusBadRequest, "GET /top", "", wire.SearchHeader, "100%"), "percent-encoded")
	contains(t, r.call(http.StatusBadRequest, "GET /replicas", "", wire.SearchHeader, "x"), "cannot be searched")
}

func TestAnExplanationNamesRulesAsTheListOfRulesDoes(t *testing.T) {
	r := startWithRules(t, `domain: api
descriptors:
  - key: api_key
    values: [`+secret+`1, `+secret+`2, `+secret+`3, `+secret+`4]
    descriptors: [{key: endpoint, value: /export, rate_limit: 1/day}]
`)
	client := r.lookUp("api_key=KEY4").Descriptors[0].Client
	rule := search[wire.Rules](r, "/rules", "KEY4").Domains[0].Nodes[0].Name
	contains(t, rule, client+"|")
	nodes := r.lookUp("api_key=KEY4, endpoint=/export").Explanation.Descriptors[0].Nodes
	equal(t, "the nodes", nodes[0].Name+" "+nodes[1].Name, rule+" "+rule+"/endpoint=/export")
	unmatched := r.lookUp("api_key=KEY4").Explanation.Descriptors[0]
	contains(t, unmatched.Why, "ends at "+rule+",")
	equal(t, "the nearest rule", unmatched.Nearest.Name, nodes[1].Name)
}

func TestTheNearestRuleSaysNothingOfAHiddenValue(t *testing.T) {
	r := startWithRules(t, `domain: api
descriptors:
  - {key: api_key, value: secret_wwwwwwwwwwww, rate_limit: 1/day}
  - {key: api_key, value: secret_zzzzzzzzzzzz, rate_limit: 1/day}
`)
	nearest := func(guess string) string {
		return r.lookUp("api_key=secret_" + guess).Explanation.Descriptors[0].Nearest.Position
	}
	equal(t, "the nearest rule to a guess at each key", nearest("wwwwwwwwwwwx"), nearest("zzzzzzzzzzzx"))
}

func TestWhatAPasteAddsIsDoubtedOrReadAsMeant(t *testing.T) {
	r := startWithRules(t, endpointRules)
	r.spendOn(1, "endpoint", "/export")
	r.add(`{"kind":"blacklist","key":"api_key","value":"KEY"}`)
	name := r.lookUp("api_key=KEY").Descriptors[0]
	for text, doubt := range map[string]string{
		"api_key=KEY\u200b": "invisible character U+200B",
		"api_key='KEY'":     "in quotes",
		"api_key=KEY;":      "ends with a comma or a semicolon",
		"api_key=**KEY**":   "marks of bold",
		"\u200bapi_key=KEY": "The key",
		"`api_key=KEY`":     "The key",
	} {
		found := r.lookUp(text)
		equal(t, "the verdict on "+text, found.Summary[:9], "In doubt:")
		contains(t, strings.Join(found.Doubts, " "), doubt)
		equal(t, "entries found by "+text, search[wire.Entries](r, "/entries", text).Total, 1)
	}
	for _, text := range []string{"KEY\u200b", "“KEY”", "- KEY,", name.Client + "\u200b"} {
		found := r.lookUp(text)
		equal(t, "the client of "+text, found.Descriptors[0], name)
		equal(t, "doubts about "+text, len(found.Doubts), 0)
		equal(t, "consumers found by "+text, search[wire.Ranking](r, "/top", text).Total, 1)
	}
	equal(t, "rules found", search[wire.Rules](r, "/rules", "'sk_member_of_a_tier'").Total, search[wire.Rules](r, "/rules", "sk_member_of_a_tier").Total)
	equal(t, "entries found by quotes alone", search[wire.Entries](r, "/entries", "''").Total, 0)

	r.call(http.StatusOK, "POST /entries", `{"reason":"r","force":true,"entries":[{"kind":"blacklist","key":"api_key","value":"other\u200b"}]}`)
	equal(t, "a value that really has the character", r.lookUp("other\u200b").Reason, "blacklisted")
	equal(t, "its entries", search[wire.Entries](r, "/entries", "other\u200b").Total, 1)
}

func TestAChangeThatMissesTheRefusingBucketIsDoubted(t *testing.T) {
	r := startWithRules(t, endpointRules)
	const client = `{"reason":"r","descriptors":["api_key=KEY"]`
	equal(t, "filled while nothing refuses", ok[wire.Reset](r, "POST /clients/reset", client+`}`).Buckets, 1)
	r.spendOn(2, "endpoint", "/export")
	export := r.lookUp("api_key=KEY").OtherBuckets[0]
	for _, call := range [][2]string{
		{"POST /clients/reset", client + `}`},
		{"POST /clients/grant", client + `,"tokens":5}`},
		{"POST /clients/reset", `{"reason":"r","descriptors":["api_key=KEY, endpoint=/export"],"limit":"free"}`},
	} {
		contains(t, r.refused(call[0], call[1]).Message, `the limit "export" goes on refusing `+export.Client, "the ref "+export.Ref, "`force`")
	}
	equal(t, "filled by force", ok[wire.Reset](r, "POST /clients/reset", client+`,"force":true}`).Buckets, 1)
	ok[wire.Reset](r, "POST /clients/reset", `{"reason":"r","ref":"`+export.Ref+`"}`)
	equal(t, "refused after the cure", r.lookUp("api_key=KEY").RefusedElsewhere, false)
}
