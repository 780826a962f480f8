package wire

import (
	"time"

	"github.com/weir-ratelimit/weir/internal/tools/rulediff"
)

// Rules are those in force on the replica that answers, with the hits of all replicas.
type Rules struct {
	Hash    string   `json:"hash"`
	Domains []Domain `json:"domains"`
	Total   int      `json:"total"` // of the nodes in all domains that the search finds, which limit and offset count
	Coverage
	ReloadErrors []string `json:"reload_errors,omitempty"` // why replicas rejected their latest rules, and keep earlier ones
}

// A Domain is one domain's rules. Its lists and tiers count the files' items only.
type Domain struct {
	Name        string   `json:"name"`
	Matching    string   `json:"matching"`
	TiersFrom   string   `json:"tiers_from"` // empty without tiers
	Tiers       []string `json:"tiers"`
	Whitelist   int      `json:"whitelist"`
	Blacklist   int      `json:"blacklist"`
	Nodes       []Node   `json:"nodes"`
	NotInBucket []string `json:"not_in_bucket,omitempty"` // the keys that choose rules, but name no bucket
	Omitted     int      `json:"omitted"`                 // nodes that the search finds, and that are on other pages
}

// A Node is one item of `descriptors`, or an item of a list or a tier that a search has found.
type Node struct {
	Name      string    `json:"name"`              // its key and masked values, such as tier=pro
	Clients   []Subject `json:"clients,omitempty"` // the values in its name that are clients
	List      string    `json:"list,omitempty"`    // whitelist, blacklist or tier, if it is an item of one
	Position  string    `json:"position"`
	Unlimited bool      `json:"unlimited"`
	Cost      *int64    `json:"cost,omitempty"`
	Limits    []Limit   `json:"limits"`
	Children  []Node    `json:"children"`
}

// A Limit is one item of a `rate_limit`. Its hits are those of the last few minutes.
type Limit struct {
	Limit     string `json:"limit"` // its name or label
	Rate      string `json:"rate"`
	Capacity  int64  `json:"capacity"`
	Algorithm string `json:"algorithm"`
	Shadow    bool   `json:"shadow"`
	Allowed   uint64 `json:"allowed"`
	Refused   uint64 `json:"refused"` // for a shadow limit: would have been

	Incomplete bool `json:"incomplete,omitempty"` // a replica did not report on this limit, so the counts may be too low

	Settled        bool    `json:"settled,omitempty"`          // what is spent includes the estimates of requests that still run
	MaxHoldSeconds float64 `json:"max_hold_seconds,omitempty"` // of a concurrent or a settled limit
	Holds          *Holds  `json:"holds,omitempty"`            // of the same limits
	PlanTerms
}

// PlanTerms are a limit's settings for paid plans.
type PlanTerms struct {
	Anchored     bool    `json:"anchored,omitempty"`     // its windows start at each client's weir.anchor
	WarnAt       float64 `json:"warn_at,omitempty"`      // the percentage used from which answers warn
	Unadvertised bool    `json:"unadvertised,omitempty"` // headers tell of it only when it refuses
}

// Holds say what has become of a limit's holds. They are never estimates.
type Holds struct {
	Taken        int64 `json:"taken"`
	Ended        int64 `json:"ended"`         // by a report that came in time
	Lapsed       int64 `json:"lapsed"`        // no report had come by max_hold
	Late         int64 `json:"late"`          // reports that came after max_hold
	Unheld       int64 `json:"unheld"`        // reports that came in time, and found no hold
	OftenOverdue bool  `json:"often_overdue"` // so many are lapsed or late that it is a problem
}

// A Replica is one process.
type Replica struct {
	Name        string    `json:"name"`
	Self        bool      `json:"self"`             // it gave this answer
	Hash        string    `json:"hash"`             // of the rules in force
	Digest      string    `json:"digest,omitempty"` // of the same without their files' names; absent if only replicas of an older release have this hash
	ReloadError string    `json:"reload_error,omitempty"`
	Started     time.Time `json:"started"`
	Seen        time.Time `json:"seen"`
	Version     string    `json:"version,omitempty"` // of its binary

	RedisProblems []string `json:"redis_problems,omitempty"` // as it last reported them
	ObserveOnly   bool     `json:"observe_only,omitempty"`   // it lets refused requests pass
	Silent        bool     `json:"silent,omitempty"`         // its next report is overdue, so it may have stopped or lost the store
}

// Replicas are those that reported lately.
type Replicas struct {
	Replicas []Replica `json:"replicas"`
	Partial  bool      `json:"partial"` // some could not be asked

	HoldProblems []string `json:"hold_problems,omitempty"` // the limits whose holds often outlive max_hold, each with the likely cause
}

// A Version is a set of rule files that some replica loaded.
type Version struct {
	Hash    string    `json:"hash"`
	Loaded  time.Time `json:"loaded"`
	InForce bool      `json:"in_force"`
	OnDisk  bool      `json:"on_disk"` // the files hold it now
}

// Versions are the recent ones, newest first.
type Versions struct {
	Versions []Version `json:"versions"`
	Partial  bool      `json:"partial"`            // the control store did not answer, so these are one replica's
	Rollback *Entry    `json:"rollback,omitempty"` // in force; removing it goes back to the files
}

// A Diff says how two versions differ in effect.
type Diff struct {
	From    string   `json:"from"`
	To      string   `json:"to"`
	Changes []Change `json:"changes"`
	Total   int      `json:"total"`
}

// A Change is one effect of an edit.
type Change struct {
	rulediff.Change
	Clients []Subject `json:"clients,omitempty"` // those that its subject and text name
}

// A RollbackRequest puts a version in force until the files next change.
type RollbackRequest struct {
	Hash   string `json:"hash,omitempty"` // or its start; by default the version before the one in force
	Reason string `json:"reason"`
}

// Store is the state of the stores, as the replica that answers sees them.
type Store struct {
	Kind      string   `json:"kind"`      // memory or redis
	Buckets   int      `json:"buckets"`   // in this replica's memory
	Evictions uint64   `json:"evictions"` // from it
	Shards    []Shard  `json:"shards"`
	Control   Control  `json:"control"`
	Gossip    *Gossip  `json:"gossip,omitempty"`
	Regions   []Region `json:"regions,omitempty"`

	Findings []Finding `json:"findings,omitempty"` // about Redis, the worst first
}

// A Finding is something that the checkup of Redis has found.
type Finding struct {
	Level string `json:"level"` // problem, warning or note
	Cause string `json:"cause"` // as in the metric rate_limit_redis_findings
	Shard string `json:"shard"`
	Text  string `json:"text"`
	Cure  string `json:"cure,omitempty"`
}

// Gossip is one replica's view of those that it gossips with.
type Gossip struct {
	Peers      []string `json:"peers"` // their addresses
	LagSeconds float64  `json:"lag_seconds"`
	Dropped    uint64   `json:"dropped"`         // messages that were malformed or rejected
	Error      string   `json:"error,omitempty"` // why gossip does not get through
}

// A Region is how far behind another region is on one replica's spending.
type Region struct {
	Name       string  `json:"name"`
	Backlog    int     `json:"backlog"` // buckets
	LagSeconds float64 `json:"lag_seconds"`
	Error      string  `json:"error,omitempty"`
	Refusal    string  `json:"refusal,omitempty"` // the reports that it could not read in the last 10 minutes, which were dropped
}

// A Shard is one Redis primary.
type Shard struct {
	Address               string  `json:"address"`
	Breaker               string  `json:"breaker"`         // closed, or open while checks do without the shard
	Error                 string  `json:"error,omitempty"` // why the breaker is open, or the figures are missing
	Keys                  int64   `json:"keys"`
	MemoryBytes           int64   `json:"memory_bytes"`
	MaxMemoryBytes        int64   `json:"max_memory_bytes"` // 0 without a limit
	EvictedKeys           int64   `json:"evicted_keys"`
	Replicas              int     `json:"replicas"`
	ReplicationLagBytes   int64   `json:"replication_lag_bytes"` // of the replica furthest behind
	ReplicationLagSeconds float64 `json:"replication_lag_seconds"`
}

// Control is the state of the store of run-time changes.
type Control struct {
	Kind          string `json:"kind"` // memory, redis or postgres
	Entries       int    `json:"entries"`
	Misfits       int    `json:"misfits,omitempty"`         // entries that do not fit the rules in force, and have no effect
	Unread        bool   `json:"unread,omitempty"`          // this replica has not read the store since it started, so it knows and applies no entries
	NearlyFull    string `json:"nearly_full,omitempty"`     // says which bound is near, and what to do
	UnseenByOlder int    `json:"unseen_by_older,omitempty"` // entries that running replicas of release ea51e58 have no room for, and do not enforce
	Error         string `json:"error,omitempty"`
}
