package integration

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// The recipe's figures. Money is in millionths of a dollar.
const (
	userBudget, teamBudget = 10_000_000, 1_000_000_000
	answerWeight           = 4
	longestAnswer          = 16384
	largePrice             = 10
)

// fakeModel answers in the manner that the path names, with the usage that the header x-usage gives.
func fakeModel(g *gate) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("accept-encoding") != "" {
			http.Error(w, "want no offer of compression", http.StatusBadRequest)
			return
		}
		usage := r.Header.Get("x-usage")
		if usage == "" {
			usage = "null"
		}
		w.Header().Set("content-type", "application/json")
		switch r.URL.Path {
		case "/stream", "/broken-stream":
			w.Header().Set("content-type", "text/event-stream; charset=utf-8")
			_, _ = io.WriteString(w, `data: {"choices": [{"delta": {"content": "Hi"}}], "usage": null}`+"\n\n")
			_ = http.NewResponseController(w).Flush()
			g.pass(r)
			if r.URL.Path == "/broken-stream" {
				panic(http.ErrAbortHandler)
			}
			_, _ = fmt.Fprintf(w, "data: {\"choices\": [], \"usage\": %s}\n\ndata: [DONE]\n\n", usage)
		case "/overloaded":
			w.WriteHeader(http.StatusServiceUnavailable)
			_, _ = io.WriteString(w, `{"error": "overloaded"}`)
		case "/invalid":
			http.Error(w, "no such model", http.StatusNotFound)
		case "/long":
			size, _ := strconv.Atoi(r.URL.Query().Get("bytes"))
			_, _ = fmt.Fprintf(w, `{"text": "%s", "usage": %s}`, strings.Repeat("a", size), usage)
		case "/crash":
			panic(http.ErrAbortHandler)
		default:
			g.pass(r)
			_, _ = fmt.Fprintf(w, `{"usage": %s}`, usage)
		}
	})
}

func usageOf(prompt, completion int) string {
	return fmt.Sprintf(`{"prompt_tokens": %d, "completion_tokens": %d}`, prompt, completion)
}

// beginChat sends a request for a user of the team with the same name.
func (s *stack) beginChat(user, path, body, usage string) *slowCall {
	return s.begin("POST", path, body, "content-type", "application/json", "accept-encoding", "gzip", "x-team", user, "x-user", user, "x-usage", usage)
}

func (s *stack) chat(user, path, body, usage string) testenv.Response {
	s.t.Helper()
	return s.reported(func() testenv.Response { return <-s.beginChat(user, path, body, usage).ended })
}

// expectSpent asks Weir, at no cost, what is gone of the budgets of a user and of the team with the same name.
func (s *stack) expectSpent(user string, want int) {
	s.t.Helper()
	request := testenv.Request("llm", "meter", "money", "team", user, "user", user)
	request.Descriptors = append(request.Descriptors, testenv.Request("llm", "meter", "money", "team", user).GetDescriptors()...)
	for _, descriptor := range request.GetDescriptors() {
		descriptor.HitsAddend = wrapperspb.UInt64(0)
	}
	answer, err := testenv.RateLimitClient(s.t, s.weir.GRPCAddr).ShouldRateLimit(s.t.Context(), request)
	if err != nil {
		s.t.Fatal(err)
	}
	byUser, byTeam := userBudget-int(answer.GetStatuses()[0].GetLimitRemaining()), teamBudget-int(answer.GetStatuses()[1].GetLimitRemaining())
	if byUser != min(want, userBudget) || byTeam != want {
		s.t.Errorf("%s: the user has spent %d and the team %d, want %d", user, byUser, byTeam, want)
	}
}

func TestRecipeLLMEstimatesEveryRequest(t *testing.T) {
	t.Parallel()
	s := startRecipe(t, "llm", testenv.EnvoyOptions{Upstream: fakeModel(&gate{})})
	// These answers have no usage, so each estimate stands.
	for fields, answerTokens := range map[string]int{
		`"max_tokens": 100`:                             100,
		`"max_tokens": 100.5`:                           100,
		`"max_tokens": "100"`:                           100,
		`"max_completion_tokens": 200`:                  200,
		`"max_completion_tokens": 200, "max_tokens": 1`: 200,
		`"max_tokens": 100, "n": 3`:                     300,
		`"max_tokens": 100, "n": 0`:                     100,
		`"max_tokens": 100, "n": -1`:                    100,
		`"max_tokens": 100, "n": "NaN"`:                 100,
		`"n": 1e30`:                                     128 * longestAnswer,
		`"stream": false`:                               longestAnswer,
		`"max_tokens": 0`:                               longestAnswer,
		`"max_tokens": 0.5`:                             longestAnswer,
		`"max_tokens": -1`:                              longestAnswer,
		`"max_tokens": null`:                            longestAnswer,
		`"max_tokens": "many"`:                          longestAnswer,
		`"max_tokens": "NaN"`:                           longestAnswer,
		`"max_tokens": [1]`:                             longestAnswer,
		`"max_tokens": 4000000000`:                      longestAnswer,
		`"max_tokens": 1e30`:                            longestAnswer,
	} {
		body := `{"model": "small", ` + fields + `}`
		expect(t, s.chat(fields, "/chat", body, ""), 200)
		s.expectSpent(fields, len(body)+answerWeight*answerTokens)
	}

	// What cannot be read is the longest answer of the dearest model.
	for i, body := range []string{`{`, `[]`, `{}`, `{"model": ""}`, `{"model": ["small"]}`} {
		user := "unreadable" + strconv.Itoa(i)
		expect(t, s.chat(user, "/chat", body, ""), 200)
		s.expectSpent(user, largePrice*(len(body)+answerWeight*longestAnswer))
	}
	const body = `{"model": "small", "max_tokens": 1}`
	expect(t, s.reported(func() testenv.Response {
		// A reader of unknown length is sent in chunks, with no content-length. This request names no team or user either.
		response, err := http.Post(s.envoy.URL+"/chat", "text/plain", io.MultiReader(strings.NewReader(body)))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return testenv.Response{Status: response.StatusCode}
	}), 200)
	s.expectSpent("(none)", largePrice*(len(body)+answerWeight*longestAnswer))

	expect(t, s.reported(func() testenv.Response { return s.get("", "/models", "x-team", "browser", "x-user", "browser") }), 200)
	s.expectSpent("browser", 0)

	// An estimate above the whole budget is refused, costs nothing, and is not worth a retry.
	expect(t, s.chat("greedy", "/chat", `{"model": "large", "n": 128}`, ""), 429, "retry-after", "")
	s.expectSpent("greedy", 0)
}

func TestRecipeLLMSettlesFromTheAnswer(t *testing.T) {
	t.Parallel()
	g := &gate{}
	s := startRecipe(t, "llm", testenv.EnvoyOptions{Upstream: fakeModel(g)})
	const (
		body     = `{"model": "medium", "max_tokens": 1000}`
		price    = 3
		estimate = price * (len(body) + answerWeight*1000)
	)
	for _, c := range []struct {
		name, path, usage string
		status, spent     int
	}{
		{"an answer", "/chat", usageOf(10, 50), 200, price * 210},
		{"a stream", "/stream", usageOf(10, 70), 200, price * 290},
		{"an embedding", "/chat", `{"prompt_tokens": 7}`, 200, price * 7},
		{"more than the estimate", "/chat", usageOf(9000, 1000), 200, price * 13_000},
		{"a stream without usage", "/stream", "", 200, estimate},
		{"an error of the server", "/overloaded", "", 503, 0},
		{"an error of the client", "/invalid", "", 404, 0},
		{"no answer at all", "/crash", "", 503, 0},
	} {
		expect(t, s.chat(c.name, c.path, body, c.usage), c.status)
		s.expectSpent(c.name, c.spent)
	}
	for model, price := range map[string]int{"small": 1, "large": largePrice, "small-latest": largePrice} {
		expect(t, s.chat(model, "/chat", fmt.Sprintf(`{"model": %q}`, model), usageOf(100, 100)), 200)
		s.expectSpent(model, price*500)
	}

	s.abandon(g, true, func() *slowCall { return s.beginChat("left mid-stream", "/stream", body, usageOf(1, 1)) })
	s.expectSpent("left mid-stream", estimate)
	s.abandon(g, false, func() *slowCall { return s.beginChat("left at once", "/chat", body, usageOf(1, 1)) })
	s.expectSpent("left at once", estimate)

	// The upstream breaks off only after the client has the status 200.
	before := s.reports()
	g.shut()
	<-s.beginChat("cut off", "/broken-stream", body, "").started
	g.open()
	s.waitForReports(before + 1)
	s.expectSpent("cut off", estimate)
}

func TestRecipeLLMBoundsRequestsAndAnswers(t *testing.T) {
	t.Parallel()
	s := startRecipe(t, "llm", testenv.EnvoyOptions{Upstream: fakeModel(&gate{})})
	const body, mebibyte = `{"model": "small", "max_tokens": 1000}`, 1 << 20
	answerOf := func(size int) string { return "/long?bytes=" + strconv.Itoa(size) }
	for _, c := range []struct {
		name                string
		size, status, spent int
	}{
		{"a long answer", 15 * mebibyte, 200, 210},
		{"too long an answer", 17 * mebibyte, 500, len(body) + answerWeight*1000},
	} {
		if r := s.chat(c.name, answerOf(c.size), body, usageOf(10, 50)); r.Status != c.status {
			t.Errorf("%s: status %d, want %d", c.name, r.Status, c.status)
		}
		s.expectSpent(c.name, c.spent)
	}
	if r := s.reported(func() testenv.Response { return s.get("", answerOf(2*mebibyte)) }); r.Status != 200 {
		t.Errorf("a long answer to a request with no body: status %d", r.Status)
	}
	expect(t, s.send("POST", "/chat", strings.Repeat(" ", mebibyte+1)), 413)
}

func TestRecipeLLMNeverOverspendsInParallel(t *testing.T) {
	t.Parallel()
	g := &gate{}
	s := startRecipe(t, "llm", testenv.EnvoyOptions{Upstream: fakeModel(g)})
	// Each call may cost a little over $2, and does cost $1.
	const body, used = `{"model": "large", "max_tokens": 10000, "n": 5}`, 1_000_000
	spent := 0
	for wave, want := range []int{4, 2, 1, 1, 0} {
		answers := s.wave(g, 12, func(i int) *slowCall {
			return s.beginChat("ann", []string{"/chat", "/stream"}[i%2], body, usageOf(20, 24_995))
		})
		if len(answers[200]) != want || len(answers[429]) != 12-want {
			t.Fatalf("wave %d: %d calls passed and %d were refused, want %d of 12 to pass", wave, len(answers[200]), len(answers[429]), want)
		}
		if refusal := answers[429][0].Body; !strings.Contains(refusal, "your budget for the day") {
			t.Errorf("body = %q", refusal)
		}
		spent += want * used
		s.expectSpent("ann", spent)
	}
	// What is left is still good for a smaller request.
	expect(t, s.chat("ann", "/chat", `{"model": "large", "max_tokens": 100}`, usageOf(0, 100)), 200)
	s.expectSpent("ann", spent+largePrice*answerWeight*100)
}

func TestRecipeLLMLimitsRequestsThatCostNothing(t *testing.T) {
	t.Parallel()
	s := startRecipe(t, "llm", testenv.EnvoyOptions{Upstream: fakeModel(&gate{})})
	expectRoomFor(t, 60, 404, func(int) testenv.Response { return <-s.beginChat("ann", "/invalid", `{"model": "small"}`, "").ended })
}
