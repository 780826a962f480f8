package engine

import (
	"math/bits"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Request is a limiter.Request whose domain has been looked up.
type Request struct {
	Domain      *rules.Domain // nil if the rules do not know it
	Descriptors []Descriptor
	Cost        uint64 // of each descriptor that has none of its own; 0 means 1
}

// A Descriptor says who asks, or for what.
type Descriptor struct {
	Entries  []rules.Entry
	Cost     uint64 // counts only with HasCost; 0 checks without spending
	HasCost  bool
	Refund   bool
	Override *Override
	Limit    *rules.Limit // if set, the descriptor meets this limit, and no rule or list is looked at

	// A report tells of a request that has ended. Planning makes one of a descriptor with the entry rules.TicketKey.
	Report bool
	Ticket Ticket
}

// An Override is a rate that comes with a request.
type Override struct {
	Count  uint32
	Period time.Duration
}

// costOn is what the descriptor asks of a limit that it meets.
func (d *Descriptor) costOn(l *rules.Limit, requestCost uint64, ruleCost int64) int64 {
	cost := d.signedCost(requestCost, ruleCost)
	switch {
	case d.Report && (!d.HasCost || l.Algorithm == bucket.Concurrent):
		return 0
	case l.Algorithm == bucket.Concurrent:
		return min(max(cost, 0), 1) // one slot, whatever the cost
	}
	return cost
}

// signedCost is the descriptor's cost times that of the rule it met, and negative for a refund.
func (d *Descriptor) signedCost(requestCost uint64, ruleCost int64) int64 {
	own := max(requestCost, 1)
	if d.HasCost {
		own = d.Cost
	}
	overflow, product := bits.Mul64(own, uint64(ruleCost))
	if overflow > 0 || product > bucket.MaxCount {
		product = bucket.MaxCost // more than any bucket holds
	}
	if d.Refund {
		return -int64(product)
	}
	return int64(product)
}
