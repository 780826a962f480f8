package testenv

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
)

// A Tally counts the outcomes of calls.
type Tally struct {
	Calls    int
	Failed   int // calls that ended in a gRPC error
	Admitted int
	Degraded int // answers decided without the store
	// DegradedAdmitted counts the answers that are in both Admitted and Degraded.
	DegradedAdmitted int
	// ExactRun is how many of the latest answers in a row the store decided.
	ExactRun int
}

// Traffic calls Weir in the background, one call at a time and at most 500 a
// second, until it is stopped or the test ends. A failed call fails the test.
type Traffic struct {
	t    testing.TB
	stop func()

	mu    sync.Mutex
	tally Tally
}

// StartTraffic sends the requests in turn to the service at target, a host:port.
func StartTraffic(t testing.TB, target string, requests ...*rlsv3.RateLimitRequest) *Traffic {
	t.Helper()
	client := RateLimitClient(t, target)
	running, cancel := context.WithTimeout(context.Background(), 3*patience)
	done := make(chan struct{})
	traffic := &Traffic{t: t, stop: func() { cancel(); <-done }}
	t.Cleanup(traffic.stop)
	go func() {
		defer close(done)
		for i := 0; running.Err() == nil; i++ {
			// Stopping lets the call finish, so that every charge is in the tally.
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			traffic.record(client.ShouldRateLimit(ctx, requests[i%len(requests)]))
			cancel()
			time.Sleep(2 * time.Millisecond)
		}
	}()
	return traffic
}

func (tr *Traffic) record(response *rlsv3.RateLimitResponse, err error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tally := &tr.tally
	tally.Calls++
	if err != nil {
		if tally.Failed++; tally.Failed == 1 {
			tr.t.Errorf("call %d failed: %v", tally.Calls, err)
		}
		return
	}
	admitted := response.GetOverallCode() == rlsv3.RateLimitResponse_OK
	if admitted {
		tally.Admitted++
	}
	if !IsDegraded(response) {
		tally.ExactRun++
		return
	}
	tally.Degraded++
	tally.ExactRun = 0
	if admitted {
		tally.DegradedAdmitted++
	}
}

// Tally returns the counts so far.
func (tr *Traffic) Tally() Tally {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.tally
}

// WaitForDegraded waits for n further answers that are decided without the store.
func (tr *Traffic) WaitForDegraded(n int) {
	tr.t.Helper()
	want := tr.Tally().Degraded + n
	Eventually(tr.t, "degraded answers", func() bool { return tr.Tally().Degraded >= want })
}

// WaitForExact waits for n further answers in a row that are not degraded.
func (tr *Traffic) WaitForExact(n int) {
	tr.t.Helper()
	calls := tr.Tally().Calls + n
	Eventually(tr.t, "exact answers", func() bool {
		tally := tr.Tally()
		return tally.Calls >= calls && tally.ExactRun >= n
	})
}

// Stop ends the traffic and returns the final counts.
func (tr *Traffic) Stop() Tally {
	tr.stop()
	return tr.Tally()
}

// IsDegraded reports whether an answer says that it was decided without the store.
func IsDegraded(response *rlsv3.RateLimitResponse) bool {
	return slices.Contains(HeaderValues(response, "X-RateLimit-Policy"), "degraded")
}

// HeaderValues returns the values of a header that an answer adds to the response.
func HeaderValues(response *rlsv3.RateLimitResponse, name string) []string {
	var values []string
	for _, header := range response.GetResponseHeadersToAdd() {
		if strings.EqualFold(header.GetKey(), name) {
			values = append(values, header.GetValue())
		}
	}
	return values
}
