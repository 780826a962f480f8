package envoy

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

// The page's rules, asked with its request, must give its answer.
func TestPageOnPlans(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(testenv.ReadFile(t, "docs/plans.md"), -1)
	if len(blocks) != 3 {
		t.Fatalf("the page has %d blocks, want the rules, a request and its answer", len(blocks))
	}
	set, err := rules.Parse([]rules.File{{Path: "plans.md", Data: []byte(blocks[0][1])}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	end := time.Date(2026, time.April, 21, 8, 15, 2, 0, time.UTC)
	now := end.AddDate(0, 0, -1)
	l := limiter.New(memory.New(memory.Options{Now: func() time.Time { return now }}))
	defer l.Close()
	l.SetRules(set)
	entries := []rules.Entry{{Key: "plan", Value: "pro"}, {Key: "customer", Value: "acme"}, {Key: rules.AnchorKey, Value: "2026-03-31"}}
	for left := uint64(812_345); left > 0; now = now.Add(time.Second) {
		cost := min(left, 50) // what the pace allows in a second
		l.Check(t.Context(), limiter.Request{Domain: "api", Descriptors: []limiter.Descriptor{{Entries: entries, Cost: cost, HasCost: true}}})
		left -= cost
	}
	now = end

	w := httptest.NewRecorder()
	UsageHandler(l).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/usage", strings.NewReader(blocks[1][1])))
	var want bytes.Buffer
	if err := json.Compact(&want, []byte(blocks[2][1])); err != nil || strings.TrimSpace(w.Body.String()) != want.String() {
		t.Errorf("the answer is\n%s, but the page says\n%s (%v)", w.Body, &want, err)
	}
}
