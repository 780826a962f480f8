package integration

import (
	"encoding/json"
	"fmt"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// startPaidPlans runs the recipe with its backend. The free plan has 10 a month at a pace
// of 12, and pro has 20 at a pace of 15. No pace refills while the test counts.
func startPaidPlans(t *testing.T) (s *stack, sign func(claims string) string) {
	t.Helper()
	backend, addr := filepath.Join(t.TempDir(), "backend"), testenv.FreeAddr(t)
	build := exec.Command("go", "build", "-o", backend, "./examples/paid-plans/backend")
	build.Dir = testenv.Root()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	small := strings.NewReplacer("100000/month", "20/month", "1000/month", "10/month", "3000/minute", "15/year", "300/minute", "12/year")
	sign, trust := newIssuer(t)
	s = startRecipeWith(t, "paid-plans", small.Replace(recipeRules(t, "paid-plans")), testenv.EnvoyOptions{
		Replace: trust, Upstream: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: addr}),
	})
	testenv.Start(t, exec.Command(backend, "--listen", addr, "--weir", s.weir.HTTPURL)).WaitForOK("http://" + addr)
	return s, sign
}

func TestRecipePaidPlans(t *testing.T) {
	s, sign := startPaidPlans(t)
	// The billing day is about two weeks off, and one that every month has.
	year, month, day := time.Now().UTC().AddDate(0, 0, 14).Date()
	renewal := time.Date(year, month, min(day, 28), 0, 0, 0, 0, time.UTC)
	token := func(customer, plan string) string {
		return sign(fmt.Sprintf(`"sub": %q, "plan": %q, "billing_day": "2024-01-%02d"`, customer, plan, renewal.Day()))
	}
	get := func(token, path string, headers ...string) testenv.Response {
		return s.get("", path, append(headers, "authorization", "Bearer "+token)...)
	}
	expectUsage := func(r testenv.Response, limit, used int) {
		t.Helper()
		want := fmt.Sprintf(`{"name":"month","limit":%d,"used":%d,"remaining":%d,"reset_at":%q,`, limit, used, max(limit-used, 0), renewal.Format(time.RFC3339))
		if r.Status != 200 || !strings.Contains(r.Body, want) {
			t.Errorf("the usage is %d %s, want %s", r.Status, r.Body, want)
		}
	}
	free, pro, reset := token("acme", "free"), token("acme", "pro"), strconv.FormatInt(renewal.Unix(), 10)

	for used := 1; used <= 10; used++ {
		warning := ""
		if used >= 8 {
			warning = "month"
		}
		expect(t, get(free, "/"), 200, "x-ratelimit-limit", "10", "x-ratelimit-used", strconv.Itoa(used), "x-ratelimit-reset", reset, "x-ratelimit-warning", warning)
	}
	r := get(free, "/", "x-plan", "pro", "x-billing-day", time.Now().UTC().Format(time.RFC3339))
	expect(t, r, 429, "content-type", "application/problem+json", "x-ratelimit-resource", "month")
	var problem struct {
		Status int
		Detail string
	}
	if err := json.Unmarshal([]byte(r.Body), &problem); err != nil || problem.Status != 429 || problem.Detail != "This month's quota is used up." {
		t.Errorf("the body is %s", r.Body)
	}
	expectUsage(get(free, "/usage"), 10, 10)

	// The upgrade keeps the count. The pace has less left than the quota, but shows only when it refuses.
	for used := 11; used <= 15; used++ {
		expect(t, get(pro, "/"), 200, "x-ratelimit-limit", "20", "x-ratelimit-used", strconv.Itoa(used), "x-ratelimit-resource", "month", "x-ratelimit-reset", reset)
	}
	expect(t, get(pro, "/"), 429, "x-ratelimit-limit", "15", "x-ratelimit-resource", "pace")
	expectUsage(get(pro, "/usage"), 20, 15)
	expectUsage(get(free, "/usage"), 10, 15)

	// Only the token says whose usage is shown.
	expectUsage(get(token("bob", "free"), "/usage?customer=acme", "x-customer", "acme", "x-plan", "pro"), 10, 0)
	expect(t, get(sign(`"plan": "pro"`), "/usage", "x-customer", "acme"), 403)
	expect(t, s.get("", "/usage", "x-customer", "acme"), 401)

	for _, claims := range []string{`"sub": "bare"`, `"sub": "new", "plan": "platinum", "billing_day": "soon"`, `"sub": "odd", "plan": [], "billing_day": null`, `"jti": "nobody"`} {
		expect(t, get(sign(claims), "/"), 200, "x-ratelimit-limit", "10", "x-ratelimit-remaining", "9")
	}
}
