package httplimit

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

const planRules = `
domain: web
headers: github
keys: {plan: {in_bucket: false}}
descriptors:
  - key: plan
    descriptors:
      - key: customer
        rate_limit:
          - {name: month, rate: 4/month, algorithm: fixed_window, align: anchor, warn_at: 50%}
          - {name: pace, rate: 2/hour, advertise: false}`

func TestTheSettingsForPlansAreHonoured(t *testing.T) {
	renewal := strconv.FormatInt(time.Date(2040, time.January, 15, 0, 0, 0, 0, time.UTC).Unix(), 10)
	for style, want := range map[string]struct{ contentType, start string }{
		"problem": {"application/problem+json", `{"type":"about:blank"`}, "none": {},
	} {
		set, err := rules.Parse([]rules.File{{Path: "web.yaml", Data: []byte("body: " + style + planRules)}}, rules.Options{})
		if err != nil {
			t.Fatal(err)
		}
		l := limiter.New(memory.New(memory.Options{Now: storetest.NewClock().Now}))
		l.SetRules(set)
		limit, err := New(l, Options{Domain: "web", Descriptors: func(r *http.Request, _ netip.Addr) []limiter.Descriptor {
			return []limiter.Descriptor{{Entries: []rules.Entry{{Key: "plan", Value: r.URL.Path}, {Key: "customer", Value: "a"}, {Key: rules.AnchorKey, Value: "2024-06-15"}}}}
		}})
		if err != nil {
			t.Fatal(err)
		}
		get := func(plan string) (w *httptest.ResponseRecorder, standing string) {
			w = httptest.NewRecorder()
			limit(http.NotFoundHandler()).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/"+plan, nil))
			header := func(name string) string { return w.Header().Get("X-RateLimit-" + name) }
			return w, strings.Join([]string{header("Resource"), header("Used"), header("Reset"), header("Warning")}, " ")
		}
		if _, got := get("free"); got != "month 1 "+renewal+" " {
			t.Errorf("the first request got %q", got)
		}
		if _, got := get("pro"); got != "month 2 "+renewal+" month" {
			t.Errorf("after a change of plan the headers are %q", got)
		}
		w, got := get("pro")
		start, _, _ := strings.Cut(w.Body.String(), ",")
		if w.Code != http.StatusTooManyRequests || !strings.HasPrefix(got, "pace 2 ") || w.Header().Get("Content-Type") != want.contentType || start != want.start {
			t.Errorf("body: %s refuses with %d %v %s", style, w.Code, w.Header(), w.Body)
		}
	}
}
