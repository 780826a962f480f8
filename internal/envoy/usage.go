package envoy

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// A UsageReader says how much of its limits a request's client has used.
type UsageReader interface {
	Usage(ctx context.Context, req limiter.Request) ([]limiter.Usage, error)
}

type usageAnswer struct {
	Limits []limitUsage `json:"limits"`
}

type limitUsage struct {
	Name          string     `json:"name"`
	Limit         int64      `json:"limit"`
	Used          int64      `json:"used"`
	Remaining     int64      `json:"remaining"`
	ResetAt       *time.Time `json:"reset_at"`
	WindowSeconds *float64   `json:"window_seconds"`
}

// UsageHandler answers the body that /json takes with the usage of each limit that it meets.
func UsageHandler(reader UsageReader) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var q request
		if !q.readJSON(w, r) {
			return
		}
		usages, err := reader.Usage(r.Context(), q.Request)
		if err != nil {
			// The cause names Redis's address, and this answer may be passed on to a customer.
			w.Header().Set("Retry-After", "1")
			http.Error(w, "the usage is unknown, because the store does not answer", http.StatusServiceUnavailable)
			return
		}
		answer := usageAnswer{Limits: []limitUsage{}}
		for _, u := range usages {
			row := limitUsage{Name: u.Name, Limit: u.Limit, Used: u.Used, Remaining: u.Remaining}
			if u.Window > 0 {
				row.ResetAt, row.WindowSeconds = &u.ResetAt, new(u.Window.Seconds())
			}
			answer.Limits = append(answer.Limits, row)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) // this fails only if the client has gone
	})
}
