package lint

import (
	"fmt"
	"testing"
)

const notInBucket = "keys: {plan: {in_bucket: false}}\n"

// plan is a rule that gives each customer of a plan a limit. An empty value stands for any other plan.
func plan(key, value, limit string) string {
	return fmt.Sprintf("- {key: %s, value: '%s', descriptors: [{key: customer, rate_limit: %s}]}\n", key, value, limit)
}

func TestPlans(t *testing.T) {
	const list = "descriptors:\n"
	two := func(key, a, b, limit string) string { return list + plan(key, a, limit) + plan(key, b, limit) }
	const anchored, byCalendar = "{rate: 9/month, algorithm: fixed_window, align: anchor}", "{rate: 3/month, algorithm: fixed_window}"
	for _, c := range []struct{ name, rules, want string }{
		{"a quota under a plan", two("plan", "pro", "", "9/day"), "plan-resets"},
		{"a pace under a plan", two("plan", "pro", "", "9/hour"), ""},
		{"a plan that names no bucket", notInBucket + two("plan", "pro", "", "9/day"), ""},
		{"no rule for other plans", two("x-billing-plan", "a", "b", "9/hour"), "plan-unlimited"},
		{"a tier that Envoy sends", two("userTier", "a", "b", "9/day"), "plan-unlimited plan-resets"},
		{"a plan told by its values", two("level", "Free", "Gold", "9/day"), "plan-unlimited plan-resets"},
		{"one value like a plan", two("auth", "basic", "bearer", "9/day"), ""},
		{"a key like a tier", two("frontier", "a", "b", "9/day"), ""},
		{"methods", two("method", "GET", "POST", "9/day"), ""},
		{"fixed text", two("generic_key", "free", "pro", "9/day"), ""},
		{"an inserted tier", "tiers: {from: customer, default: free, members: {pro: []}}\n" + two("tier", "free", "pro", "9/day"), ""},
		{"a pool for each plan", "descriptors: [{key: plan, rate_limit: 9/day}]", ""},
		{"other plans are meant to be free", list + plan("plan", "a", "1/s") + plan("plan", "", "{unlimited: true}"), ""},
		{"other plans lead nowhere", list + plan("plan", "a", "1/s") + "- {key: plan}", "plan-unlimited"},
		{"a limit above the plan", "matching: hierarchical\ndescriptors: [{key: customer, rate_limit: 9/s, descriptors: [{key: plan, value: a, rate_limit: 1/s}]}]", ""},
		{"plans that count differently", notInBucket + list + plan("plan", "pro", anchored) + plan("plan", "", byCalendar), "plan-resets"},
		{"months beside 30 days", notInBucket + list + plan("plan", "pro", anchored) + plan("plan", "", "{rate: 3/30d, algorithm: fixed_window, align: anchor}"), "plan-resets"},

		{"a key that no rule has", notInBucket + "descriptors: [{key: Plan, rate_limit: 1/s}]", "unused-key"},
		{"no entry is left", notInBucket + "descriptors: [{key: plan, rate_limit: 1/s}]", "shared-bucket"},
		{"unrelated limits", notInBucket + list + plan("plan", "", "9/day") + "- {key: customer, rate_limit: 5/day}", "shared-bucket"},
		{"other periods", notInBucket + list + plan("plan", "", "9/day") + "- {key: customer, rate_limit: 5/hour}", ""},
		{"one name", notInBucket + list + plan("plan", "", "{name: q, rate: 9/day}") + "- {key: customer, rate_limit: {name: q, rate: 5/day}}", ""},
		{"a warning without headers", "headers: none\ndescriptors: [{key: k, rate_limit: {rate: 9/day, warn_at: 80%}}]", "hidden-warning"},
		{"a warning that is not advertised", "descriptors: [{key: k, rate_limit: {rate: 9/day, warn_at: 80%, advertise: false}}]", "hidden-warning"},
		{"a warning", "descriptors: [{key: k, rate_limit: {rate: 9/day, warn_at: 80%}}]", ""},
	} {
		expectCodes(t, c.name, Rules(load(t, c.rules)), c.want)
	}
}

func TestEnvoyPlans(t *testing.T) {
	with := func(action string) string { return oneRoute("domain: api", "", limits(action, header("customer"))) }
	runCases(t, "descriptors:\n"+plan("plan", "pro", "1/s"), []envoyCase{
		{"from the request", with(header("plan")), "plan-unlimited@rules:3"},
		{"fixed text", with("{generic_key: {descriptor_key: plan, descriptor_value: pro}}"), ""},
	})
}

func TestEnvoyAnchors(t *testing.T) {
	const (
		claim      = "{metadata: {descriptor_key: weir.anchor, metadata_key: {key: jwt, path: [{key: day}]}%s}}"
		fromHeader = "{request_headers: {descriptor_key: weir.anchor, header_name: X-Day, skip_if_absent: true}}"
		jwt        = `{typed_config: {"@type": ` + typePrefix + "http.jwt_authn.v3.JwtAuthentication, providers: {p: {claim_to_headers: [{header_name: %s}]}}}}, "
		lua        = `{typed_config: {"@type": ` + typePrefix + "http.lua.v3.Lua}}"
	)
	behind := func(before, after, anchor string) string {
		return listener(before+httpFilter("domain: api")+after, "", "{route: {"+limits(header("customer"), anchor)+"}}")
	}
	runCases(t, "headers: github\ndescriptors: [{key: customer, rate_limit: {rate: 9/month, algorithm: fixed_window, align: anchor}}]", []envoyCase{
		{"not sent", oneRoute("domain: api", "", sends("customer")), "anchor@e:2"},
		{"from a token", behind("", "", fmt.Sprintf(claim, ", skip_if_absent: true")), ""},
		{"with a default", behind("", "", fmt.Sprintf(claim, ", default_value: none")), ""},
		{"drops the descriptor", behind("", "", fmt.Sprintf(claim, "")), "anchor@e:2"},
		{"from the query", behind("", "", "{query_parameters: {descriptor_key: weir.anchor, query_parameter_name: d, skip_if_absent: true}}"), "anchor@e:2"},
		{"from the client's header", behind("", ", "+lua, fromHeader), "anchor@e:2"},
		{"from a claim's header", behind(fmt.Sprintf(jwt, "x-day"), "", fromHeader), ""},
		{"beside a claim's header", behind(fmt.Sprintf(jwt, "x-user"), "", fromHeader), "anchor@e:2"},
		{"from a header that a script may set", behind(lua+", ", "", fromHeader), "(anchor@e:2)"},
		{"doubled headers", oneRoute("domain: api, enable_x_ratelimit_headers: DRAFT_VERSION_03", "", limits(header("customer"), fmt.Sprintf(claim, ", skip_if_absent: true"))), "headers@e:1"},
	})
}
