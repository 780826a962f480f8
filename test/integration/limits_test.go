package integration

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

type refusal struct {
	Code, Message string
	Details       struct {
		Limit      int       `json:"limit"`
		Window     int       `json:"window_seconds"`
		RetryAfter int       `json:"retry_after_seconds"`
		ResetAt    time.Time `json:"reset_at"`
	}
}

func parseRefusal(t *testing.T, r testenv.Response) refusal {
	t.Helper()
	var body struct{ Error refusal }
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil {
		t.Fatalf("body %q: %v", r.Body, err)
	}
	return body.Error
}

// The subtests share a stack, each with keys of its own. Those that count use
// /export, which regains one request in 12 minutes.
func TestShippedRules(t *testing.T) {
	shared := startStack(t, testenv.StartRedis(t), "rules")
	for name, test := range map[string]func(*testing.T, *stack){
		"200s, then 429":        testBurst,
		"tiers":                 testTiers,
		"spellings of one path": testPathSpellings,
		"whitelist":             testWhitelist,
		"blacklist":             testBlacklist,
		"key that is not UTF-8": testInvalidUTF8,
	} {
		t.Run(name, func(t *testing.T) { test(t, &stack{t: t, weir: shared.weir, envoy: shared.envoy}) })
	}
	shared.expectNoFailedCall()

	visible := shared.weir.Logs() + shared.envoy.Logs() + testenv.Get(t, shared.weir.HTTPURL+"/metrics").Body
	for _, key := range []string{"sk_free_burst", "sk_revoked_1", "sk_internal_example", "sk_pro_bigcustomer"} {
		if strings.Contains(visible, key) {
			t.Errorf("the logs or metrics hold the key %s", key)
		}
	}
}

func testBurst(t *testing.T, s *stack) {
	start := time.Now()
	for left := 4; left >= 0; left-- {
		r := s.get("sk_free_burst", "/export")
		expect(t, r, http.StatusOK, "X-RateLimit-Limit", "5", "X-RateLimit-Remaining", strconv.Itoa(left),
			"Retry-After", "", "Content-Type", "text/plain; charset=utf-8")
		if r.Body != testenv.UpstreamBody {
			t.Errorf("body = %q, want the upstream's", r.Body)
		}
	}

	r := s.get("sk_free_burst", "/export")
	elapsed := int(time.Since(start).Seconds()) + 1
	body := parseRefusal(t, r)
	expect(t, r, http.StatusTooManyRequests, "X-RateLimit-Limit", "5", "X-RateLimit-Remaining", "0",
		"Retry-After", strconv.Itoa(body.Details.RetryAfter), "Content-Type", "application/json")
	if body.Code != "RATE_LIMIT_EXCEEDED" || body.Message == "" || body.Details.Limit != 5 || body.Details.Window != 3600 {
		t.Errorf("body = %s", r.Body)
	}
	if wait := body.Details.RetryAfter; wait > 720 || wait < 720-elapsed {
		t.Errorf("retry after %d s, want 720 less at most %d", wait, elapsed)
	}
	reset, _ := strconv.ParseInt(r.Header.Get("X-RateLimit-Reset"), 10, 64)
	if full := start.Add(time.Hour).Unix(); reset < full || reset > full+int64(elapsed)+2 {
		t.Errorf("X-RateLimit-Reset = %d, want about %d, an hour after the first request", reset, full)
	}
	if !body.Details.ResetAt.After(start) {
		t.Errorf("reset_at = %v, want a time to come", body.Details.ResetAt)
	}

	expect(t, s.get("sk_free_other", "/export"), http.StatusOK, "X-RateLimit-Remaining", "4")
	expect(t, s.get("sk_free_burst", "/other"), http.StatusOK, "X-RateLimit-Limit", "100")
	s.envoy.WaitForLog("GET /export 429 reason=over_limit limit=export\n")
	if s.weir.Metric("rate_limit_requests_total", "domain", "api", "rule", "export", "result", "over_limit") == 0 {
		t.Error("rate_limit_requests_total missed the refusal")
	}
}

func testTiers(t *testing.T, s *stack) {
	for _, c := range []struct{ key, path, limit string }{
		{"", "/", "60"},
		{"sk_free_tier", "/", "100"},
		{"sk_pro_tier", "/", "1000"},
		{"sk_ent_tier", "/", "10000"},
		{"sk_pro_bigcustomer", "/", "7500"},
		{"sk_free_tier", "/search/books", "30"},
		{"sk_pro_tier", "/search/books", "30"},
		{"sk_ent_tier", "/search/books", "3000"},
		{"sk_ent_tier", "/export", "500"},
	} {
		t.Run(c.key+" "+c.path, func(t *testing.T) {
			expect(t, s.get(c.key, c.path), http.StatusOK, "X-RateLimit-Limit", c.limit)
		})
	}
	if n := s.admitted(55, "sk_pro_tier", "/export"); n != 50 {
		t.Errorf("a pro key got %d exports, want 50", n)
	}
}

func testPathSpellings(t *testing.T, s *stack) {
	for i, path := range []string{"/export?page=2", "/export/", "//export", "/a/../export", "/%65xport"} {
		expect(t, s.get("sk_free_paths", path), http.StatusOK, "X-RateLimit-Remaining", strconv.Itoa(4-i))
	}
	expect(t, s.get("sk_free_paths", "/export"), http.StatusTooManyRequests)
}

func testWhitelist(t *testing.T, s *stack) {
	if n := s.admitted(10, "sk_internal_example", "/export"); n != 10 {
		t.Errorf("a whitelisted key got %d of 10", n)
	}
	s.envoy.WaitForLog("GET /export 200 reason=whitelisted")

	// Naming a whitelisted address is not coming from it.
	expect(t, s.get("sk_free_forwarded", "/export", "X-Forwarded-For", "192.0.2.1"), http.StatusOK, "X-RateLimit-Remaining", "4")
}

func testBlacklist(t *testing.T, s *stack) {
	r := s.get("sk_revoked_1", "/")
	expect(t, r, http.StatusForbidden, "Content-Type", "application/json", "Retry-After", "")
	if code := parseRefusal(t, r).Code; code != "BLOCKED" {
		t.Errorf("code = %q, want BLOCKED", code)
	}
	s.envoy.WaitForLog("GET / 403 reason=blacklisted")
}

func testInvalidUTF8(t *testing.T, s *stack) {
	// Two keys, which would be one if the stray byte were dropped or replaced.
	for _, key := range []string{"sk_free_\xff", "sk_free_\xfe"} {
		if n := s.admitted(8, key, "/export"); n != 5 {
			t.Errorf("key %q got %d exports, want 5", key, n)
		}
	}
}

func TestMissingAndInventedKeysMeetTheAddressLimit(t *testing.T) {
	rules := strings.Replace(testenv.ReadFile(t, "rules/api.yaml"), "12000/minute", "4/day", 1)
	s := startStack(t, testenv.StartRedis(t), ruleFile(t, rules))
	for i, key := range []string{"", "invented-1", "sk_ent_invented", "invented-2"} {
		expect(t, s.get(key, "/"), http.StatusOK, "X-RateLimit-Remaining", strconv.Itoa(3-i))
	}
	expect(t, s.get("invented-3", "/"), http.StatusTooManyRequests)
	expect(t, s.get("", "/"), http.StatusTooManyRequests)
	s.envoy.WaitForLog("429 reason=over_limit limit=address\n")
}

func TestListsByAddress(t *testing.T) {
	rules := perKey("1/day") + "whitelist: {remote_address: [127.0.0.0/8]}\n"
	path := ruleFile(t, rules)
	s := startStack(t, testenv.StartRedis(t), path)
	if n := s.admitted(3, "key", "/"); n != 3 {
		t.Errorf("a whitelisted address got %d of 3", n)
	}

	testenv.WriteFile(t, path, rules+"blacklist: {remote_address: [127.0.0.1/32]}\n")
	testenv.Eventually(t, "the blacklist to win over the whitelist", func() bool {
		return s.get("key", "/").Status == http.StatusForbidden
	})
	expect(t, s.get("", "/"), http.StatusForbidden)
	s.expectNoFailedCall()
}
