package limiter

import (
	"cmp"
	"context"
	"fmt"
	"time"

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
}

// Per returns a token bucket that earns count tokens in each period, and holds as many.
func Per(count float64, period time.Duration) bucket.Limit {
	return bucket.Limit{Count: count, Period: period}
}

// Take charges all of the demands or none. The Decision has a status for each, in order.
//
// The error is only for a limit that makes no sense. If the store fails, the
// demands' policies decide, and Decision.Err says why.
func (l *Limiter) Take(ctx context.Context, demands ...Demand) (Decision, error) {
	var d Decision
	d.reset(len(demands))
	d.Domain = &rules.Domain{Headers: rules.XRateLimitHeaders} // no rule file can leave its name empty
	limits := make([]rules.Limit, len(demands))
	for i, demand := range demands {
		if err := demand.Limit.Validate(); err != nil {
			return Decision{Reason: Unavailable}, fmt.Errorf("demand %d: %w", i, err)
		}
		limits[i] = rules.Limit{Limit: demand.Limit, Strict: demand.Strict, OnFailure: demand.OnFailure}
		cost := min(max(cmp.Or(demand.Cost, 1), -bucket.MaxCost), bucket.MaxCost)
		if demand.Peek {
			cost = 0
		}
		d.work.match.Entries = append(d.work.match.Entries[:0], rules.Entry{Value: demand.Key})
		charge := d.addCharge(rules.Met{Limit: &limits[i], Depth: 1}, cost)
		d.Outcomes = append(d.Outcomes, Outcome{Limit: &limits[i], Descriptor: i, Depth: 1, Key: charge.Key, Cost: cost, refund: cost < 0})
	}
	if len(demands) > 0 {
		d.gather()
		l.take(ctx, d.work.batch[:])
		d.conclude(d.work.batch[0], false)
	}
	d.work = workspace{}
	return d, nil
}
