package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/internal/engine/refunds"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// Inspect gives each call the verdict that it would get, and spends nothing. It
// asks Redis even for a leased bucket. It reports a ban, but never counts towards one.
func (e *Engine) Inspect(ctx context.Context, b *Batch) {
	b.plan()
	for i := range b.Calls {
		call := &b.Calls[i]
		e.peek(ctx, call.Plan.Charges)
		b.read(call)
		e.markBans(call)
		call.conclude()
	}
}

// ReadUsage sets the standings of each call's claims to what their clients have used, whatever
// the cost or any ban. Where a limit has been cut, a window shows all that was spent in it.
func (e *Engine) ReadUsage(ctx context.Context, b *Batch) {
	b.plan()
	for i := range b.Calls {
		call := &b.Calls[i]
		charges := call.Plan.Charges
		for j := range charges.Buckets {
			charge := &charges.Buckets[j]
			charge.Cost = 0
			if charge.Holder == nil && charge.Limit.Algorithm != bucket.TokenBucket {
				charge.SetKind(store.Book)
			}
		}
		e.peek(ctx, charges)
		if e.fast != nil {
			e.fast.LeaveOutLeases(charges)
		}
		call.Plan.ReadStandings()
		call.noteStore()
	}
}

// peek reads each bucket with a cost of 0, and then judges the real cost by what it has read.
func (e *Engine) peek(ctx context.Context, charges store.Request) {
	if len(charges.Buckets) == 0 {
		return
	}
	costs := make([]int64, len(charges.Buckets))
	for i := range charges.Buckets {
		b := &charges.Buckets[i]
		costs[i], b.Cost = b.Cost, 0
		if b.Kind().EndsHolds() {
			b.SetKind(store.TrialHold)
		}
	}
	e.exact.Take(ctx, []store.Request{charges})
	for i := range charges.Buckets {
		if b := &charges.Buckets[i]; b.Known() {
			b.Cost = costs[i]
			b.Exceeded = !cmp.Or(b.Share, b.Limit).Fits(b.State, b.Now, b.Cost)
		}
	}
}

// Reset fills the buckets of those of the calls' limits that pick accepts, and
// returns how many. After an error, some may have been filled.
func (e *Engine) Reset(ctx context.Context, b *Batch, pick func(*rules.Limit) bool) (int, error) {
	b.plan()
	var fills []store.Bucket
	seen := map[store.Key]bool{}
	for i := range b.Calls {
		plan := &b.Calls[i].Plan
		for j := range plan.Claims {
			c := &plan.Claims[j]
			if pick(c.Limit) && !seen[c.Charge.Key] {
				seen[c.Charge.Key] = true
				fills = appendFill(fills, *plan.BucketOf(c), c.Limit)
			}
		}
	}
	// In an outage the failover would fill this replica's own buckets, and forget what waits to be written back.
	probes := store.Request{Buckets: slices.Clone(fills)}
	for i := range probes.Buckets {
		probes.Buckets[i].Cost = 0
	}
	if e.guarded != nil {
		e.peek(ctx, probes)
	}
	if err := firstError(probes.Buckets); err != nil {
		return 0, fmt.Errorf("nothing was reset: %w", err)
	}
	e.layers.Take(ctx, allornothing.EachAlone(nil, fills))
	if err := firstError(fills); err != nil {
		return 0, fmt.Errorf("it may have taken effect in part, or on this replica alone: %w", err)
	}
	if len(fills) > 0 && e.refunds != nil {
		e.awaitAnnouncement(ctx)
	}
	return len(seen), nil
}

func firstError(buckets []store.Bucket) error {
	for i := range buckets {
		if err := buckets[i].Err; err != nil {
			return err
		}
	}
	return nil
}

// appendFill appends the charges that make b's bucket as if it had never been used.
func appendFill(fills []store.Bucket, b store.Bucket, limit *rules.Limit) []store.Bucket {
	if limit.Holds() {
		b.Cost, b.Holder = 0, &store.Holder{}
		b.SetKind(store.Vacate)
		fills = append(fills, b)
	}
	if limit.Algorithm != bucket.Concurrent {
		b.Cost, b.Holder = -bucket.MaxCost, nil
		b.SetKind(store.Refund)
		fills = append(fills, b)
	}
	return fills
}

// awaitAnnouncement waits until word of the resets made here is in Redis, so
// that no write-back which begins after Reset has returned can undo them.
func (e *Engine) awaitAnnouncement(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, e.patience)
	defer cancel()
	_ = e.refunds.CatchUp(ctx) // the resets have been made, and the log goes on trying
}

// hearOfRefund takes another replica's word of a reset or a refund to the layers that remember buckets.
func (e *Engine) hearOfRefund(n refunds.Notice) {
	e.guarded.Hear(n)
	if e.fast != nil {
		e.fast.ForgetRefusal(n.Key)
	}
}

// FailoverErr says why the failover's work in the background last failed:
// writing back, or the exchange of resets and refunds. It is nil once they work.
func (e *Engine) FailoverErr() error {
	if e.guarded == nil {
		return nil
	}
	return errors.Join(e.refunds.Err(), e.guarded.Err())
}

// KeepsHolds implements store.HoldKeeper.
func (*Engine) KeepsHolds() {}

// Take implements store.Store, with every layer and no rules or bans.
func (e *Engine) Take(ctx context.Context, batch []store.Request) {
	allornothing.Take(ctx, e.layers, batch)
}

// Charge applies what was spent in another region. Config.OnTake does not hear of it.
func (e *Engine) Charge(ctx context.Context, batch []store.Request) {
	allornothing.Take(ctx, e.exact, batch)
}

// ChargeLocally applies what another replica has spent to the buckets in this
// process's memory: the embedded store, or those that decide while Redis is away.
func (e *Engine) ChargeLocally(ctx context.Context, batch []store.Request) {
	if e.guarded == nil {
		e.Take(ctx, batch)
		return
	}
	e.guarded.ChargeLocally(ctx, batch)
}
