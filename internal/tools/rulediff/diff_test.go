package rulediff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

func load(t *testing.T, text string) *rules.Set {
	t.Helper()
	set, err := rules.Parse([]rules.File{{Path: "r.yaml", Data: []byte("domain: api\n" + text)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestCompare(t *testing.T) {
	limit := func(text string) string { return "descriptors: [{key: k, rate_limit: " + text + "}]" }
	two := func(a, b string) string { return fmt.Sprintf("descriptors: [{key: k, %s}, {key: k, %s}]", a, b) }
	tiers := func(members string) string { return "tiers: {from: k, members: {" + members + "}}" }
	window := func(rate, more string) string {
		return limit("{algorithm: fixed_window, rate: " + rate + ", " + more + "}")
	}
	const noBucket, afresh = "keys: {plan: {in_bucket: false}}", "; counters start afresh "
	for _, c := range []struct{ before, after, want string }{
		{limit("[1/s, 9/minute]"), limit("[{unit: minute, requests_per_unit: 9}, {rate: 1/s, burst: 1}]"), ""},
		{limit("1/s"), limit("30/minute"), "lowered from 1/second to 30/minute; counters start afresh because the period changed"},
		{limit("1/s"), limit("{rate: 1/s, shadow_mode: true}"), "now shadow: counted, but not enforced; counters start afresh because the shadow mode changed"},
		{limit("1/s"), limit("{rate: 1/s, penalty: {after: 5, within: 60s, ban: 2h}}"), "penalty changed from none to {after: 5, within: 1m, ban: 2h, max_ban: 2h}"},
		{limit("1/s"), limit("{unlimited: true}"), "removed 1/second; now unlimited"},
		{limit("{concurrent: 3}"), limit("{concurrent: 3, max_hold: 300s}"), ""},
		{limit("{concurrent: 3}"), limit("{concurrent: 4, max_hold: 1h}"), "raised from 3 at once to 4 at once; max_hold changed from 5m to 1h"},
		{limit("[{concurrent: 3}, 9/minute]"), limit("[9/5m, {concurrent: 3, max_hold: 1m}]"), "lowered from 9/minute to 9/5m; counters start afresh because the period changed; max_hold changed from 5m to 1m"},
		{limit("3/5m"), limit("{concurrent: 3}"), "changed from 3/5m to 3 at once; " + needsReports + "; counters start afresh because the algorithm changed"},
		{limit("1/s"), limit("[1/s, {concurrent: 3}]"), "added 3 at once, max_hold 5m; " + needsReports},
		{limit("[1/s, {rate: 9/day, charge: settled}]"), limit("1/s"), "removed 9/day, settled, max_hold 5m"},
		{limit("{rate: 1/s, charge: always}"), limit("{rate: 1/s, charge: settled}"), "charge changed from always to settled; " + needsReports},
		{limit("{rate: 1/s, charge: settled}"), limit("{rate: 1/s, charge: settled, max_hold: 1m}"), "max_hold changed from 5m to 1m"},
		{limit("{rate: 1/s, charge: settled}"), limit("1/s"), "charge changed from settled to allowed"},
		{limit("{rate: 1/s, charge: settled}"), limit("{rate: 1/s, charge: always}"), "charge changed from settled to always; " + chargedTwice},
		{two("value: a*", "value: b*"), two("value: b*", "value: a*"), ""},
		{two("value: a*", "value: ab*"), two("value: ab*", "value: a*"), "k=ab* now wins over k=a* where both match"},
		{two("values: [/a, /b]", "cost: 1"), two("values: [/a, /c]", "cost: 2"), "no longer matches /b; now also matches /c; cost changed from 1 to 2"},
		{"", "blacklist: {api_key: [sk_live_0123456789abcdef]}", "added api_key=sk_liv..."},
		{"", "whitelist: {path: ['/a?key=secret']}", "added path=/a?..."},
		{tiers("a: [x*], b: [y*]"), tiers("b: [y*, x*]"), "x* moved here from tier a"},
		{tiers("a: [x*], b: [xy*]"), tiers("b: [xy*], a: [x*]"), "xy* now wins over x* where both match"},
		{"", "headers: github\nbody: problem", "headers changed from x-ratelimit to github; body changed from json to problem"},
		{"", noBucket, "in_bucket changed from true to false" + afresh + "for every limit that this key leads to"},
		{noBucket, "", "in_bucket changed from false to true" + afresh + "for every limit that this key leads to"},
		{noBucket, "keys: {plan: {in_bucket: false, normalize: lowercase}}", "normalize changed from none to lowercase"},
		{"", "keys: {plan: {in_bucket: true}}", ""},
		{window("9/month", ""), window("9/month", "align: anchor"), "align changed from calendar to anchor; " + needsAnchor + afresh + "because the alignment changed"},
		{window("9/month", "align: anchor"), window("9/month", ""), "align changed from anchor to calendar" + afresh + "because the alignment changed"},
		{window("9/month", "align: anchor"), window("9/30d", "align: anchor"), "changed from 9/month to 9/30d" + afresh + "for each client whose window now starts later"},
		{window("9/day", ""), window("9/day", "warn_at: 87.5%, advertise: false"), "warn_at changed from none to 87.5%; advertise changed from true to false"},
		{"", window("9/month", "align: anchor, warn_at: 80%"), "added 9/month, fixed_window, from the anchor, warns at 80%; " + needsAnchor},
		{"", "headers: both", "headers changed from x-ratelimit to both"},
	} {
		var got []string
		for _, change := range Compare(load(t, c.before), load(t, c.after)) {
			got = append(got, change.Text)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s -> %s:\ngot  %q\nwant %q", c.before, c.after, got, c.want)
		}
	}
}

func TestEveryFieldOfALimitIsCompared(t *testing.T) {
	before := load(t, "descriptors: [{key: k, rate_limit: 10/s}]").Domain("api").Nodes[0].Limits[0]
	for _, field := range reflect.VisibleFields(reflect.TypeFor[rules.Limit]()) {
		// No file sets the first two, and the rest follow from where the limit stands.
		if !field.IsExported() || field.Anonymous || slices.Contains([]string{"Anchor", "Overrides", "Quota", "Position", "Label"}, field.Name) {
			continue
		}
		after := *before
		alter(t, reflect.ValueOf(&after).Elem().FieldByIndex(field.Index))
		var changes []Detail
		if (subject{changes: &changes}).compareLimits(before, &after); len(changes) == 0 {
			t.Errorf("compareLimits says nothing when %s changes", field.Name)
		}
	}
}

func alter(t *testing.T, v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[*time.Location]():
		v.Set(reflect.ValueOf(time.FixedZone("other", 0)))
	case v.CanInt():
		v.SetInt(v.Int() + 1)
	case v.CanUint():
		v.SetUint(v.Uint() + 1)
	case v.CanFloat():
		v.SetFloat(v.Float() + 1)
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	case kind == reflect.String:
		v.SetString("other")
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		alter(t, v.Index(0))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		alter(t, v.Elem())
	case kind == reflect.Struct:
		alter(t, v.Field(0))
	default:
		t.Fatalf("teach this test to alter a %s", v.Type())
	}
}
