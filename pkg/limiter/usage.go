package limiter

import (
	"context"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A Usage is how much of one limit a client has used.
type Usage struct {
	Name      string // the limit's Label
	Limit     int64  // its capacity, with overrides and grants
	Used      int64  // which may be more than Limit
	Remaining int64
	ResetAt   time.Time     // when a fixed window ends, or another bucket is full; zero for a concurrent limit
	Window    time.Duration // zero for a concurrent limit
}

// Usage returns a Usage for each enforced limit that a request meets, and charges nothing.
// Tokens that other processes have leased count as used. The error says why the store could not answer.
func (l *Limiter) Usage(ctx context.Context, req Request) ([]Usage, error) {
	batch := l.batchOf(req)
	l.engine.ReadUsage(ctx, batch)
	var d Decision
	d.set(l.engine, &batch.Calls[0])
	release(batch)
	if d.Degraded() {
		return nil, d.Err
	}
	var usages []Usage
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		isSame := func(other Outcome) bool { return other.Key == o.Key && other.Limit.Label == o.Limit.Label }
		if !o.Limit.Shadow && !slices.ContainsFunc(d.Outcomes[:i], isSame) {
			usages = append(usages, d.usageOf(o))
		}
	}
	return usages, nil
}

func (d *Decision) usageOf(o *Outcome) Usage {
	u := Usage{Name: o.Limit.Label, Limit: o.Limit.Capacity(), Used: o.Used, Remaining: o.Remaining}
	if o.countsSlots() {
		return u
	}
	wait := o.FullAfter
	if left, ok := d.WindowLeft(o); ok && o.Limit.Align != bucket.FirstRequest {
		wait = left // a quota renews on its day, even if none of it is used
	}
	u.ResetAt, u.Window = d.after(wait), windowOf(o.Limit)
	return u
}
