package rules

import (
	"fmt"
	"strings"
	"testing"
)

func TestInheritedSpellings(t *testing.T) {
	const base = "- &base {key: z, rate_limit: {unit: hour, requests_per_unit: 1}}\n"
	for _, tt := range []struct{ node, want, warning string }{
		{"{key: a, rate_limit: {unit: hour, requests_per_unit: 0100}}", "a [] 64/1h0m0s", "4:56: the leading zero"},
		{"{key: a, rate_limit: {unit: hour, requests_per_unit: 007}}", "a [] 7/1h0m0s", ""},
		{"{key: b, key: a}", "a []", "4:12: `key` repeats the key at r.yaml:4:4"},
		{"{key: a, rate_limit: {unit: hour}, rate_limit: {requests_per_unit: 3}}", "a [] 3/1h0m0s", "keeps `unit`"},
		{"{key: a, rate_limit: {unit: hour}, rate_limit: }", "a []", "the last one counts"},
		{"{<<: *base, key: a, rate_limit: {requests_per_unit: 3}}", "a [] 3/1h0m0s", "keeps `unit`"},
		{"{<<: *base, key: a, rate_limit: {requests_per_unit: 3, unit: second}}", "a [] 3/1s", ""},
		{"{<<: *base, key: a, rate_limit: {unlimited: true}}", "a []", ""},
		{"{<<: *base, key: a, rate_limit: {rate: 3/second}}", "a [] 3/1s", ""},
		{"{rate_limit: 3/second, <<: *base, key: a}", "a [] 3/1s", ""},
		{"{value: x, <<: {value: y}, key: a}", "a [y]", "put `<<` first"},
		{"{key: a, value: “x”}", "a [“x”]", "a curly quote"},
		{"{key: a, value: x\u00A0y}", "a [x\u00A0y]", "a non-breaking space"},
		{"!rule {key: a, value: !t x}", "a [x]", "as a tag"},
		{"{key: a, value: !!binary eHk=}", "a [xy]", "`!!binary`"},
		{"{key: a, metadata: {m: [{x: 1, x: 2}]}}", "a [] map[m:[map[x:2]]]", "the last one counts"},
	} {
		set, err := parseText("domain: t\ndescriptors:\n" + base + "- " + tt.node)
		if err != nil {
			t.Errorf("%s: %v", tt.node, err)
			continue
		}
		n := set.Domain("t").Nodes[1]
		got := fmt.Sprint(n.Key, " ", n.Selector.Values)
		for _, l := range n.Limits {
			got += fmt.Sprint(" ", l.Count, "/", l.Period)
		}
		if n.Metadata != nil {
			got += fmt.Sprint(" ", n.Metadata)
		}
		warnings := Problems(set.Warnings()).Error()
		if got != tt.want || !strings.Contains(warnings, tt.warning) || tt.warning == "" && warnings != "" {
			t.Errorf("%s\nis %q with warnings %q\nwant %q with %q", tt.node, got, warnings, tt.want, tt.warning)
		}
	}
}

func TestNestedRepeatsAreRefusedQuickly(t *testing.T) {
	nested := strings.Repeat("{rate_limit: {}, rate_limit: ", 100) + "{}" + strings.Repeat("}", 100)
	if _, err := parseText("domain: t\ndescriptors: [{key: a, rate_limit: " + nested + "}]"); err == nil {
		t.Error("the file loads")
	}
}

func TestPatternIsExactForItsOwnText(t *testing.T) {
	d := domain(t, "descriptors: [{key: a, value: x*, rate_limit: 1/day}, {key: a, value: xy*, rate_limit: 2/day}]")
	for value, want := range map[string]float64{"xy*": 2, "xyz": 1, "x*": 1} {
		var m Match
		if d.Match([]Entry{{"a", value}}, &m); len(m.Limits) != 1 || m.Limits[0].Limit.Count != want {
			t.Errorf("%s meets %+v, want a count of %v", value, m.Limits, want)
		}
	}
}

func TestMetadataIsReadAsYAML11(t *testing.T) {
	const text = `{domain: t, descriptors: [{key: a, metadata: {m: [yes, Off, "yes", !!str no, 2020-01-01]}, rate_limit: 1/day}]}`
	set, err := Parse([]File{{"t.yaml", []byte(text)}}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	const want = `[]interface {}{true, false, "yes", "no", "2020-01-01"}`
	if got := fmt.Sprintf("%#v", set.Domains()[0].Nodes[0].Metadata["m"]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
