package limiter

import (
	"context"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Inspect says how a request's buckets stand, and whether each has room for its
// cost. It spends nothing, and asks Redis even for a leased bucket.
// It reports a ban, but never counts towards one.
func (l *Limiter) Inspect(ctx context.Context, req Request) Decision {
	batch := l.batchOf(req)
	l.engine.Inspect(ctx, batch)
	var d Decision
	d.set(l.engine, &batch.Calls[0])
	release(batch)
	return d
}

// Reset fills the buckets of those of a request's limits that pick accepts,
// and returns how many. Another process may go on refusing for half a second.
// After an error, some may have been filled.
func (l *Limiter) Reset(ctx context.Context, req Request, pick func(*rules.Limit) bool) (int, error) {
	batch := l.batchOf(req)
	filled, err := l.engine.Reset(ctx, batch, pick)
	release(batch)
	return filled, err
}
