package wire

import (
	"time"

	"github.com/weir-ratelimit/weir/internal/tools/explain"
)

// A Client names a request as Envoy would send it, by descriptors or by a ref.
type Client struct {
	Domain      string   `json:"domain,omitempty"`      // not needed with a ref, or if the rules have only one
	Descriptors []string `json:"descriptors,omitempty"` // each like "api_key=k1, endpoint=/search"
	Ref         string   `json:"ref,omitempty"`         // from any row that names a client
}

// A LookupRequest asks how a client stands.
type LookupRequest struct {
	Client
	Cost uint64 `json:"cost,omitempty"` // of the imagined request; 1 by default
}

// A Lookup says what a client's next request would meet.
type Lookup struct {
	Domain      string               `json:"domain"`
	Allowed     bool                 `json:"allowed"`
	Reason      string               `json:"reason"`  // no_limit, within_limit, whitelisted, over_limit, blacklisted, banned or unavailable
	Summary     string               `json:"summary"` // the verdict and its cause, in a sentence
	Descriptors []Subject            `json:"descriptors"`
	Buckets     []Bucket             `json:"buckets"`
	Explanation *explain.Explanation `json:"explanation"` // what the rules do while every bucket is full
	Entries     []Entry              `json:"entries"`     // the run-time entries that bear on the request, or on the other buckets
	Bans        []Ban                `json:"bans"`        // of all these buckets

	OtherBuckets     []Bucket `json:"other_buckets"`     // that the same client meets in requests with more entries
	Unseen           []string `json:"unseen"`            // why the client may have buckets that are not listed
	RefusedElsewhere bool     `json:"refused_elsewhere"` // one of the other buckets refuses, or is banned
	Parts            []Part   `json:"parts"`             // each entry of the descriptors by itself

	Doubts []string `json:"doubts,omitempty"` // why a typed value may not be the one that was meant
	Freshness
}

// A Part is one entry of a descriptor, as a client of its own.
type Part struct {
	Subject
	Key    string `json:"key"`
	Masked bool   `json:"masked"` // its value is not shown whole
}

// A RevealRequest asks for the values behind a ref or a masked name.
type RevealRequest struct {
	Client
	Reason string `json:"reason"`
}

// Revealed is a client with its values whole.
type Revealed struct {
	Subject
	Descriptor string `json:"descriptor"`
}

// A Subject is a client as output shows it.
type Subject struct {
	Domain string `json:"domain"`
	Client string `json:"client"` // its descriptor, masked
	Ref    string `json:"ref"`    // stands for it in requests; empty where the values were not kept
}

// A Bucket is how one limit stands for one client. Its ref names the entries down to the limit.
type Bucket struct {
	Subject
	Descriptor        int      `json:"descriptor"` // the index of the descriptor that met it
	Limit             string   `json:"limit"`      // its name or label
	Rate              string   `json:"rate"`       // in force, such as 100/minute
	Algorithm         string   `json:"algorithm"`
	Position          string   `json:"position"`
	Capacity          int64    `json:"capacity"`
	Remaining         int64    `json:"remaining"` // -1 if unknown
	Debt              int64    `json:"debt"`      // tokens spent beyond the capacity, which must be earned back first
	Banned            bool     `json:"banned"`
	Exceeded          bool     `json:"exceeded"`
	Binding           bool     `json:"binding"` // the limit that matters most
	Shadow            bool     `json:"shadow"`
	Degraded          bool     `json:"degraded"`            // read without the store
	RetryAfterSeconds float64  `json:"retry_after_seconds"` // 0 if there is room, -1 if waiting does not help
	FullAfterSeconds  float64  `json:"full_after_seconds"`
	Overrides         []string `json:"overrides"` // the ids of the overrides and grants that changed it

	Settled        bool    `json:"settled,omitempty"`          // what is spent includes the estimates of requests that still run
	MaxHoldSeconds float64 `json:"max_hold_seconds,omitempty"` // of a concurrent or a settled limit
	InUse          *int64  `json:"in_use,omitempty"`           // the slots of a concurrent limit, if they are known

	PlanTerms
	RenewsAt time.Time `json:"renews_at,omitzero"` // when an anchored window ends, if that is known
	Warns    bool      `json:"warns,omitempty"`    // its warn_at is reached
}

// A ResetRequest fills a client's buckets.
type ResetRequest struct {
	Client
	Limit  string `json:"limit,omitempty"` // only the limits of this name or label
	Reason string `json:"reason"`
	Caution
}

// A Reset says how many buckets were filled.
type Reset struct {
	Buckets int `json:"buckets"`
	Preview
}

// A GrantRequest gives a client extra tokens, in each enforced bucket that it meets. It gives slots only if it names a concurrent limit.
type GrantRequest struct {
	Client
	Limit  string `json:"limit,omitempty"` // only the limits of this name or label
	Tokens int64  `json:"tokens"`
	TTL    string `json:"ttl,omitempty"` // such as 90m or 7d; by default the rest of the window, or one period; for slots 24h
	Reason string `json:"reason"`
	Caution
}

// A Ban closes one bucket.
type Ban struct {
	ID string `json:"id"`
	Subject
	Limit string    `json:"limit"`
	Until time.Time `json:"until"`
	Level int       `json:"level"` // 1 for a first ban, and one more with each repeat
}

// Bans are those in force.
type Bans struct {
	Bans  []Ban `json:"bans"`
	Total int   `json:"total"`

	Partial bool `json:"partial,omitempty"` // Redis fails, so the bans of other replicas may be missing
}
