package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// fakeModel uses as many tokens as the request's max_tokens.
func fakeModel(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Tokens int `json:"max_tokens"`
		Stream bool
	}
	switch err := json.NewDecoder(r.Body).Decode(&request); {
	case err != nil || r.Header.Get("accept-encoding") != "":
		http.Error(w, "want JSON, and no offer of compression", http.StatusBadRequest)
	case request.Stream:
		w.Header().Set("content-type", "text/event-stream; charset=utf-8")
		_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
	default:
		w.Header().Set("content-type", "application/json")
		_, _ = fmt.Fprintf(w, `{"usage": {"total_tokens": %d}}`, request.Tokens)
	}
}

func TestRecipeLLM(t *testing.T) {
	s := startRecipe(t, "llm", testenv.EnvoyOptions{Upstream: http.HandlerFunc(fakeModel)})
	calls := 0
	chat := func(team, user, model string, tokens int, stream bool) testenv.Response {
		t.Helper()
		r := s.send("POST", "/v1/chat", fmt.Sprintf(`{"model": %q, "max_tokens": %d, "stream": %t}`, model, tokens, stream),
			"content-type", "application/json", "accept-encoding", "gzip", "x-team", team, "x-user", user)
		// Envoy reports usage after it has answered, so wait for that second call.
		if calls++; r.Status == http.StatusOK {
			calls++
		}
		s.envoy.WaitUntil(func() bool {
			return s.envoy.Stat("cluster.weir.internal.upstream_rq_completed") >= calls && s.envoy.Stat("cluster.weir.upstream_rq_active") == 0
		})
		return r
	}
	refusedBy := func(r testenv.Response, limit int) {
		t.Helper()
		if expect(t, r, 429, "x-ratelimit-limit", strconv.Itoa(limit)); !strings.Contains(r.Body, "RATE_LIMIT_EXCEEDED") {
			t.Errorf("body = %q", r.Body)
		}
	}

	// An answer may overshoot. The debt refuses the next request, at each level.
	expect(t, chat("a", "ann", "small", 39_999, false), 200)
	expect(t, chat("a", "ann", "small", 10_001, false), 200, "x-ratelimit-remaining", "1")
	refusedBy(chat("a", "ann", "small", 1, false), 40_000)
	expect(t, chat("a", "bob", "small", 160_000, false), 200)
	refusedBy(chat("a", "cy", "small", 1, false), 200_000)

	// Neither streaming nor tiny answers are free.
	expectRoomFor(t, 10, 200, func(int) testenv.Response { return chat("b", "streams", "small", 1, true) })
	expectRoomFor(t, 60, 200, func(int) testenv.Response { return chat("b", "chatters", "small", 1, false) })

	expect(t, chat("c", "ann", "large", 510_000, false), 200)
	refusedBy(chat("d", "ann", "large-latest", 1, false), 500_000)
	expect(t, chat("d", "ann", "small", 1_245_000, false), 200)
	refusedBy(chat("e", "ann", "small", 1, false), 2_000_000)
}
