package limiter

import (
	"time"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Request asks whether one piece of work may go ahead.
type Request struct {
	Domain      string
	Descriptors []Descriptor
	Cost        uint64 // of each descriptor that has none of its own; 0 means 1
}

// A Descriptor says who asks, or for what.
type Descriptor struct {
	Entries  []rules.Entry
	Cost     uint64 // counts only with HasCost; 0 checks without spending
	HasCost  bool
	Refund   bool      // gives the cost back
	Override *Override // replaces the rate of the deepest limits met
}

// An Override is a rate that comes with a request. One whose Period is
// outside bucket.MinPeriod and bucket.MaxPeriod is ignored.
type Override struct {
	Count  uint32
	Period time.Duration
}
