package lint

import (
	"strings"
	"testing"
)

const (
	slotRules    = "descriptors: [{key: k, rate_limit: {concurrent: 3, max_hold: 1m}}]"
	settledRules = "descriptors: [{key: k, rate_limit: {rate: 9/day, charge: settled}}]"
	alwaysRules  = "descriptors: [{key: k, rate_limit: {rate: 9/day, charge: always}}]"

	overwrite = "append_action: OVERWRITE_IF_EXISTS_OR_ADD"
	ifAbsent  = "append_action: ADD_IF_ABSENT"

	noTicket  = "{generic_key: {descriptor_key: weir.ticket, descriptor_value: none}}"
	usedBytes = `hits_addend: {format: "%BYTES_SENT%"}`
	usedByAPI = `hits_addend: {format: "%RESP(x-used)%"}`
)

var (
	keyAction = header("k")
	ticket    = ticketFrom(defaultNamespace, "ticket", "")
	wired     = items(asks("", keyAction), reports("", keyAction, ticket))
)

func ticketFrom(namespace, key, more string) string {
	return "{metadata: {descriptor_key: weir.ticket, metadata_key: {key: " + namespace + ", path: [{key: " + key + "}]}, " + more + "}}"
}

func namedHeader(name, key string) string {
	return `{request_headers: {header_name: "` + name + `", descriptor_key: ` + key + "}}"
}

func asks(more string, actions ...string) string {
	return "{actions: [" + strings.Join(actions, ", ") + "], " + more + "}"
}

func reports(more string, actions ...string) string {
	return asks("apply_on_stream_done: true, "+more, actions...)
}

func items(list ...string) string { return "rate_limits: [" + strings.Join(list, ", ") + "]" }

// inFilter has the items on line 1, and one route.
func inFilter(list ...string) string { return oneRoute("domain: api, "+items(list...), "", "") }

func TestReportsOfSlots(t *testing.T) {
	request := asks("", keyAction)
	with := func(actions ...string) string { return inFilter(request, reports("", actions...)) }
	const flawed = "report@e:1"
	runCases(t, slotRules, []envoyCase{
		{"in the filter", with(keyAction, ticket), ""},
		{"in a route", oneRoute("domain: api", "", wired), ""},
		{"in a per-route config", oneRoute("domain: api", perRoute("rl", wired), ""), ""},
		{"the ticket first", with(ticket, keyAction), ""},
		{"a header in another case", with(namedHeader("X", "k"), ticket), ""},
		{"a copy in metadata", with("{metadata: {descriptor_key: k, metadata_key: {key: mine, path: [{key: k}]}}}", ticket), ""},
		{"a default for the ticket", with(keyAction, ticketFrom(defaultNamespace, "ticket", "default_value: none")), ""},
		{"camel case", inFilter(request, "{applyOnStreamDone: true, actions: ["+keyAction+
			", {metadata: {descriptorKey: weir.ticket, metadataKey: {key: "+defaultNamespace+", path: [{key: ticket}]}}}]}"), ""},
		{"the filter's own namespace", oneRoute("domain: api, metadata_namespace: mine", "", items(request, reports("", keyAction, ticketFrom("mine", "ticket", "")))), ""},
		{"a report that is not known", with("{extension: {name: mine}}"), "(unread@e:1)"},

		{"no report", inFilter(request), "hold@e:1"},
		{"one route of two has none", listener(httpFilter("domain: api"), wired, "{route: {"+items(request)+"}}, {route: {}}"), "hold@e:2"},
		{"another header", with(namedHeader("y", "k"), ticket), flawed},
		{"a surplus entry", with(keyAction, header("more"), ticket), "unmatched@e:1 " + flawed},
		{"only a ticket", with(ticket), "hold@e:1 unmatched@e:1"},
		{"too early", inFilter(request, asks("", keyAction, ticket)), flawed},
		{"no ticket", with(keyAction), "hold@e:1 " + flawed},
		{"fixed text for a ticket", with(keyAction, noTicket), flawed},
		{"another namespace", with(keyAction, ticketFrom("envoy.filters.network.ratelimit", "ticket", "")), flawed},
		{"another key", with(keyAction, ticketFrom(defaultNamespace, "weir.ticket", "")), flawed},
		{"the route's metadata", with(keyAction, ticketFrom(defaultNamespace, "ticket", "source: ROUTE_ENTRY")), flawed},
		{"not the filter's own namespace", oneRoute("domain: api, metadata_namespace: mine", "", wired), "report@e:2"},
		{"a ticket that may be left out", with(keyAction, ticketFrom(defaultNamespace, "ticket", "skip_if_absent: true")), flawed},
		{"a ticket from elsewhere", with(keyAction, header("weir.ticket")), "(" + flawed + ")"},

		{"a cost that is always there", inFilter(request, reports(usedBytes, keyAction, ticket)), ""},
		{"a cost that needs an answer", inFilter(request, reports(usedByAPI, keyAction, ticket)), flawed},
		{"that and a plain report", inFilter(request, reports(usedByAPI, keyAction, ticket), reports("", keyAction, ticket)), ""},
		{"a request that costs nothing", inFilter(asks("hits_addend: {number: 0}", keyAction)), "hold@e:1"},
		{"that and one that costs", inFilter(asks("hits_addend: {number: 0}", keyAction), request, reports("", keyAction, ticket)), ""},
	})
}

func TestReportsOfCosts(t *testing.T) {
	request := asks("hits_addend: {number: 0}", keyAction)
	runCases(t, settledRules, []envoyCase{
		{"with a cost", inFilter(request, reports(usedByAPI, keyAction, ticket)), ""},
		{"with and without", inFilter(request, reports("", keyAction, ticket), reports(usedByAPI, keyAction, ticket)), ""},
		{"no report", inFilter(request), "hold@e:1"},
		{"no cost", inFilter(request, reports("", keyAction, ticket)), "report@e:1"},
		{"a cost that Envoy ignores", oneRoute("domain: api", "", items(request, reports(usedBytes, keyAction, ticket))), "report@e:2"},
		{"no override", inFilter(asks("limit: {dynamic_metadata: {}}", keyAction), reports(usedBytes, keyAction, ticket)), "report@e:1"},
	})
	runCases(t, alwaysRules, []envoyCase{
		{"fixed text for a ticket", inFilter(request, reports(usedBytes, keyAction, noTicket)), ""},
		{"a default for the ticket", inFilter(request, reports(usedBytes, keyAction, ticketFrom(defaultNamespace, "ticket", "default_value: none"))), ""},
		{"a ticket that never comes", inFilter(request, reports(usedBytes, keyAction, ticket)), "report@e:1"},
		{"a report with no cost", inFilter(request, reports("", keyAction, noTicket)), "report@e:1"},
		{"usage as a request", inFilter(request, reports(usedBytes, keyAction)), "(report@e:1)"},
	})
	runCases(t, "descriptors: [{key: k, rate_limit: 1/s}]", []envoyCase{
		{"reports before the rules need them", oneRoute("domain: api", "", wired), "(report@e:2)"},
		{"usage on a plain rate", inFilter(request, reports(usedBytes, keyAction)), ""},
	})
}

func TestWhichBucketAReportReaches(t *testing.T) {
	path := namedHeader(":path", "path")
	runCases(t, "matching: hierarchical\ntiers: {from: k, default: free}\n"+
		"descriptors: [{key: tier, descriptors: [{key: k, rate_limit: {concurrent: 3}, descriptors: [{key: path, rate_limit: 1/s}]}]}]", []envoyCase{
		{"only the entries that lead to the limit", inFilter(asks("", keyAction, path), reports("", keyAction, ticket)), ""},
		{"a rewrite of an entry below it", oneRoute("domain: api", "", "prefix_rewrite: /, "+items(asks("", keyAction, path), reports("", keyAction, path, ticket))), ""},
	})
	byPath := items(asks("", path), reports("", path, ticket))
	two := func(first, second string) string {
		return listener(httpFilter("domain: api"), "", "{route: {"+first+"}}, {route: {"+second+"}}")
	}
	runCases(t, "keys: {path: {normalize: path}}\ndescriptors: [{key: path, value: /export, rate_limit: {concurrent: 3}}]", []envoyCase{
		{"a route that may never have the path", two(byPath, items(asks("", path))), "(hold@e:2)"},
		{"no route reports", two("", items(asks("", path))), "hold@e:2"},
		{"a rewritten path", two("", "prefix_rewrite: /v2, "+byPath), "report@e:2"},
		{"the original path", two("", "prefix_rewrite: /v2, "+items(asks("", path), reports("", namedHeader("x-envoy-original-path", "path"), ticket))), ""},
	})
	adds := func(name, how string) string {
		return "request_headers_to_add: [{header: {key: " + name + ", value: v}, " + how + "}]"
	}
	host := namedHeader(":authority", "k")
	byHost := items(asks("", host), reports("", host, ticket))
	runCases(t, slotRules, []envoyCase{
		{"a removed header", oneRoute("domain: api", "request_headers_to_remove: [X]", wired), "report@e:2"},
		{"one removed by the route", listener(httpFilter("domain: api"), wired, "{route: {}, request_headers_to_remove: [x]}"), "report@e:3"},
		{"an overwritten header", oneRoute("domain: api", adds("X", overwrite), wired), "report@e:2"},
		{"one appended to by the route", listener(httpFilter("domain: api"), wired, "{route: {}, "+adds("x", "")+"}"), "report@e:3"},
		{"one overwritten by the table", strings.Replace(oneRoute("domain: api", "", wired), "virtual_hosts", adds("x", overwrite)+", virtual_hosts", 1), "report@e:2"},
		{"one overwritten for a cluster", oneRoute("domain: api", wired, "weighted_clusters: {clusters: [{"+adds("x", overwrite)+"}]}"), "report@e:3"},
		{"a default for a header that must be there", oneRoute("domain: api", adds("x", ifAbsent), wired), ""},
		{"a default for one that need not", oneRoute("domain: api", adds("x", ifAbsent), strings.ReplaceAll(wired, "header_name: x", "header_name: x, skip_if_absent: true")), "report@e:2"},
		{"another added header", oneRoute("domain: api", adds("y", overwrite), wired), ""},
		{"another removed header", oneRoute("domain: api", "request_headers_to_remove: [y]", wired), ""},
		{"a rewritten host", oneRoute("domain: api", byHost, "auto_host_rewrite: true"), "report@e:3"},
		{"a host that stays", oneRoute("domain: api", byHost, "auto_host_rewrite: false"), ""},
	})
}

func TestMaxHoldAndTimeouts(t *testing.T) {
	const short, none = "max-hold@rules:2", "(max-hold@rules:2)"
	bounded := func(action string) string { return oneRoute("domain: api", wired, action) }
	with := func(action string) string { return strings.Replace(bounded(action), streamBound, "", 1) }
	runCases(t, slotRules, []envoyCase{
		{"as long", with("timeout: 60s"), short},
		{"shorter, which leaves the upload unbounded", with("timeout: 59s"), none},
		{"a stream as long", with("timeout: 0s, max_stream_duration: {max_stream_duration: 60s}"), short},
		{"a placeholder for the stream", with(`max_stream_duration: {max_stream_duration: "${LONGEST}"}`), ""},
		{"longer", with("timeout: 60.5s"), short},
		{"as a message", with("timeout: {seconds: 61}"), short},
		{"a placeholder", with(`timeout: "${TIMEOUT}"`), none},
		{"none", with("timeout: 0s, idle_timeout: 5s"), none},
		{"a bounded stream", with("timeout: 0s, max_stream_duration: {max_stream_duration: 30s}"), ""},
		{"a longer stream", with("timeout: 0s, max_stream_duration: {max_stream_duration: 90s}"), short},
		{"a timeout below the stream's", with("max_stream_duration: {max_stream_duration: 90s}"), none},
		{"the manager's bound", bounded("timeout: 600s"), ""},
		{"the manager's bound lifted", bounded("timeout: 600s, max_stream_duration: {max_stream_duration: 0s}"), short},
	})
	brief := strings.Replace(slotRules, "1m", "10s", 1)
	found := expectFindings(t, brief, map[string]string{"e.yaml": with("cluster: a")}, short)
	if want := "a request may last 15s (e.yaml:2:51), and one that outlasts the max_hold of 10s gives up its slot while it runs"; len(found) != 1 || found[0].Msg != want {
		t.Errorf("got %v, want %q", found, want)
	}
	runCases(t, brief, []envoyCase{{"routes that are not in the files", httpFilter("domain: api, " + wired), ""}})
}

func TestReportsInEveryKindOfConfig(t *testing.T) {
	request, report := asks("", keyAction), reports("", keyAction, ticket)
	patches := func(values ...string) string {
		text := "kind: EnvoyFilter\napiVersion: networking.istio.io/v1alpha3\nspec:\n configPatches:\n" +
			" - {applyTo: HTTP_FILTER, patch: {operation: INSERT_BEFORE, value: " + httpFilter("domain: api") + "}}\n"
		for _, value := range values {
			text += " - {applyTo: HTTP_ROUTE, patch: {operation: MERGE, value: {route: {" + value + "}}}}\n"
		}
		return text
	}
	second := func(config string) string {
		return "{name: second, typed_config: {" + httpType + ", domain: api, " + config + "}}"
	}
	twoFilters := func(config string) string {
		return listener(httpFilter("domain: api, "+wired)+", "+second(config), "", "{route: {}}")
	}
	runCases(t, slotRules, []envoyCase{
		{"Istio, in two patches", patches(items(request), items(report)), ""},
		{"Istio, with no report", patches(items(request)), "hold@e:6"},
		{"Istio, with a timeout", patches("timeout: 90s, " + wired), "max-hold@rules:2"},
		{"a JSON patch", "[" + httpFilter("domain: api") + ", {op: add, value: " + request + "}, {op: add, value: " + report + "}]", ""},
		{"a JSON patch with no report", "[" + httpFilter("domain: api") + ", {op: add, value: " + request + "}]", "hold@e:1"},
		{"routes without their filter", "virtual_hosts: [{routes: [{route: {" + wired + "}}]}]", "(no-filter@e:1)"},
		{"a network filter", `{name: n, typed_config: {"@type": ` + typePrefix +
			"network.ratelimit.v3.RateLimit, domain: api, descriptors: [{entries: [{key: k, value: v}]}]}}", "hold@e:1"},
		{"a report by another filter", listener(httpFilter("domain: api, "+items(request))+", "+second(items(report)), "", "{route: {}}"), ""},
		{"two filters with one namespace", twoFilters(wired), "report@e:1"},
		{"two filters with two", twoFilters("metadata_namespace: mine, " + items(request, reports("", keyAction, ticketFrom("mine", "ticket", "")))), ""},
	})
}
