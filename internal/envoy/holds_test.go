package envoy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

const holdRules = `domain: t
descriptors:
  - {key: slots, rate_limit: {name: at-once, concurrent: 1}}
  - {key: budget, rate_limit: {name: tokens, rate: 1000/year, charge: settled}}
`

// A jsonAnswer is what a client of /json gets.
type jsonAnswer struct {
	*rls.RateLimitResponse
	status int
	header http.Header
}

func (a jsonAnswer) metadata(key string) string {
	return a.GetDynamicMetadata().GetFields()[key].GetStringValue()
}

// An asker sends one descriptor to /json. With a ticket it is a report.
type asker func(key string, cost int, ticket string) jsonAnswer

func newAsker(t *testing.T, dialect *Dialect, observeOnly bool) asker {
	t.Helper()
	var options rules.Options
	if dialect != nil {
		options = rules.Options{DefaultAlgorithm: bucket.FixedWindow, Compat: &rules.Compat{}}
	}
	set, err := rules.Parse([]rules.File{{Path: "t.yaml", Data: []byte(holdRules)}}, options)
	if err != nil {
		t.Fatal(err)
	}
	l := limiter.New(memory.New(memory.Options{Now: newSteppedClock().now}))
	l.SetRules(set)
	s := NewService(l, nil)
	s.Speak(dialect, func() bool { return true })
	if observeOnly {
		s.ObserveOnly()
	}
	return func(key string, cost int, ticket string) jsonAnswer {
		t.Helper()
		entries := fmt.Sprintf(`{"key": %q, "value": "ann"}`, key)
		if ticket != "" {
			entries += fmt.Sprintf(`, {"key": "weir.ticket", "value": %q}`, ticket)
		}
		body := fmt.Sprintf(`{"domain": "t", "descriptors": [{"entries": [%s], "hitsAddend": %d}]}`, entries, cost)
		w := httptest.NewRecorder()
		s.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/json", strings.NewReader(body)))
		answer := jsonAnswer{&rls.RateLimitResponse{}, w.Code, w.Header()}
		if err := protojson.Unmarshal(w.Body.Bytes(), answer.RateLimitResponse); err != nil {
			t.Fatalf("%v: %s", err, w.Body)
		}
		return answer
	}
}

var ticketShape = regexp.MustCompile(`^[\w-]{22}$`)

func TestTicketsGoOutAndComeBackInEveryMode(t *testing.T) {
	for name, mode := range map[string]struct {
		dialect     *Dialect
		observeOnly bool
		refusal     int
	}{
		"Weir's own":               {refusal: 429},
		"observing":                {observeOnly: true, refusal: 200},
		"drop-in":                  {dialect: &Dialect{}, refusal: 429},
		"drop-in with metadata":    {dialect: &Dialect{Metadata: true}, refusal: 429},
		"drop-in in shadow mode":   {dialect: &Dialect{Shadow: true}, refusal: 200},
		"drop-in, while observing": {dialect: &Dialect{}, observeOnly: true, refusal: 200},
	} {
		t.Run(name, func(t *testing.T) {
			ask := newAsker(t, mode.dialect, mode.observeOnly)
			admit := func(key string, cost int) (ticket string) {
				t.Helper()
				a := ask(key, cost, "")
				if a.status != 200 || !ticketShape.MatchString(a.metadata("ticket")) {
					t.Fatalf("%s, at a cost of %d: got %d %v, want a ticket", key, cost, a.status, a)
				}
				return a.metadata("ticket")
			}
			// A request that passes only because nothing is enforced holds nothing, so it has no ticket either.
			refuse := func(key string, cost int) {
				t.Helper()
				if a := ask(key, cost, ""); a.status != mode.refusal || a.metadata("ticket") != "" {
					t.Fatalf("%s, at a cost of %d: got %d %v, want %d and no ticket", key, cost, a.status, a, mode.refusal)
				}
			}
			report := func(key string, used int, ticket string) {
				t.Helper()
				if a := ask(key, used, ticket); a.status != 200 || a.GetOverallCode() != rls.RateLimitResponse_OK || a.metadata("ticket") != "" {
					t.Fatalf("%s: a report got %d %v", key, a.status, a)
				}
			}

			slot := admit("slots", 1)
			refuse("slots", 1)
			report("slots", 1, slot)
			admit("slots", 1)

			estimate := admit("budget", 900)
			refuse("budget", 101)
			report("budget", 100, estimate)
			refuse("budget", 901)
			report("budget", 5000, admit("budget", 900))
			refuse("budget", 1)
		})
	}
}

func TestARefusalForLackOfASlotExplainsItself(t *testing.T) {
	for name, dialect := range map[string]*Dialect{"Weir's own": nil, "drop-in": {}} {
		t.Run(name, func(t *testing.T) {
			ask := newAsker(t, dialect, false)
			if a := ask("slots", 1, ""); a.header.Get("x-ratelimit-limit") != "" || a.GetStatuses()[0].GetCurrentLimit() != nil {
				t.Errorf("an admitted request is told of slots as if they were a rate: %v, %v", a.header, a)
			}
			a := ask("slots", 1, "")
			const body = `{"error":{"code":"CONCURRENCY_LIMIT_EXCEEDED","message":"Too many requests at once.",` +
				`"details":{"limit":1,"window_seconds":null,"retry_after_seconds":1,"reset_at":null}}}`
			if string(a.GetRawBody()) != body || a.header.Get("retry-after") != "1" || a.metadata("reason") != "over_limit" || a.metadata("limit") != "at-once" {
				t.Errorf("got %v, %v", a.header, a)
			}
		})
	}
}

func TestAReportHasItsOwnReasonAndNoHeaders(t *testing.T) {
	for _, observeOnly := range []bool{false, true} {
		a := newAsker(t, nil, observeOnly)("budget", 5000, "none")
		if a.status != 200 || a.metadata("reason") != "report" || a.metadata("limit") != "" || len(a.GetResponseHeadersToAdd()) > 0 {
			t.Errorf("observing %t: got %d %v", observeOnly, a.status, a)
		}
	}
}
