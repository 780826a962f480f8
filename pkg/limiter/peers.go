package limiter

import (
	"context"

	"github.com/weir-ratelimit/weir/pkg/store"
)

// take charges this process's own requests.
func (l *Limiter) take(ctx context.Context, batch []store.Request) {
	l.store.Take(ctx, batch)
	if l.onTake != nil {
		for _, req := range batch {
			l.onTake(req)
		}
	}
}

// Charge applies to the store what was spent through another. Config.OnTake does not hear of it.
func (l *Limiter) Charge(ctx context.Context, batch []store.Request) { l.exact().Take(ctx, batch) }

// ChargeLocally is Charge on the buckets in this process's memory: the embedded
// store, or those that decide while Redis is away.
func (l *Limiter) ChargeLocally(ctx context.Context, batch []store.Request) {
	if l.parts.local != nil {
		l.parts.local.Take(ctx, batch)
	} else {
		l.store.Take(ctx, batch)
	}
}
