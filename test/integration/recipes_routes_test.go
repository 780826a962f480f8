package integration

import (
	"strconv"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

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
