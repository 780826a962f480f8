package lint

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	typePrefix = "type.googleapis.com/envoy.extensions.filters."
	httpType   = `"@type": ` + typePrefix + "http.ratelimit.v3.RateLimit"
	// twoKeys has a rule for `host` on line 3, and one for `route` on line 4.
	twoKeys = "descriptors:\n- {key: host, rate_limit: 1/s}\n- {key: route, rate_limit: 1/s}\n"
)

func header(key string) string {
	return "{request_headers: {header_name: x, descriptor_key: " + key + "}}"
}

func limits(actions ...string) string {
	return "rate_limits: [{actions: [" + strings.Join(actions, ", ") + "]}]"
}

// sends returns `rate_limits` with one descriptor of one key.
func sends(key string) string { return limits(header(key)) }

func perRoute(name, config string) string {
	return fmt.Sprintf(`typed_per_filter_config: {%s: {%sPerRoute, %s}}`, name, httpType, config)
}

func switched(config string) string {
	return `typed_per_filter_config: {rl: {"@type": type.googleapis.com/envoy.config.route.v3.FilterConfig, ` + config + "}}"
}

func httpFilter(config string) string {
	return "{name: rl, typed_config: {" + httpType + ", " + config + "}}"
}

// streamBound is below every max_hold of these tests.
const streamBound = ", common_http_protocol_options: {max_stream_duration: 5s}"

// listener has its filters on line 1, its routes on line 2, and the rest of its virtual host on line 3.
func listener(filters, host, routes string) string {
	return fmt.Sprintf("{http_filters: [%s],\n route_config: {virtual_hosts: [{routes: [%s],\n %s}]}%s}\n", filters, routes, host, streamBound)
}

func oneRoute(filter, host, action string) string {
	return listener(httpFilter(filter), host, "{route: {"+action+"}}")
}

// compare writes the files into the working folder, which is new, and checks the paths.
func compare(t *testing.T, rules string, files map[string]string, paths ...string) ([]Warning, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if paths == nil {
		paths = slices.Sorted(maps.Keys(files))
	}
	return Envoy(load(t, rules), paths, nil)
}

// expectFindings wants each finding as code@file:line, without "envoy-" and ".yaml", and a note in brackets.
func expectFindings(t *testing.T, rules string, files map[string]string, want string, paths ...string) []Warning {
	t.Helper()
	warnings, err := compare(t, rules, files, paths...)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, w := range warnings {
		text := fmt.Sprintf("%s@%s:%d", strings.TrimPrefix(w.Code, "envoy-"), strings.TrimSuffix(filepath.Base(w.Position.File), ".yaml"), w.Position.Line)
		if w.IsNote {
			text = "(" + text + ")"
		}
		got = append(got, text)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q\n%v", strings.Join(got, " "), want, warnings)
	}
	return warnings
}

type envoyCase struct{ name, envoy, want string }

// runCases checks each text as the file e.yaml.
func runCases(t *testing.T, rules string, cases []envoyCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { expectFindings(t, rules, map[string]string{"e.yaml": c.envoy}, c.want) })
	}
}

func TestEnvoyDescriptors(t *testing.T) {
	const a, address = "{generic_key: {descriptor_value: a}}", "{remote_address: {}}"
	const missed = "unmatched@e:2 unreached@rules:2"
	good := limits(a, address)
	actions := func(list ...string) string { return oneRoute("domain: api", "", limits(list...)) }
	local := func(config string) string {
		return `{name: local, typed_config: {"@type": ` + typePrefix + "http.local_ratelimit.v3.LocalRateLimit, " + config + "}}, " + httpFilter("domain: api")
	}
	runCases(t, "descriptors: [{key: generic_key, value: a, descriptors: [{key: remote_address, rate_limit: 1/s}]}]", []envoyCase{
		{"route", actions(a, address), ""},
		{"virtual host", oneRoute("domain: api", good, ""), ""},
		{"filter", oneRoute("domain: api, "+good, "", ""), ""},
		{"camel case", actions("{genericKey: {descriptorValue: a}}", "{remoteAddress: {}}"), ""},
		{"a lone item for a list", oneRoute("domain: api", "", "rate_limits: {actions: ["+a+", "+address+"]}"), ""},
		{"wrong domain", oneRoute("domain: apo", good, ""), "domain@e:1"},
		{"wrong domain and no descriptor", oneRoute("domain: apo", "", ""), "domain@e:1"},
		{"per-route domain", oneRoute("domain: api", perRoute("rl", "domain: x"), good), "domain@e:3"},
		{"a domain that is only a default", listener(httpFilter("domain: none"), "", "{route: {}}, {route: {"+good+"}, "+perRoute("rl", "domain: api")+"}"), ""},
		{"wrong order", actions(address, a), missed},
		{"wrong value", actions("{generic_key: {descriptor_value: b}}", address), missed},
		{"surplus entry", actions(a, address, header("u")), missed},
		{"optional entry", actions(a, address, "{request_headers: {descriptor_key: u, skip_if_absent: true}}"), ""},
		{"unknown action", actions("{extension: {name: mine}}"), "(unread@e:2)"},
		{"placeholder for a key", actions(a, header(`"${KEY}"`)), "(unread@e:2)"},
		{"placeholder for a value", actions(`{generic_key: {descriptor_value: "{{ .Values.name }}"}}`, address), ""},
		{"placeholder for the domain", oneRoute("domain: $DOMAIN", good, ""), "(unread@e:1)"},
		{"other stage", oneRoute("domain: api, stage: 1", good, ""), "unsent@e:3 unreached@rules:2"},
		{"no filter in the chain", listener("{name: router}", good, "{route: {}}"), "unsent@e:3"},
		{"for the local filter", listener(local("descriptors: [{entries: [{key: u}]}]"), good, "{route: {}}, {route: {"+sends("u")+"}}"), ""},
		{"not for the local filter", listener(local("token_bucket: {}"), good, "{route: {}}, {route: {"+sends("u")+"}}"), "unmatched@e:2"},
		{"nothing", "admin: {}", "no-filter@e:1"},
	})
}

// Envoy 1.40 sends what these cases expect.
func TestWhatARouteInherits(t *testing.T) {
	const hostHidden, nothingSent = "unsent@e:3 unreached@rules:3", "unsent@e:2 unsent@e:3 unreached@rules:3 unreached@rules:4"
	own, include := "route: {"+sends("route")+"}", perRoute("rl", "vh_rate_limits: INCLUDE")
	both := "route: {include_vh_rate_limits: true, " + sends("route") + "}"
	under := func(host, routes string) string {
		return listener(httpFilter("domain: api"), sends("host")+", "+host, routes)
	}
	offByDefault := func(routes string) string {
		return strings.Replace(under("", routes), "name: rl,", "name: rl, disabled: true,", 1)
	}
	runCases(t, twoKeys, []envoyCase{
		{"its own hide the host's", under("", "{"+own+"}"), hostHidden},
		{"another route has none", under("", "{"+own+"}, {route: {}}"), ""},
		{"an empty list hides nothing", under("", "{route: {rate_limits: []}}"), "unreached@rules:4"},
		{"those of another stage hide too", under("", "{route: {rate_limits: [{stage: 1, actions: ["+header("route")+"]}]}}"), nothingSent},
		{"a direct response sends nothing", under("", "{"+own+"}, {direct_response: {status: 200}}, {redirect: {}}"), hostHidden},
		{"include_vh_rate_limits", under("", "{"+both+"}"), ""},
		{"INCLUDE", under("", "{"+own+", "+include+"}"), ""},
		{"INCLUDE by number", under("", "{"+own+", "+perRoute("rl", "vh_rate_limits: 1")+"}"), ""},
		{"INCLUDE on the host", under(include, "{"+own+"}"), ""},
		{"INCLUDE on the route configuration", strings.Replace(under("", "{"+own+"}"), "{virtual_hosts", "{"+include+", virtual_hosts", 1), ""},
		{"INCLUDE on a weighted cluster", under("", "{route: {"+sends("route")+", weighted_clusters: {clusters: [{name: a}, {"+include+"}]}}}"), ""},
		{"the route's config replaces the host's whole", under(include, "{"+own+", "+perRoute("rl", "domain: api")+"}"), hostHidden},
		{"OVERRIDE", under("", "{"+own+", "+perRoute("rl", "vh_rate_limits: OVERRIDE")+"}"), hostHidden},
		{"IGNORE", under("", "{"+own+"}, {route: {}, "+perRoute("rl", "vh_rate_limits: IGNORE")+"}"), hostHidden},
		{"include_vh_rate_limits wins over IGNORE", under("", "{"+both+", "+perRoute("rl", "vh_rate_limits: IGNORE")+"}"), ""},
		{"per-route rate_limits hide all", under("", "{route: {include_vh_rate_limits: true}, "+perRoute("rl", sends("route"))+"}"), hostHidden},
		{"a config under another name", under("", "{route: {}, "+perRoute("envoy.filters.http.ratelimit", sends("route"))+"}"), "unsent@e:2 unreached@rules:4"},
		{"disabled on the route", under("", "{"+both+", "+switched("disabled: true")+"}"), nothingSent},
		{"disabled on the host", under(switched("disabled: true"), "{"+both+"}"), nothingSent},
		{"disabled on the host but not the route", under(switched("disabled: true"), "{"+own+", "+include+"}"), ""},
		{"disabled by default", offByDefault("{" + both + "}"), nothingSent},
		{"enabled by an empty config", offByDefault("{" + both + ", " + switched("config: {}") + "}"), ""},
		{"an empty config keeps the host's", under(include, "{"+own+", "+switched("config: {}")+"}"), ""},
	})
	warnings := expectFindings(t, twoKeys, map[string]string{"e.yaml": under("", "{redirect: {}}, {"+own+"}")}, hostHidden)
	if len(warnings) == 0 || !strings.Contains(warnings[0].Hint, "vh_rate_limits: INCLUDE") {
		t.Errorf("the hint does not name the cure: %v", warnings)
	}
}

func TestFiltersOfEveryAge(t *testing.T) {
	const v2 = `"@type": type.googleapis.com/envoy.config.filter.`
	var cases []envoyCase
	for name, filter := range map[string]string{
		"v2":                 `{name: a, typed_config: {` + v2 + `http.rate_limit.v2.RateLimit, domain: api}}`,
		"v2 Thrift":          `{name: a, typed_config: {` + v2 + `thrift.rate_limit.v2alpha1.RateLimit, domain: api}}`,
		"v3 Thrift":          `{name: a, typed_config: {"@type": ` + typePrefix + `network.thrift_proxy.filters.ratelimit.v3.RateLimit, domain: api}}`,
		"old name":           "{name: envoy.rate_limit, config: {domain: api}}",
		"new name, no type":  "{name: envoy.filters.http.ratelimit, config: {domain: api}}",
		"TypedStruct":        `{name: a, typed_config: {"@type": type.googleapis.com/udpa.type.v1.TypedStruct, type_url: ` + typePrefix + `http.ratelimit.v3.RateLimit, value: {domain: api}}}`,
		"wrapped in another": "{name: a, typed_config: {extension_config: " + httpFilter("domain: api") + "}}",
	} {
		cases = append(cases, envoyCase{name, listener(filter, sends("host"), "{route: {}}"), "unreached@rules:4"})
	}
	const network = "domain: api, descriptors: [{entries: [{key: host, value: v}]}]"
	runCases(t, twoKeys, append(cases,
		envoyCase{"v3 network", `typed_config: {"@type": ` + typePrefix + "network.ratelimit.v3.RateLimit, " + network + "}", "unreached@rules:4"},
		envoyCase{"v2 network", "typed_config: {" + v2 + "network.rate_limit.v2.RateLimit, " + network + "}", "unreached@rules:4"},
		envoyCase{"old network name", "{name: envoy.ratelimit, config: {" + network + "}}", "unreached@rules:4"},
	))
}

func TestEnvoyHeaders(t *testing.T) {
	const on = "domain: api, enable_x_ratelimit_headers: DRAFT_VERSION_03"
	with := func(option string) string {
		return "rate_limits: [{x_ratelimit_option: " + option + ", actions: [" + header("k") + "]}]"
	}
	const rule = "descriptors: [{key: k, rate_limit: 1/s}]\n"
	runCases(t, rule, []envoyCase{
		{"on the filter", oneRoute(on, sends("k"), ""), "headers@e:1"},
		{"on the descriptor", oneRoute("domain: api", with("DRAFT_VERSION_03"), ""), "headers@e:3"},
		{"off for every descriptor", oneRoute(on, with("OFF"), ""), ""},
	})
	runCases(t, rule+"headers: none", []envoyCase{{"none from Weir", oneRoute(on, sends("k"), ""), ""}})
}

func TestATierThatNoRuleNames(t *testing.T) {
	const (
		named   = "descriptors:\n- {key: tier, value: pro, descriptors: [{key: k, rate_limit: 1/s}]}\n"
		address = "- {key: remote_address, rate_limit: 1/s}\n"
	)
	tier := "{actions: [" + header("tier") + ", " + header("k") + "]}"
	fallback := func(selector, limit string) string {
		return named + "- {key: tier, " + selector + " descriptors: [{key: k, rate_limit: " + limit + "}]}\n"
	}
	for _, c := range []struct{ name, rules, items, want string }{
		{"only named tiers", named, tier, "tier@e:3"},
		{"a default does not apply", named + "tiers: {from: k, default: pro}", tier, "tier@e:3"},
		{"a rule for any tier", fallback("", "1/s"), tier, ""},
		{"a pattern for any tier", fallback("regex: '.+',", "1/s"), tier, ""},
		{"a pattern for some tiers", fallback("value: free*,", "1/s"), tier, "tier@e:3"},
		{"unlimited on purpose", fallback("", "{unlimited: true}"), tier, ""},
		{"a limit above the tier", "matching: hierarchical\ndescriptors: [{key: k, rate_limit: 1/s, descriptors: [{key: tier, value: pro, rate_limit: 2/s}]}]",
			"{actions: [" + header("k") + ", " + header("tier") + "]}", ""},
		{"a fixed tier", named, "{actions: [{generic_key: {descriptor_key: tier, descriptor_value: pro}}, " + header("k") + "]}", ""},
		{"a tier that Weir inserts", named + "tiers: {from: k, default: pro}", "{actions: [" + header("k") + "]}", ""},
		{"the address is still limited", named + address, tier + ", {actions: [{remote_address: {}}]}", "(tier@e:3)"},
		{"only one path is still limited", named + "- {key: p, value: login, rate_limit: 1/s}", tier + ", {actions: [" + header("p") + "]}", "tier@e:3"},
	} {
		runCases(t, c.rules, []envoyCase{{c.name, oneRoute("domain: api", "rate_limits: ["+c.items+"]", ""), c.want}})
	}
}

func TestEnvoySettlesWhetherAValueIsAPath(t *testing.T) {
	const path = "{request_headers: {header_name: ':path', descriptor_key: k}}"
	fixed := func(value string) string {
		return "{generic_key: {descriptor_key: k, descriptor_value: '" + value + "'}}"
	}
	rule := func(value string) string { return "descriptors: [{key: k, value: '" + value + "', rate_limit: 1/s}]\n" }
	for _, c := range []struct{ name, rules, limits, want string }{
		{"a query", rule("/a"), limits(path), "path-query@rules:2"},
		{"a template", rule("/a/{id}"), limits(path), "path-template@rules:2"},
		{"a list", "blacklist: {k: [/a]}", limits(path), "path-query@rules:2"},
		{"an expression", rule("/a"), limits("{extension: {typed_config: {descriptor_key: k, text: request.path}}}"), "path-query@rules:2"},
		{"normalised", rule("/a") + "keys: {k: {normalize: path}}", limits(path), ""},
		{"another header", rule("/a"), sends("k"), "(path-query@rules:2)"},
		{"fixed text", rule("/a"), limits(fixed("/a")), ""},
		{"a fixed template", rule("/a/{id}"), limits(fixed("/a/{id}")), ""},
		{"fixed here and a path there", "descriptors:\n- {key: k, value: /a, rate_limit: 1/s}\n- {key: u, descriptors: [{key: k, rate_limit: 1/s}]}",
			"rate_limits: [{actions: [" + fixed("/a") + "]}, {actions: [" + header("u") + ", " + path + "]}]", ""},
	} {
		runCases(t, c.rules, []envoyCase{{c.name, oneRoute("domain: api", c.limits, ""), c.want}})
	}
}
