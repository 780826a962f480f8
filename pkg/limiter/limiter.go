package limiter

import (
	"context"
	"sync/atomic"

	"github.com/weir-ratelimit/weir/internal/engine"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Limiter decides requests by its current rules. It is safe for concurrent use.
type Limiter struct {
	rules  atomic.Pointer[rules.Set]
	engine *engine.Engine
}

// New returns a limiter on a store, which it closes when it is closed itself.
// It limits nothing until it has rules. Most programs use [Open] instead.
// Its bans are its own, and go by the store's Now method if there is one.
func New(s store.Store) *Limiter {
	// Weir's server opens the engine itself, with options that are not for users.
	if opened, ok := s.(*engine.Engine); ok {
		return &Limiter{engine: opened}
	}
	return &Limiter{engine: engine.On(s)}
}

// SetRules swaps the rules. What was spent stays spent.
func (l *Limiter) SetRules(set *rules.Set) {
	l.rules.Store(set)
	l.engine.Bans().SetWanted(set != nil && set.HasPenalty())
}

// Rules returns the current rules, or nil.
func (l *Limiter) Rules() *rules.Set { return l.rules.Load() }

// Check decides a request. It always gives a verdict, even if the store fails.
func (l *Limiter) Check(ctx context.Context, req Request) Decision {
	var d Decision
	l.CheckInto(ctx, &req, &d)
	return d
}

// CheckInto is Check that reuses d's memory, so that it allocates nothing. It keeps nothing of req.
func (l *Limiter) CheckInto(ctx context.Context, req *Request, d *Decision) {
	batch := l.batchOf(*req)
	l.engine.Decide(ctx, batch)
	d.set(l.engine, &batch.Calls[0])
	release(batch)
}

// CheckBatch is CheckInto for several requests, with one round trip to the
// store for all. They are decided in order and by the same rules, but like
// requests that come at the same moment: a ban that one earns does not yet hold
// for the next, and what a refused one has paid may still be missing for the next.
// decisions must be at least as long as reqs.
func (l *Limiter) CheckBatch(ctx context.Context, reqs []Request, decisions []Decision) {
	decisions = decisions[:len(reqs)]
	batch := l.batchOf(reqs...)
	l.engine.Decide(ctx, batch)
	for i := range decisions {
		decisions[i].set(l.engine, &batch.Calls[i])
	}
	release(batch)
}

// Close gives back any leased tokens, and releases the stores.
func (l *Limiter) Close() error { return l.engine.Close() }
