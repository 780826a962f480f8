package replay

import (
	"bufio"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func perKey(t testing.TB, limit string) Candidate {
	return Candidate{limit, testenv.Rules(t, "domain: api\nmatching: hierarchical\ndescriptors: [{key: api_key, rate_limit: "+limit+"}]")}
}

func replay(t *testing.T, text string, o Options) *Report {
	t.Helper()
	report, err := Run(strings.NewReader(text), o)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// calls are so many of one key, a second apart.
func calls(key string, count int) (text string) {
	for i := range count {
		text += testenv.RecordedCall(time.Duration(i)*time.Second, "", "api_key", key, "endpoint", fmt.Sprint("/", i))
	}
	return text
}

func expectNote(t *testing.T, r *Report, want string) {
	t.Helper()
	if notes := strings.Join(r.Notes, "\n"); !strings.Contains(notes, want) {
		t.Errorf("no %q in:\n%s", want, notes)
	}
}

func TestWhoIsNewlyRefusedAndNewlyAllowed(t *testing.T) {
	report := replay(t, calls("sk_heavy_0123456789", 10)+calls("sk_light_0123456789", 4), Options{
		Candidates: []Candidate{perKey(t, "3/hour"), perKey(t, "8/hour")}, Against: new(perKey(t, "5/hour")),
	})
	tight, loose := report.Candidates[0], report.Candidates[1]
	if report.Allowed != 6 || report.Refused != 8 || report.Clients != 2 || report.Against.Refused.Requests != 5 {
		t.Errorf("got %+v", report)
	}
	want := Affected{Requests: 3, Clients: 2, Most: []Client{{"api_key=sk_h...", 2, 10, 4}, {"api_key=sk_l...", 1, 4, 14}}}
	if !reflect.DeepEqual(*tight.NewlyRefused, want) || tight.NewlyAllowed.Requests != 0 || loose.NewlyAllowed.Requests != 3 || loose.NewlyRefused.Requests != 0 {
		t.Errorf("got %+v and %+v", tight.NewlyRefused, loose.NewlyAllowed)
	}
	if l := tight.Limits[0]; l.Requests != 14 || l.Clients != 2 || l.Refused.Requests != 8 || l.Peaks.Median != 4 || l.Peaks.Highest != 10 {
		t.Errorf("got %+v", l)
	}
	expectNote(t, report, "shorter than the period")
}

func TestASharedLimitBlamesTheRequestsClients(t *testing.T) {
	text := strings.ReplaceAll(calls("a", 3)+calls("b", 3), `"descriptors":[`, `"descriptors":[{"entries":[{"key":"generic_key","value":"all"}]},`)
	set := testenv.Rules(t, "domain: api\ndescriptors: [{key: generic_key, rate_limit: [{rate: 2/day}, {rate: 1/day, shadow_mode: true}]}]")
	report := replay(t, text, Options{Candidates: []Candidate{{"shared", set}}})
	limits := report.Candidates[0].Limits
	if report.Refused != 4 || !limits[0].Shadow || limits[0].Refused.Requests != 5 || limits[1].Refused.Clients != 2 || report.Candidates[0].NewlyRefused != nil {
		t.Errorf("got %+v", report.Candidates[0])
	}
}

func TestReportsEndTheReplaysOwnHolds(t *testing.T) {
	begin := func(at time.Duration, id string) string {
		return testenv.RecordedCall(at*time.Second, `,"hits_addend":4,"ticket":"`+id+`"`, "api_key", "k")
	}
	end := func(at time.Duration, id string) string {
		return strings.Replace(testenv.RecordedCall(at*time.Second, "", "api_key", "k", "weir.ticket", id), "]}]", `],"hits_addend":1}]`, 1)
	}
	text := begin(0, "a") + begin(1, "b") + end(2, "b") + begin(3, "c") + end(4, "a") + end(4, "c") + begin(5, "d")
	for limit, refused := range map[string]int64{"{concurrent: 1}": 2, "{concurrent: 2}": 0, "{rate: 5/day, charge: settled}": 2, "{rate: 9/day, charge: settled}": 0} {
		if r := replay(t, text, Options{Candidates: []Candidate{perKey(t, limit)}}); r.Refused != refused || r.Requests != 4 || r.Reports != 3 {
			t.Errorf("%s refused %d of %d, want %d of 4", limit, r.Refused, r.Requests, refused)
		}
	}
	expectNote(t, replay(t, calls("k", 2), Options{Candidates: []Candidate{perKey(t, "{concurrent: 1}")}}), "no report of their end")
}

func TestRulesThatMeetNothingAreNoAllClear(t *testing.T) {
	for rules, want := range map[string]string{
		"domain: shop\ndescriptors: [{key: api_key, rate_limit: 1/day}]": "3 requests (100%) are for a domain that these rules lack",
		"domain: api\ndescriptors: [{key: api_key, rate_limit: 1/day}]":  "3 requests (100%) meet no limit",
	} {
		expectNote(t, replay(t, calls("k", 3), Options{Candidates: []Candidate{{"new", testenv.Rules(t, rules)}}}), want)
	}
}

func TestClientsTextStaysText(t *testing.T) {
	const hostile = "<script>`|[a](b)\u202e"
	report := replay(t, calls(hostile, 3), Options{Candidates: []Candidate{perKey(t, "1/day")}, Reveal: true})
	var page, text strings.Builder
	if err := report.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	_, _ = report.Text().WriteTo(&text)
	for _, c := range []struct{ output, want, unwanted string }{
		{page.String(), "&lt;script&gt;", "<script"}, {page.String(), "<polyline", "ZgotmplZ"},
		{report.Markdown(), "<script>'¦[a](b)", "`|["}, {text.String(), "<script>", "\u202e"},
	} {
		if !strings.Contains(c.output, c.want) || strings.Contains(c.output, c.unwanted) {
			t.Errorf("want %q and no %q in:\n%s", c.want, c.unwanted, c.output)
		}
	}
}

func TestATimelineKeepsItsCountsAsItsStepGrows(t *testing.T) {
	var l timeline
	for i := range 1000 {
		l.add(time.Unix(int64(i), 0), 1)
	}
	if l.step != 16*time.Second || len(l.counts) != 63 || l.counts[0] != 16 || l.counts[62] != 8 {
		t.Errorf("got %+v", l)
	}
}

// BenchmarkReplay gives the time and the memory for ten million calls of 100,000 clients.
func BenchmarkReplay(b *testing.B) {
	const calls, clients = 10_000_000, 100_000
	options := Options{Candidates: []Candidate{perKey(b, "5/minute")}}
	for b.Loop() {
		r, w := io.Pipe()
		go func() {
			out, line := bufio.NewWriterSize(w, 1<<20), []byte(nil)
			for i := range calls {
				line = time.Unix(1.8e9, int64(i)*1e5).UTC().AppendFormat(append(line[:0], `{"time":"`...), time.RFC3339Nano)
				_, _ = fmt.Fprintf(out, `%s","domain":"api","descriptors":[{"entries":[{"key":"api_key","value":"sk_live_%016d"},{"key":"endpoint","value":"/items"}]}]}`+"\n", line, i*7919%clients)
			}
			w.CloseWithError(out.Flush())
		}()
		if report, err := Run(r, options); err != nil || report.Requests != calls {
			b.Fatalf("got %+v, %v", report, err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "MB")
}
