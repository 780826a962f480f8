package wire

import "time"

// The kinds of entry.
const (
	KindOverride  = "override"
	KindGrant     = "grant"
	KindWhitelist = "whitelist"
	KindBlacklist = "blacklist"
	KindTier      = "tier"
	KindRollback  = "rollback"
)

// A NewEntry is an entry to add. It replaces one of the same kind and target.
type NewEntry struct {
	Kind       string  `json:"kind"`                 // override, whitelist, blacklist or tier
	Domain     string  `json:"domain,omitempty"`     // not needed with a ref, or if the rules have only one
	Descriptor string  `json:"descriptor,omitempty"` // override: whom it is for, such as "api_key=k1" or "tier=pro"
	Ref        string  `json:"ref,omitempty"`        // in place of descriptor or value
	Key        string  `json:"key,omitempty"`        // lists: the value's key; with a ref of several entries, picks one
	Value      string  `json:"value,omitempty"`      // lists and tier: a value, * pattern, CIDR range or sha256:HEX
	Tier       string  `json:"tier,omitempty"`       // tier: the one to put the value in
	Limit      string  `json:"limit,omitempty"`      // override: only the limit of this name or label
	Rate       string  `json:"rate,omitempty"`       // override: such as 500/minute
	Multiplier float64 `json:"multiplier,omitempty"` // override: in place of rate
	TTL        string  `json:"ttl,omitempty"`        // such as 90m or 7d, or "never"; by default 24h for an override, else never
	Raise      bool    `json:"raise,omitempty"`      // override of a named limit: a multiplier applies to the rate in force, and the limit must go up
}

// An AddRequest adds all its entries or none.
type AddRequest struct {
	Entries []NewEntry `json:"entries"` // at most 1000
	Reason  string     `json:"reason"`
	Caution
}

// A RemoveRequest removes entries, or lifts bans.
type RemoveRequest struct {
	IDs    []string `json:"ids"` // at most 1000
	Reason string   `json:"reason"`
	Caution
}

// Removed counts what is gone.
type Removed struct {
	Removed int `json:"removed"`
	Preview
}

// An Entry is a change made at run time.
type Entry struct {
	ID   string `json:"id"`
	Kind string `json:"kind"` // override, grant, whitelist, blacklist, tier or rollback
	Subject
	Summary     string    `json:"summary"` // what it does, in a few words
	Limit       string    `json:"limit,omitempty"`
	Rate        string    `json:"rate,omitempty"`
	Multiplier  float64   `json:"multiplier,omitempty"`
	Tokens      int64     `json:"tokens,omitempty"` // of a grant
	Tier        string    `json:"tier,omitempty"`
	Version     string    `json:"version,omitempty"`      // the hash that a rollback goes to
	Problem     string    `json:"problem,omitempty"`      // why it does not fit the rules in force, and has no effect
	OutrankedBy []string  `json:"outranked_by,omitempty"` // the ids of the overrides that hold in place of this one, at some or all of its limits
	Expires     time.Time `json:"expires,omitzero"`
	Reason      string    `json:"reason"`
	Author      string    `json:"author"`
	Created     time.Time `json:"created"`
}

// Entries are a page of entries, newest first, or those just added.
type Entries struct {
	Entries []Entry `json:"entries"`
	Total   int     `json:"total"`
	Freshness
	Preview
}

// Freshness says how well a replica knows the run-time entries.
type Freshness struct {
	Unread bool `json:"unread,omitempty"` // it has not read the store since it started, so the entries are unknown
	Stale  bool `json:"stale,omitempty"`  // the store does not answer, so they are as last read
}

// An Export is the lists' and tiers' entries as a rule file.
type Export struct {
	YAML     string    `json:"yaml"`     // values that may be secrets are written as sha256:HEX
	Exported int       `json:"exported"` // how many entries it holds
	LeftOut  []LeftOut `json:"left_out"` // those that it names in comments only

	Stale bool `json:"stale,omitempty"` // the store does not answer, so the entries are as last read
}

// LeftOut counts the entries that an export leaves out for one cause.
type LeftOut struct {
	Why   string `json:"why"`
	Count int    `json:"count"`
}
