package admin_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
)

// customerRules gives each of n look-alike keys a rule of its own.
func customerRules(n int) string {
	var text strings.Builder
	text.WriteString("domain: api\ndescriptors:\n")
	for i := range n {
		fmt.Fprintf(&text, "  - {key: api_key, value: %s_%05d, rate_limit: %d/day}\n", secret, i, i+1)
	}
	return text.String()
}

var fingerprints = regexp.MustCompile(`#[0-9a-f]{6}`)

// outline writes nodes on one line, with their children in brackets and a bare # for each fingerprint.
func outline(nodes []wire.Node) string {
	var names []string
	for _, n := range nodes {
		name := fingerprints.ReplaceAllString(n.Name, "#")
		if len(n.Children) > 0 {
			name += " [" + outline(n.Children) + "]"
		}
		names = append(names, name)
	}
	return strings.Join(names, "; ")
}

func TestOneRuleIsFoundAmongLookAlikes(t *testing.T) {
	r := startWithRules(t, customerRules(5003))
	first := search[wire.Rules](r, "/rules", "")
	equal(t, "rows, omitted and total", fmt.Sprint(len(first.Domains[0].Nodes), first.Domains[0].Omitted, first.Total), "5000 3 5003")
	equal(t, "rows of the second page", len(search[wire.Rules](r, "/rules?offset=5000", "").Domains[0].Nodes), 3)

	client := r.lookUp("api_key=KEY_05001").Descriptors[0]
	for _, text := range []string{"KEY_05001", "api_key=KEY_05001", client.Client, fingerprints.FindString(client.Client)} {
		found := search[wire.Rules](r, "/rules", text)
		// The secret is random, and in one run of 3,000 another key has the same fingerprint.
		if found.Total != 1 && (found.Total != 2 || strings.Contains(text, "KEY")) {
			t.Fatalf("%s finds %d rules", text, found.Total)
		}
		node := found.Domains[0].Nodes[found.Total-1]
		equal(t, "name and rate", node.Name+" "+node.Limits[0].Rate, client.Client+" 5002/day")
		equal(t, "client", node.Clients[0], client)
	}
	equal(t, "found by a part of the secret", search[wire.Rules](r, "/rules", "KEY_05").Total, 0)
}

const variedRules = `domain: api
keys: {path: {normalize: path}}
whitelist: {remote_address: [10.0.0.0/8]}
blacklist: {api_key: [` + secret + `_bad, revoked_*]}
tiers: {from: api_key, members: {gold: [` + secret + `_e]}}
descriptors:
  - key: plan
    value: pro
    descriptors:
      - key: api_key
        values: [` + secret + `_a, ` + secret + `_b, ` + secret + `_c, ` + secret + `_d, ` + secret + `_e]
        descriptors:
          - {key: path, value: "/users/{id}", rate_limit: 1/day}
          - {key: path, value: /export, rate_limit: {name: heavy, rate: 2/day}}
      - {key: user, regex: "bot-[0-9]+", rate_limit: 3/day}
  - {key: path, value: /export, rate_limit: 4/day}
---
domain: web
descriptors: [{key: path, value: /export, rate_limit: 5/day}]
`

func TestRulesAreSearchedAndPagedWithTheNodesAboveThem(t *testing.T) {
	r := startWithRules(t, variedRules)
	const keys = "api_key=sk_li...#|sk_li...#|sk_li...#|(2 more)"
	for _, c := range []struct{ query, text, api, web, counts string }{
		{"?offset=3&limit=2", "", "plan=pro [" + keys + " [path=/export]; user~bo...#]", "", "7 4 1"},
		{"?offset=5", "", "path=/export", "path=/export", "7 5 0"},
		{"?offset=7", "", "", "", "7 6 1"},
		{"", "KEY_e", "plan=pro [" + keys + " [path=/users/{id}; path=/export]]; tier gold: api_key=sk_li...#", "", "4 0 0"},
		{"?offset=3", "KEY_e", "tier gold: api_key=sk_li...#", "", "4 3 0"},
		{"", "api_key=KEY_e, path=/export", "plan=pro [" + keys + " [path=/export]]", "", "1 0 0"},
		{"?offset=1", "/export", "path=/export", "path=/export", "3 1 0"},
		{"", "/users/7?x=1", "plan=pro [" + keys + " [path=/users/{id}]]", "", "1 0 0"},
		{"", "HEAVY", "plan=pro [" + keys + " [path=/export]]", "", "1 0 0"},
		{"", "bot-12", "plan=pro [user~bo...#]", "", "1 0 0"},
		{"", "10.1.2.3", "whitelist: remote_address=10.0.0.0/8", "", "1 0 0"},
		{"", "KEY_bad", "blacklist: api_key=sk_li...#", "", "1 0 0"},
		{"", "revoked_77", "blacklist: api_key=revoked_*", "", "1 0 0"},
		{"", "nobody", "", "", "0 0 0"},
	} {
		found := search[wire.Rules](r, "/rules"+c.query, c.text)
		api, web := found.Domains[0], found.Domains[1]
		what := c.query + " " + c.text
		equal(t, what+": nodes of api", outline(api.Nodes), c.api)
		equal(t, what+": nodes of web", outline(web.Nodes), c.web)
		equal(t, what+": total and omitted", fmt.Sprint(found.Total, api.Omitted, web.Omitted), c.counts)
	}
}

func TestOnlyTheValuesOfOneClientLeadToALookUp(t *testing.T) {
	r := startWithRules(t, variedRules)
	client := ok[wire.Lookup](r, "POST /clients/lookup", `{"domain":"api","descriptors":["api_key=KEY_e"]}`).Descriptors[0]
	nodes := search[wire.Rules](r, "/rules", "KEY_e").Domains[0].Nodes
	equal(t, "clients of a plan", len(nodes[0].Clients), 0)
	equal(t, "the first of five values", nodes[0].Children[0].Clients[0], client)
	contains(t, nodes[0].Children[0].Name, client.Client+"|")
	equal(t, "a member", fmt.Sprint(nodes[1].List, nodes[1].Clients), fmt.Sprint("tier", []wire.Subject{client}))
	for _, text := range []string{"10.1.2.3", "revoked_77"} {
		equal(t, "clients of what holds "+text, len(search[wire.Rules](r, "/rules", text).Domains[0].Nodes[0].Clients), 0)
	}
}
