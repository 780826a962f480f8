package lint

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

func load(t testing.TB, text string) *rules.Set {
	t.Helper()
	set, err := rules.Parse([]rules.File{{Path: "rules.yaml", Data: []byte("domain: api\n" + text)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func expectCodes(t *testing.T, name string, warnings []Warning, want string) {
	t.Helper()
	var codes []string
	for _, w := range warnings {
		codes = append(codes, w.Code)
	}
	if strings.Join(codes, " ") != want {
		t.Errorf("%s: got %v, want %q", name, warnings, want)
	}
}

func TestRules(t *testing.T) {
	two := func(a, b string) string {
		return fmt.Sprintf("descriptors: [{key: k, %s, rate_limit: 1/s}, {key: k, %s, rate_limit: 2/s}]", a, b)
	}
	const deep, tiers = "matching: hierarchical\n", "tiers: {from: k, default: free, members: {pro: [p*]}}\n"
	const paths = "keys: {k: {normalize: path}}\n"
	for _, c := range []struct{ name, rules, want string }{
		{"a cost above the slots", "descriptors: [{key: k, cost: 9, rate_limit: {concurrent: 3}}]", ""},
		{"a cost above a settled limit", "descriptors: [{key: k, cost: 9, rate_limit: {rate: 3/s, charge: settled}}]", "cost-above-burst"},
		{"milliseconds for minutes", "descriptors: [{key: k, rate_limit: [{concurrent: 3, max_hold: 5ms}, {rate: 9/day, charge: settled, max_hold: 999ms}]}]", "short-max-hold short-max-hold"},
		{"a max_hold of a second", "descriptors: [{key: k, rate_limit: {concurrent: 3, max_hold: 1s}}]", ""},
		{"no slots", "descriptors: [{key: k, rate_limit: {concurrent: 0}}]", "refuses-everyone"},
		{"a template after a pattern", paths + two("value: /a/*", "value: '/a/{id}'"), "unreachable"},
		{"a pattern after a template", paths + two("value: '/a/{id}'", "value: /a/*"), ""},
		{"a template under another name", paths + two("value: '/a/{id}/b'", "value: '/a/{name}/b'"), "unreachable"},
		{"a template that is not normalised", two("value: '/a/{id}'", "value: '/b/{id}'"), "path-template"},
		{"another router's template", paths + two("value: '/a/:id'", "value: /b"), "path-template"},
		{"a template with a regex", paths + two(`value: '/a/:id(\d+)'`, "value: /b"), "path-template"},
		{"a template in brackets", paths + two("value: '/a/[id]/b'", "value: /b"), "path-template"},
		{"a path without its first slash", paths + two("regex: '^api/login/$'", "value: '*.php'"), "path-relative"},
		{"paths that a query evades", two("value: /a", "value: /*.json"), "path-query"},
		{"a regex that a query evades", two(`regex: '^/a/\d+$'`, "value: b"), "path-query"},
		{"a listed path that a query evades", "blacklist: {k: [/admin]}", "path-query"},
		{"paths that take a query", two("value: /a*", `regex: '/b(\?.*)?'`), ""},
		{"a path whose queries have a rule", two("value: /a", "value: '/a?*'"), ""},
		{"fixed text like a path", "descriptors: [{key: generic_key, value: /a}]", ""},
		{"wide pattern first", two("value: /a*", "value: /a/b*"), "unreachable"},
		{"narrow pattern first", two("value: /a/b*", "value: /a*"), ""},
		{"other suffix", two("value: a*x", "value: ab*"), ""},
		{"exact value after a pattern", two("value: a*", "values: [ab, ac]"), ""},
		{"values all taken", two("values: [a, b, c]", "values: [a, b]"), "unreachable"},
		{"wide range first", two("cidr: [10.0.0.0/8]", "cidr: [10.1.0.0/16]"), "unreachable"},
		{"narrow range first", two("cidr: [10.1.0.0/16]", "cidr: [10.0.0.0/8]"), ""},
		{"regex after a pattern", two("value: a*", "regex: ab.+"), "unreachable"},
		{"shadow beside enforced", deep + two("value: a*", "value: ab*, shadow_mode: true"), ""},
		{"listed", "blacklist: {k: [a]}\n" + two("value: a", "value: b"), "unreachable"},
		{"catch-all", "descriptors: [{key: k, rate_limit: {unit: minute}}]", "refuses-everyone"},
		{"meant catch-all", "descriptors: [{key: k, rate_limit: {rate: 0/s, message: closed}}]", ""},
		{"cost", "descriptors: [{key: k, cost: 5, rate_limit: 4/s}]", "cost-above-burst"},
		{"cost fits", "descriptors: [{key: k, cost: 5, rate_limit: {rate: 4/s, burst: 5}}]", ""},
		{"cost on a tier's limit", deep + tiers + `descriptors:
- {key: tier, descriptors: [{key: k, rate_limit: 9/s, descriptors: [{key: e, cost: 5}]}]}
- {key: tier, value: pro, descriptors: [{key: k, rate_limit: 4/s}]}`, "cost-above-burst"},
		{"replaces", "descriptors: [{key: k, rate_limit: {rate: 1/s, replaces: [{name: x}]}}]", "unknown-replaces"},
		{"misspelt tier", tiers + "descriptors: [{key: tier, value: por, descriptors: [{key: k, rate_limit: 1/s}]}]", "unused-tier unused-tier"},
		{"a tier that is filled at run time", "tiers: {from: k, members: {vip: []}}\ndescriptors: [{key: tier, value: vip, descriptors: [{key: k, rate_limit: 1/s}]}]", ""},
		{"an empty tier without a rule", "tiers: {from: k, members: {vip: []}}", "unused-tier"},
		{"outside the tiers", "tiers: {from: k, default: free}\ndescriptors: [{key: k, rate_limit: 1/s}]", "unreachable"},
	} {
		expectCodes(t, c.name, Rules(load(t, c.rules)), c.want)
	}
}

func BenchmarkRules(b *testing.B) {
	for _, siblings := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(siblings), func(b *testing.B) {
			var text strings.Builder
			text.WriteString("descriptors:\n")
			for i := range siblings {
				fmt.Fprintf(&text, "- {key: k, value: customer_%d_*, rate_limit: 1/s}\n", i)
			}
			set := load(b, text.String())
			for b.Loop() {
				Rules(set)
			}
		})
	}
}
