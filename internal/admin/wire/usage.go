package wire

import "time"

// Traffic is the requests of all replicas.
type Traffic struct {
	Allowed     uint64  `json:"allowed"` // the sum of the points
	Refused     uint64  `json:"refused"`
	StepSeconds float64 `json:"step_seconds"`
	Points      []Point `json:"points"` // the last few minutes, oldest first

	WindowSeconds float64 `json:"window_seconds"` // how far back the counts go
	Partial       bool    `json:"partial"`        // some replicas could not be asked
}

// A Point counts the requests of one step.
type Point struct {
	Time    time.Time `json:"time"`
	Allowed uint64    `json:"allowed"`
	Refused uint64    `json:"refused"`
}

// A Usage is one client's recent traffic. Under load the counts are estimates.
type Usage struct {
	Subject
	Limit       string  `json:"limit"`
	Allowed     uint64  `json:"allowed"`
	Refused     uint64  `json:"refused"`     // for a shadow limit: would have been
	Utilization float64 `json:"utilization"` // the part of the bucket that was spent when last seen, from 0 to 1
}

// Coverage says what the counts of an answer are worth.
type Coverage struct {
	WindowSeconds float64 `json:"window_seconds"` // how far back the counts go
	Sampled       bool    `json:"sampled"`        // the counts are estimates
	Partial       bool    `json:"partial"`        // some replicas could not be asked
}

// A Ranking is clients or tenants, across replicas.
type Ranking struct {
	Coverage
	Rows      []Usage `json:"rows"`
	Total     int     `json:"total"`
	Truncated bool    `json:"truncated"` // only the highest are kept, so a client that is missing may still have traffic
}

// A Shape is the keys of descriptors that met no rule.
type Shape struct {
	Domain        string    `json:"domain"`
	UnknownDomain bool      `json:"unknown_domain"`
	Shape         string    `json:"shape"`
	Count         uint64    `json:"count"`
	Since         time.Time `json:"since,omitzero"` // when the count began
	Expected      bool      `json:"expected"`       // the rules know these keys, and leave some or all of their values unlimited
}

// A NonAddress is a key in whose values the rules looked for an address, and found none.
type NonAddress struct {
	Domain string    `json:"domain"`
	Key    string    `json:"key"`
	Count  uint64    `json:"count"`
	Since  time.Time `json:"since,omitzero"` // when the count began
	Hint   string    `json:"hint"`
}

// Unmatched is the shapes, commonest first, with the expected ones after all others.
type Unmatched struct {
	Shapes       []Shape      `json:"shapes"`
	NonAddresses []NonAddress `json:"non_addresses"`
	Total        int          `json:"total"`   // of the shapes
	Partial      bool         `json:"partial"` // some replicas could not be asked
}

// A ShadowLimit is what one shadow limit would have done.
type ShadowLimit struct {
	Domain      string  `json:"domain"`
	Limit       string  `json:"limit"`
	Checked     uint64  `json:"checked"`
	WouldRefuse uint64  `json:"would_refuse"`
	Clients     []Usage `json:"clients"` // those that it would have refused most
}

// Shadow is the shadow limits.
type Shadow struct {
	Coverage
	Limits []ShadowLimit `json:"limits"`
	Total  int           `json:"total"`

	Truncated bool `json:"truncated,omitempty"` // some clients that would have been refused are not listed
}

// A Refusal is one refused request.
type Refusal struct {
	Time time.Time `json:"time"`
	Subject
	Limit   string `json:"limit"`
	Reason  string `json:"reason"`
	Replica string `json:"replica"`
}

// Refusals are a sample, newest first.
type Refusals struct {
	Refusals []Refusal `json:"refusals"`
	Total    int       `json:"total"`
	Partial  bool      `json:"partial"` // some replicas could not be asked
}
