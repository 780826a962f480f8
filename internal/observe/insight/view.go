// Package insight tells operators what the traffic of all replicas looks like.
//
// It works in four steps, and a request waits only for the first:
//
//  1. A request adds one to a counter, and may leave a sample (sample.go).
//  2. A background loop adds the samples to tallies of bounded size (tally.go).
//     Clients are told apart in spenders.go, and limits in layout.go. Holds are in holds.go.
//  3. Each replica publishes a report of its tallies, with clients' values
//     masked (report.go, board.go).
//  4. The replica that an operator asks merges all reports into a View (merge.go).
package insight

import (
	"time"

	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/internal/observe/metrics"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Window is how far back a View looks. Its tallies age a minute at a time.
const Window = 5 * time.Minute

// A View is the recent traffic of all replicas. It holds no client's value in full.
type View struct {
	Partial bool `json:"partial"` // some replicas' reports could not be read, or may be missing
	Sampled bool `json:"sampled"` // counts are estimates, except for Total, Traffic and Unmatched

	// Crowded means that there were more clients than could be kept, so a client's counts may be too low.
	Crowded bool `json:"crowded"`
	// Truncated says which lists lack some clients, as only the highest are kept.
	Truncated Truncated `json:"truncated"`
	// Covered is how far back the lists and the hits go. It is less than the Window
	// after a start, and by up to a minute later on.
	Covered time.Duration `json:"covered"`

	Replicas  []Replica       `json:"replicas"`
	Total     Counts          `json:"total"`     // since the replicas started
	Traffic   []Second        `json:"traffic"`   // each whole second of the Window since a replica ran, oldest first
	Consumers []Client        `json:"consumers"` // a row for each descriptor that has buckets, by requests
	Spenders  []Client        `json:"spenders"`  // a row for each client, by allowed requests
	Refused   []Client        `json:"refused"`
	Closest   []Client        `json:"closest"`
	Tenants   []Client        `json:"tenants"`
	Shadow    []Client        `json:"shadow"` // whom shadow limits would have refused
	Rules     []RuleHits      `json:"rules"`
	Holds     []RuleHolds     `json:"holds"`     // exact, with the most overdue first
	Unmatched []metrics.Shape `json:"unmatched"` // since the rules last changed
	Refusals  []Refusal       `json:"refusals"`  // newest first

	layout *layout
	hits   []LimitHits           // in the layout's order
	holds  map[string]HoldCounts // by the limit's id
}

// A Replica is one process's state.
type Replica struct {
	Name         string    `json:"name"`
	Version      string    `json:"version"`
	Self         bool      `json:"self"`             // it made the View
	Silent       bool      `json:"silent,omitempty"` // its next report is overdue
	Started      time.Time `json:"started_at"`
	Reported     time.Time `json:"reported_at"`
	RulesHash    string    `json:"rules_hash"`   // of the rules in force
	RulesDigest  string    `json:"rules_digest"` // of the same, without their files' names; an older release reports none
	FilesHash    string    `json:"files_hash"`   // of the last files that loaded; differs from RulesHash during a rollback
	Reloaded     time.Time `json:"reloaded_at"`
	ReloadError  string    `json:"reload_error,omitempty"` // why the latest files are rejected
	OpenBreakers []Breaker `json:"open_breakers"`
	ObserveOnly  bool      `json:"observe_only,omitempty"`

	Findings []checkup.Finding `json:"findings,omitempty"` // about Redis, the worst first
}

// A Breaker is an open breaker of a Redis shard.
type Breaker struct {
	Shard string `json:"shard"`
	Error string `json:"error"`
}

// A Second is the requests decided in one second.
type Second struct {
	Unix    int64 `json:"time"`
	Allowed int64 `json:"allowed"`
	Refused int64 `json:"refused"`
}

// A Subject names a client.
type Subject struct {
	Domain     string `json:"domain"`
	Descriptor string `json:"descriptor"`    // masked
	Ref        string `json:"ref,omitempty"` // empty if the descriptor was too long to keep
}

// Counts says how many requests came, and how many of them were refused. In a View's
// lists Rules, Refused and Shadow, a refusal counts only for a limit that caused
// it, or that would have caused it outside shadow mode.
type Counts struct {
	Requests int64 `json:"requests"`
	Refused  int64 `json:"refused"`
}

func (c Counts) allowed() int64 { return c.Requests - c.Refused }

func (c *Counts) add(other Counts) {
	c.Requests += other.Requests
	c.Refused += other.Refused
}

// A Client is one bucket, one blacklisted descriptor, or one tenant. Only a bucket has a Limit.
type Client struct {
	Subject
	Counts
	Limit       string    `json:"limit,omitempty"` // its label
	Capacity    int64     `json:"capacity"`
	Remaining   int64     `json:"remaining"`
	Utilization float64   `json:"utilization"` // 0 to 1, projected from the last request
	Seen        time.Time `json:"seen_at"`
}

// A Rule names a limit of the rule files.
type Rule struct {
	Domain   string         `json:"domain"`
	Limit    string         `json:"limit"`
	Position rules.Position `json:"position"`
	Shadow   bool           `json:"shadow"`
}

func ruleOf(domain string, limit *rules.Limit) Rule {
	return Rule{domain, limit.Label, limit.Position, limit.Shadow}
}

// RuleHits are the requests that met a limit.
type RuleHits struct {
	Rule
	Counts
}

// A Refusal is one refused request.
type Refusal struct {
	Subject
	Time       time.Time `json:"time"`
	Replica    string    `json:"replica"`
	Reason     string    `json:"reason"`
	Limit      string    `json:"limit,omitempty"`
	RetryAfter int64     `json:"retry_after_seconds,omitempty"` // 0 if waiting does not help
}
