package limiter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Demand asks one bucket for tokens, with no rule file.
type Demand struct {
	// Key names the bucket, with the limit's algorithm and period. It may hold
	// any bytes, and only its hash is stored. No rule's bucket has the same name.
	Key   string
	Limit bucket.Limit
	Cost  int64 // 0 means 1, and a negative cost is a refund
	Peek  bool  // spend nothing, and pass if one token is left

	Strict    bool         // never lease its tokens
	OnFailure store.Policy // the zero value means Config.OnFailure

	// Name, if set, is the limit's Name and Label in the Decision. It does not name the bucket.
	Name string
	// SettleWithin, if set, makes the cost an estimate, which [Hold.Settle] may replace for so long.
	SettleWithin time.Duration
}

// Per returns a token bucket that earns count tokens in each period, and holds as many.
func Per(count float64, period time.Duration) bucket.Limit {
	return bucket.Limit{Count: count, Period: period}
}

// Concurrent returns a limit of so many requests at once. Each keeps its slot until [Hold.Done], or for maxHold at most.
func Concurrent(slots int, maxHold time.Duration) bucket.Limit {
	return bucket.Limit{Algorithm: bucket.Concurrent, Count: float64(slots), Period: maxHold}
}

// Take charges all of the demands or none. The Decision has a status for each, in order.
//
// The error is only for a limit that makes no sense. If the store fails, the
// demands' policies decide, and Decision.Err says why.
func (l *Limiter) Take(ctx context.Context, demands ...Demand) (Decision, error) {
	req := engine.Request{Domain: &rules.Domain{Headers: rules.XRateLimitHeaders}} // no rule file can leave its name empty
	for i, demand := range demands {
		if err := demand.validate(); err != nil {
			return Decision{Reason: Unavailable}, fmt.Errorf("demand %d: %w", i, err)
		}
		req.Descriptors = append(req.Descriptors, demand.descriptor())
	}
	batch := acquire(1)
	batch.Calls[0].Request = req
	l.engine.Decide(ctx, batch)
	var d Decision
	d.set(l.engine, &batch.Calls[0])
	release(batch)
	return d, nil
}

func (d Demand) validate() error {
	switch {
	case d.SettleWithin == 0:
	case d.Limit.Algorithm == bucket.Concurrent:
		return errors.New("a concurrent limit takes no SettleWithin: its period is the longest hold")
	case d.SettleWithin < bucket.MinPeriod || d.SettleWithin > bucket.MaxPeriod:
		return fmt.Errorf("SettleWithin is %v, and must be from 1ms to 10 years", d.SettleWithin)
	}
	return d.Limit.Validate()
}

func (d Demand) descriptor() engine.Descriptor {
	cost := max(cmp.Or(d.Cost, 1), -bucket.MaxCost)
	if d.Peek {
		cost = 0
	}
	return engine.Descriptor{
		Entries: []rules.Entry{{Value: d.Key}},
		Limit: &rules.Limit{
			Limit: d.Limit, Name: d.Name, Label: d.Name, Strict: d.Strict, OnFailure: d.OnFailure,
			Settled: d.SettleWithin > 0, SettleWithin: d.SettleWithin,
		},
		Cost: uint64(max(cost, -cost)), HasCost: true, Refund: cost < 0,
	}
}
