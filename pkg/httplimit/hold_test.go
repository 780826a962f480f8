package httplimit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/httplimit"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// Each request sets 400 tokens aside, and the handler says what it has really used.
func ExampleNew_settle() {
	l, _ := limiter.Open(limiter.Config{})
	defer l.Close()
	limit, _ := httplimit.New(l, httplimit.Options{
		Demands: func(_ *http.Request, client netip.Addr) []limiter.Demand {
			return []limiter.Demand{{Key: client.String(), Limit: limiter.Per(1000, bucket.Year), Cost: 400, SettleWithin: time.Minute}}
		},
	})
	handler := limit(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		limiter.HoldFrom(r.Context()).Settle(50)
	}))
	for range 3 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Println(w.Code, w.Header().Get("X-RateLimit-Remaining"))
	}
	// Output:
	// 200 600
	// 200 550
	// 200 500
}

func TestASlotIsHeldUntilTheHandlerEndsEvenByPanic(t *testing.T) {
	l, _ := limiter.Open(limiter.Config{})
	defer l.Close()
	limit, _ := httplimit.New(l, httplimit.Options{
		Demands: func(*http.Request, netip.Addr) []limiter.Demand {
			return []limiter.Demand{{Key: "k", Limit: limiter.Concurrent(1, time.Hour)}}
		},
	})
	serve := func(handle func()) int {
		w := httptest.NewRecorder()
		defer func() { _ = recover() }()
		limit(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { handle() })).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		return w.Code
	}
	var during int
	serve(func() {
		during = serve(func() {})
		panic(http.ErrAbortHandler)
	})
	if after := serve(func() {}); during != http.StatusTooManyRequests || after != http.StatusOK {
		t.Errorf("a request got %d during another and %d after it, want 429 and 200", during, after)
	}
}
