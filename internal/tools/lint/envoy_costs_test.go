package lint

import "testing"

func TestCostsThatEnvoyMayNotFind(t *testing.T) {
	const warned, noted = "cost@e:1", "(cost@e:1)"
	costs := func(format string) string { return items(asks(`hits_addend: {format: "`+format+`"}`, keyAction)) }
	other := func(kind, config string) string {
		return `{name: other, typed_config: {"@type": ` + typePrefix + "http." + kind + ".v3.Config, " + config + "}}, "
	}
	after := func(earlier, format string) string {
		return listener(earlier+httpFilter("domain: api, "+costs(format)), "", "{route: {}}")
	}
	mutation := func(how string) string {
		return other("header_mutation", "mutations: {request_mutations: [{append: {header: {key: X-N, value: 5}, "+how+"}}]}")
	}
	state := func(format string) string {
		return other("set_filter_state", `on_request_headers: [{object_key: n, format_string: {text_format_source: {inline_string: "`+format+`"}}}]`)
	}
	const fromHeader, fromState = "%REQ(x-n)%", "%FILTER_STATE(n:PLAIN)%"
	runCases(t, "descriptors: [{key: k, rate_limit: 9/day}]", []envoyCase{
		{"a header", after("", fromHeader), warned},
		{"one of two headers", after("", "%REQUEST_HEADER(x-n?x-m)%"), warned},
		{"a filter that sets no header", after(other("cors", ""), fromHeader), warned},
		{"a filter that may set it", after(other("ext_authz", ""), fromHeader), noted},
		{"that filter too late", listener(httpFilter("domain: api, "+costs(fromHeader))+", "+other("lua", ""), "", "{route: {}}"), warned},
		{"filters that are not shown", httpFilter("domain: api, " + costs(fromHeader)), noted},
		{"a header that is overwritten", after(mutation(overwrite), fromHeader), ""},
		{"a header with a default", after(mutation(ifAbsent), fromHeader), noted},
		{"a header in CEL", after("", "%CEL(request.headers['x-n'])%"), noted},
		{"metadata", after("", "%DYNAMIC_METADATA(mine:n)%"), noted},
		{"state that nothing sets", after("", fromState), noted},
		{"state that is computed", after(state("%CEL(request.size + 1)%"), fromState), ""},
		{"state from a header", after(state(fromHeader), fromState), warned},
		{"the response", after("", "%RESP(x-n)%"), warned},
		{"a trailer", after(other("lua", ""), "%TRAILER(x-n)%"), warned},
		{"the response, afterwards", inFilter(asks("", keyAction), reports(usedByAPI, keyAction)), ""},
		{"a cost that Envoy ignores", oneRoute("domain: api", "", costs(fromHeader)), ""},
	})
	runCases(t, slotRules, []envoyCase{{"a slot", inFilter(asks(usedByAPI, keyAction), reports("", keyAction, ticket)), warned}})
}

func TestFixedCostsThatNeverFit(t *testing.T) {
	with := func(cost string) string {
		return inFilter(asks("hits_addend: {"+cost+"}", keyAction), reports(usedByAPI, keyAction, ticket))
	}
	runCases(t, settledRules, []envoyCase{
		{"all of the limit", with("number: 9"), ""},
		{"more", with("number: 10"), "cost-above-burst@e:1"},
	})
	ten := inFilter(asks("hits_addend: {number: 10}", keyAction))
	runCases(t, "descriptors: [{key: k, rate_limit: {rate: 1/s, burst: 10}}]", []envoyCase{
		{"within the burst", ten, ""},
		{"a refund", inFilter(asks("hits_addend: {number: 11, is_negative_hits: true}", keyAction)), ""},
		{"an override", inFilter(asks("hits_addend: {number: 11}, limit: {dynamic_metadata: {}}", keyAction)), ""},
	})
	runCases(t, "descriptors: [{key: k, value: a, rate_limit: 1/s}]", []envoyCase{{"a limit for one value", ten, "(cost-above-burst@e:1)"}})
}
