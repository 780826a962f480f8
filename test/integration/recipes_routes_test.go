package integration

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestRecipeLogin(t *testing.T) {
	s := startRecipe(t, "login", testenv.EnvoyOptions{})
	const ann = `{"username": "ann"}`
	post := func(path, body string) testenv.Response {
		return s.send("POST", path, body, "content-type", "application/json")
	}
	expect(t, s.send("POST", "/login", "username=ann", "content-type", "application/x-www-form-urlencoded"), 429, "retry-after", "")
	expectRoomFor(t, 5, 200, func(int) testenv.Response { return post("/login", ann) })

	expectStatuses(t, map[string]int{
		"/login?x=1": 429, "//login": 429, "/login/": 429, "/LOGIN": 429, "/%6cogin": 429, "/x/../login": 429, "/login;x": 429,
		"/x%2F..%2Flogin": 400, "/logout": 200,
	}, func(path string) testenv.Response { return post(path, ann) })
	expectStatuses(t, map[string]int{
		`{"username": "ANN"}`: 429, `{"username": "\u0061nn"}`: 429, `{"username": " ann"}`: 429, `{"username": "ann\n"}`: 429,
		`{"username": "x", "username": "ann"}`: 429, `{"username": ["ann"]}`: 429, `{"Username": "ann"}`: 429, `{`: 429, ``: 429,
	}, func(body string) testenv.Response { return post("/login", body) })
	expect(t, s.send("POST", "/login", ann, "content-type", "application/json", "x-forwarded-for", "192.0.2.1"), 429)
	expect(t, s.send("GET", "/login", ""), 200, "x-ratelimit-remaining", "")

	// The refusals cost nothing, so the address has 25 of its 30 tries left.
	expectRoomFor(t, 25, 200, func(i int) testenv.Response {
		return s.send("POST", "/login", fmt.Sprintf(`{"username": "user%d"}`, i), "content-type", "application/json; charset=utf-8")
	})
}

func TestRecipePerMethod(t *testing.T) {
	s := startRecipe(t, "per-method", testenv.EnvoyOptions{Upstream: echoHeader("x-http-method-override")})
	send := func(method, path string) testenv.Response { return s.send(method, path, "", "x-api-key", "k") }
	expectRoomFor(t, 5, 200, func(int) testenv.Response { return send("POST", "/reports") })
	expectStatuses(t, map[string]int{
		"/reports?x=1": 429, "//reports": 429, "/reports/": 429, "/%72eports": 429, "/x/../reports": 429, "/x%2F..%2Freports": 400,
	}, func(path string) testenv.Response { return send("POST", path) })

	// The five reports were writes too, and all writing methods share the other 15.
	writes := []string{"POST", "PUT", "PATCH", "DELETE", "MOVE"}
	expectRoomFor(t, 15, 200, func(i int) testenv.Response { return send(writes[i%len(writes)], "/items/"+strconv.Itoa(i)) })
	expect(t, send("GET", "/reports"), 200, "x-ratelimit-remaining", "299")
	expect(t, send("HEAD", "/items"), 200, "x-ratelimit-remaining", "298")

	if r := s.get("k", "/items/1", "x-http-method-override", "DELETE"); r.Status != 200 || r.Body != "" {
		t.Errorf("status %d, and the upstream saw the override %q", r.Status, r.Body)
	}
	expect(t, s.send("DELETE", "/items/1", ""), 200, "x-ratelimit-limit", "600")
}
