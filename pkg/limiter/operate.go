package limiter

import (
	"context"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// Inspect says how a request's buckets stand, and whether each has room for its
// cost. It spends nothing, and asks the shared store even for a leased bucket.
// It reports a ban, but never counts towards one.
func (l *Limiter) Inspect(ctx context.Context, req Request) Decision {
	var d Decision
	if !l.plan(&req, &d) {
		return d
	}
	asked := d.work.batch[0]
	costs := make([]int64, len(asked.Buckets))
	for i := range asked.Buckets {
		costs[i], asked.Buckets[i].Cost = asked.Buckets[i].Cost, 0
	}
	l.exact().Take(ctx, d.work.batch[:])
	for i := range asked.Buckets {
		if b := &asked.Buckets[i]; b.Known() {
			b.Cost, b.Exceeded = costs[i], !b.Limit.Fits(b.State, b.Now, costs[i])
		}
	}
	for i := range d.Outcomes {
		d.Outcomes[i].repeated = false // nothing was charged, so there are no turns to tell apart
	}
	if d.conclude(asked, false); l.markBans(&d) {
		d.concludeBanned()
	}
	d.work = workspace{}
	return d
}

// Reset fills the buckets of those of a request's limits that pick accepts,
// and returns how many. Another process may go on refusing for half a second.
// After an error, some may have been filled.
func (l *Limiter) Reset(ctx context.Context, req Request, pick func(*rules.Limit) bool) (int, error) {
	var d Decision
	l.plan(&req, &d)
	var refunds []store.Request
	seen := map[store.Key]bool{}
	for _, o := range d.Outcomes {
		if b := d.work.batch[0].Buckets[o.bucket]; pick(o.Limit) && !seen[b.Key] {
			seen[b.Key], b.Cost = true, -bucket.MaxCost
			refunds = append(refunds, store.Request{Buckets: []store.Bucket{b}})
		}
	}
	l.store.Take(ctx, refunds)
	for _, refund := range refunds {
		if err := refund.Buckets[0].Err; err != nil {
			return 0, err
		}
	}
	return len(refunds), nil
}

// exact is the store below the fast path.
func (l *Limiter) exact() store.Store {
	if l.parts.guarded != nil {
		return l.parts.guarded
	}
	return l.store
}
