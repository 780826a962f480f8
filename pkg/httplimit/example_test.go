package httplimit_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"time"

	"github.com/weir-ratelimit/weir/pkg/httplimit"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

func Example() {
	l, err := limiter.Open(limiter.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()
	limit, err := httplimit.New(l, httplimit.Options{
		Demands: func(_ *http.Request, client netip.Addr) []limiter.Demand {
			return []limiter.Demand{{Key: client.String(), Limit: limiter.Per(2, time.Hour)}}
		},
		Skip:           func(r *http.Request) bool { return r.URL.Path == "/healthz" },
		TrustedProxies: []string{"10.0.0.0/8"},
	})
	if err != nil {
		log.Fatal(err)
	}
	handler := limit(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") }))

	for range 3 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Println(w.Code, w.Header().Get("X-RateLimit-Remaining"))
	}
	// Output:
	// 200 1
	// 200 0
	// 429 0
}
