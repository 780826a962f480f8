package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// checkPassword takes the password "right" for any account, and breaks down on "crash".
func checkPassword(g *gate) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.URL.Path == "/logout" {
			return
		}
		var login struct{ Password string }
		_ = json.NewDecoder(r.Body).Decode(&login) // without a password the login fails
		g.pass(r)
		switch login.Password {
		case "right":
		case "crash":
			w.WriteHeader(http.StatusInternalServerError)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
}

func (s *stack) beginLogin(account, password string) *slowCall {
	return s.begin("POST", "/login", fmt.Sprintf(`{"username": %q, "password": %q}`, account, password), "content-type", "application/json")
}

func (s *stack) login(account, password string) testenv.Response {
	s.t.Helper()
	return s.reported(func() testenv.Response { return <-s.beginLogin(account, password).ended })
}

func TestRecipeLoginKnowsEverySpelling(t *testing.T) {
	t.Parallel()
	s := startRecipe(t, "login", testenv.EnvoyOptions{Upstream: checkPassword(&gate{})})
	const ann = `{"username": "ann"}`
	post := func(path, body string) testenv.Response {
		return s.send("POST", path, body, "content-type", "application/json")
	}
	expect(t, s.send("POST", "/login", "username=ann", "content-type", "application/x-www-form-urlencoded"), 429, "retry-after", "")
	expectRoomFor(t, 5, 401, func(int) testenv.Response { return s.login("ann", "wrong") })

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
	expectRoomFor(t, 25, 401, func(i int) testenv.Response {
		return s.send("POST", "/login", fmt.Sprintf(`{"username": "user%d"}`, i), "content-type", "application/json; charset=utf-8")
	})
}

func TestRecipeLoginCountsOnlyFailures(t *testing.T) {
	t.Parallel()
	g := &gate{}
	s := startRecipe(t, "login", testenv.EnvoyOptions{Upstream: checkPassword(g)})

	// More successes than any of the three limits allows cost nothing, and forgive no failure.
	expect(t, s.login("ann", "wrong"), 401)
	expect(t, s.login("ann", "crash"), 500)
	for range 51 {
		expect(t, s.login("ann", "right"), 200)
	}
	expectRoomFor(t, 3, 401, func(int) testenv.Response { return s.login("ann", "wrong") })
	expect(t, s.login("ann", "right"), 429)

	for wave, want := range []int{5, 0} {
		answers := s.wave(g, 20, func(i int) *slowCall { return s.beginLogin("bob", fmt.Sprint("guess", i)) })
		if len(answers[401]) != want || len(answers[429]) != 20-want {
			t.Errorf("burst %d: %d guesses were tried and %d refused, want %d of 20 tried", wave, len(answers[401]), len(answers[429]), want)
		}
	}

	// A client that hangs up before the answer has had its try.
	for range 2 {
		s.abandon(g, false, func() *slowCall { return s.beginLogin("cy", "right") })
	}
	expectRoomFor(t, 3, 401, func(int) testenv.Response { return s.login("cy", "wrong") })

	// Each of the three accounts has had 5 of the address's 30 failures.
	expectRoomFor(t, 15, 401, func(i int) testenv.Response { return s.login(fmt.Sprint("user", i), "wrong") })
}
