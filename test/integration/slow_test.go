package integration

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// A gate keeps requests in the upstream until the test lets them go on.
type gate struct {
	waiting atomic.Int64

	mu     sync.Mutex
	opened chan struct{} // nil while the gate is open
}

func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opened = make(chan struct{})
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.opened)
	g.opened = nil
}

// pass waits until the gate is open or the client has left.
func (g *gate) pass(r *http.Request) {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened == nil {
		return
	}
	// The server notices that a client has left only once the body is read.
	_, _ = io.Copy(io.Discard, r.Body)
	g.waiting.Add(1)
	defer g.waiting.Add(-1)
	select {
	case <-opened:
	case <-r.Context().Done():
	}
}

func (g *gate) waitFor(t *testing.T, requests int) {
	t.Helper()
	testenv.Eventually(t, "the requests at the gate", func() bool { return g.waiting.Load() == int64(requests) })
}

// A slowCall is a request through Envoy that is under way while the test goes on.
type slowCall struct {
	hangUp  context.CancelFunc
	started chan struct{}         // closed when the answer's headers have come
	ended   chan testenv.Response // has a status of 0 if none came
}

func (s *stack) begin(method, target, body string, headers ...string) *slowCall {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*longTimeout)
	request, err := http.NewRequestWithContext(ctx, method, s.envoy.URL+target, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	call := &slowCall{hangUp: cancel, started: make(chan struct{}), ended: make(chan testenv.Response, 1)}
	go func() {
		defer cancel()
		response, err := http.DefaultClient.Do(request)
		close(call.started)
		if err != nil {
			call.ended <- testenv.Response{Body: err.Error()}
			return
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body) // after hangUp, a part is all there is
		call.ended <- testenv.Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}
	}()
	return call
}

// wave begins n calls at once, and keeps those that pass at the gate until the others
// are refused. It returns the answers by status, once the reports have been made.
func (s *stack) wave(g *gate, n int, begin func(i int) *slowCall) map[int][]testenv.Response {
	s.t.Helper()
	reports := s.reports()
	g.shut()
	var calls []*slowCall
	for i := range n {
		calls = append(calls, begin(i))
	}
	var passed int
	testenv.Eventually(s.t, "each call to be refused or at the gate", func() bool {
		refused := 0
		for _, call := range calls {
			refused += len(call.ended)
		}
		passed = int(g.waiting.Load())
		return passed+refused == n
	})
	g.open()
	answers := map[int][]testenv.Response{}
	for _, call := range calls {
		r := <-call.ended
		answers[r.Status] = append(answers[r.Status], r)
	}
	s.waitForReports(reports + passed)
	return answers
}

// reports counts the calls that Weir has answered at the end of a stream. No request may be waiting for its verdict.
func (s *stack) reports() int {
	s.t.Helper()
	verdicts := s.envoy.Stat("cluster.upstream.ratelimit.ok") + s.envoy.Stat("cluster.upstream.ratelimit.over_limit")
	return s.envoy.Stat("cluster.weir.internal.upstream_rq_completed") - verdicts
}

// waitForReports is needed because Envoy reports on a request after it has answered the client.
func (s *stack) waitForReports(n int) {
	s.t.Helper()
	s.envoy.WaitUntil(func() bool { return s.reports() >= n })
}

// reported sends a request, and waits for its report unless it is refused.
func (s *stack) reported(send func() testenv.Response) testenv.Response {
	s.t.Helper()
	before := s.reports()
	r := send()
	if r.Status != http.StatusTooManyRequests {
		s.waitForReports(before + 1)
	}
	return r
}

// abandon begins a call, and hangs up once the upstream has it. With midAnswer
// it first waits for the answer to start. It returns after the call's report.
func (s *stack) abandon(g *gate, midAnswer bool, begin func() *slowCall) {
	s.t.Helper()
	before := s.reports()
	g.shut()
	defer g.open()
	call := begin()
	g.waitFor(s.t, 1)
	if midAnswer {
		<-call.started
	}
	call.hangUp()
	g.waitFor(s.t, 0)
	s.waitForReports(before + 1)
}
