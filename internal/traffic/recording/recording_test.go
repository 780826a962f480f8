package recording

import (
	"bytes"
	"compress/gzip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func readAll(text string) (calls []Call, summary Summary, err error) {
	summary, err = Read(strings.NewReader(text), func(c *Call) { calls = append(calls, *c) })
	return calls, summary, err
}

func mustRead(t *testing.T, text string) ([]Call, Summary) {
	t.Helper()
	calls, summary, err := readAll(text)
	if err != nil {
		t.Fatal(err)
	}
	return calls, summary
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	entries := []rules.Entry{{Key: "k", Value: "a\"b\\c\n\x1b\u202e é 🙂"}, {Key: "", Value: ""}}
	want := Call{Time: time.Unix(1.8e9, 123_000).UTC(), Refused: true, Ticket: "t", Line: 1, Request: limiter.Request{Domain: "api", Cost: 3, Descriptors: []limiter.Descriptor{
		{Entries: entries, HasCost: true},
		{Entries: entries, HasCost: true, Cost: 1<<64 - 1, Refund: true, Override: &limiter.Override{Count: 5, Period: 2 * bucket.Week}},
		{Entries: entries, Override: &limiter.Override{Count: 5}},
	}}}
	text := string(new(Encoder).AppendCall(nil, &want))
	if got, _ := mustRead(t, text); !reflect.DeepEqual(got, []Call{want}) || strings.ContainsAny(strings.TrimSpace(text), "\n\x1b\u202e") {
		t.Errorf("got %+v from %s", got, text)
	}
}

func TestValuesThatAreNotUTF8StayApart(t *testing.T) {
	valueOf := func(value string) string {
		call := Call{Time: time.Now(), Request: limiter.Request{Domain: "api", Descriptors: []limiter.Descriptor{{Entries: []rules.Entry{{Key: "k", Value: value}}}}}}
		calls, _ := mustRead(t, string(new(Encoder).AppendCall(nil, &call)))
		return calls[0].Descriptors[0].Entries[0].Value
	}
	if a, b := valueOf("a\xff"), valueOf("a\xfe"); a == b {
		t.Errorf("both are %q", a)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := testenv.RecordedCall(0, `,"hits_addend":2`, "k", "é") + testenv.RecordedCall(time.Second, "", "k", "b")
	want, _ := mustRead(t, clean)
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	_, _ = zip.Write([]byte(clean))
	zip.Close()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"gzip": zipped.String(), "UTF-16": utf16, "a mark": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"),
		"no last line end": strings.TrimSpace(clean), "blank lines": clean + "\n \n",
		"camel case":       strings.Replace(clean, `"hits_addend":2`, `"hitsAddend":"2"`, 1),
		"a missing header": strings.Replace(clean, `[{"entries"`, `[{"entries":[{"key":"k","value":null}]},{"entries"`, 1),
	} {
		if got, _, err := readAll(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestABadLineIsNamed(t *testing.T) {
	good := testenv.RecordedCall(0, "", "api_key", "s3cret")
	edit := func(old, text string) string { return strings.Replace(good, old, text, 1) }
	for bad, want := range map[string]string{
		"GET /?key=s3cret 200":                            "no JSON object",
		good[:len(good)-8]:                                "cut short",
		edit("}\n", "},\n"):                               "no comma after it",
		edit("00Z", "00"):                                 "`time` must be",
		edit(`"domain"`, `"domian"`):                      `"domian" is unknown`,
		edit(`"api"`, `""`):                               "no `domain`",
		edit(`"s3cret"`, "5"):                             "wrong type",
		edit(`"api",`, `"api","hits_addend":-1,`):         "whole number",
		edit(`]}]`, `],"limit":{"unit":"DECADE"}}]`):      "`limit` must look like",
		edit("s3cret", strings.Repeat("x", MaxLineBytes)): "longer than 1 MiB",
	} {
		_, _, err := readAll(good + "\n" + bad)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%.100s: got %v, want line 3 and %q", bad, err, want)
		}
	}
}

func TestCallsComeInOrder(t *testing.T) {
	var text strings.Builder
	for _, seconds := range []time.Duration{2, 0, 1, 1} {
		text.WriteString(testenv.RecordedCall(seconds*time.Second, "", "k", "v"))
	}
	calls, summary := mustRead(t, text.String())
	var lines []int
	for _, c := range calls {
		lines = append(lines, c.Line)
	}
	if !slices.Equal(lines, []int{2, 3, 4, 1}) || summary.Span() != 2*time.Second || summary.Late != 0 {
		t.Errorf("got lines %v and %+v", lines, summary)
	}
}

func TestMuchDisorderIsRefusedAndALittleIsCounted(t *testing.T) {
	sortWith := func(stragglers int) (Summary, error) {
		s := sorter{emit: func(*Call) {}}
		for i := range orderLines + 100 {
			s.add(&Call{Time: time.Unix(1.8e9+int64(i), 0)})
		}
		for range stragglers {
			s.add(&Call{Time: time.Unix(1.8e9, 0), Line: 7})
		}
		return s.finish()
	}
	if summary, err := sortWith(3); err != nil || summary.Late != 3 {
		t.Errorf("got %+v, %v", summary, err)
	}
	if _, err := sortWith(2000); err == nil || !strings.HasPrefix(err.Error(), "line 7") {
		t.Errorf("got %v", err)
	}
}

func TestJoinedRecordingsAddUp(t *testing.T) {
	status := func(s Status) string { return string(AppendStatus(nil, s, time.Now())) }
	_, summary := mustRead(t, status(Status{ID: "a", Sample: 0.1})+testenv.RecordedCall(0, "", "k", "v")+
		status(Status{ID: "a", Sample: 0.1, Dropped: 2, Ended: EndedOnTime})+status(Status{ID: "b", Sample: 1, Dropped: 1})+status(Status{ID: "b", Sample: 1, Dropped: 3}))
	caveats := strings.Join(summary.Caveats(), "\n")
	for _, want := range []string{"sample of 10%", "dropped 5 calls", "lacks its last line"} {
		if !strings.Contains(caveats, want) {
			t.Errorf("no %q in:\n%s", want, caveats)
		}
	}
}

func TestRoles(t *testing.T) {
	for role, entries := range map[Role][]rules.Entry{
		NamesNoClient: {{Key: "generic_key", Value: "a"}, {Key: "x-plan", Value: "pro"}, {Key: "endpoint", Value: "/a"}, {Key: rules.TicketKey, Value: "t"}},
		MayNameClient: {{Key: "device", Value: "7"}, {Key: "id", Value: ""}, {Key: "host", Value: "a.example"}},
		NamesAddress:  {{Key: "remote_address", Value: "192.0.2.1"}, {Key: "client", Value: "[2001:db8::1]:443"}},
		NamesClient:   {{Key: "X-API-Key", Value: "/a"}, {Key: "userId", Value: "7"}, {Key: "tenant_name", Value: "acme"}},
	} {
		for _, e := range entries {
			if got := RoleOf(e); got != role {
				t.Errorf("%v has role %d, want %d", e, got, role)
			}
		}
	}
}
