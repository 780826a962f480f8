// Package recording is the format in which calls are recorded: JSON Lines, each the body of a
// /json call with its time. Lines of another kind say how the recording was made.
package recording

import (
	"time"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// MaxLineBytes bounds a line. It is far above what Envoy sends.
const MaxLineBytes = 1 << 20

// A Call is one question of Envoy's, and a little of the answer.
type Call struct {
	limiter.Request
	Time    time.Time
	Refused bool   // by the service that recorded it
	Ticket  string // which that service issued, and which the request's report brings back
	Line    int    // its place in the file that it was read from
}

// EndedOnTime is what a Status has as Ended if nothing cut the recording short.
const EndedOnTime = "its time was up"

// A Status says how a recording is made, and what it lacks so far. A later one replaces an earlier one with its ID.
type Status struct {
	ID         string   `json:"id"`
	Sample     float64  `json:"sample"`               // the share of clients, up to 1
	SampledBy  []string `json:"sampled_by,omitempty"` // the keys by which clients were told apart
	Pseudonyms bool     `json:"pseudonyms"`
	DropIn     bool     `json:"drop_in,omitempty"` // the service counted as envoyproxy/ratelimit does
	Changes    int      `json:"run_time_changes"`  // entries that were in force beside the rule files

	Replicas int      `json:"replicas"`
	Calls    int64    `json:"calls"`
	Dropped  int64    `json:"dropped"`
	Gaps     []string `json:"gaps,omitempty"`  // what else is missing or wrong, in sentences
	Ended    string   `json:"ended,omitempty"` // why; empty while it runs
}
