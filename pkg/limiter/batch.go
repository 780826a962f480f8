package limiter

import (
	"slices"
	"sync"

	"github.com/weir-ratelimit/weir/internal/compat/counting"
	"github.com/weir-ratelimit/weir/internal/engine"
)

// This file carries requests into the engine's types, and verdicts out of them.
// The two sets of types are apart so that the engine's can change, while these are released.

var batches = sync.Pool{New: func() any { return engine.NewBatch(counting.Translator{}) }}

// maxPooledItems keeps an outsize batch from pinning its memory in the pool.
const maxPooledItems = 4096

// acquire returns a batch of n calls, whose memory is that of earlier ones.
func acquire(n int) *engine.Batch {
	batch := batches.Get().(*engine.Batch)
	batch.Calls = slices.Grow(batch.Calls[:0], n)[:n]
	return batch
}

// release is never deferred: after a panic, a store may still hold the batch's memory.
func release(batch *engine.Batch) {
	items := 0
	for i := range batch.Calls {
		call := &batch.Calls[i]
		items += max(len(call.Request.Descriptors), len(call.Plan.Claims), 1)
		clear(call.Request.Descriptors)
	}
	if items <= maxPooledItems {
		batches.Put(batch)
	}
}

// batchOf looks the requests' domains up in the current rules.
func (l *Limiter) batchOf(reqs ...Request) *engine.Batch {
	set, batch := l.rules.Load(), acquire(len(reqs))
	for i := range reqs {
		req, into := &reqs[i], &batch.Calls[i].Request
		*into = engine.Request{Descriptors: into.Descriptors[:0], Cost: req.Cost}
		if set != nil {
			into.Domain = set.Domain(req.Domain)
		}
		for _, d := range req.Descriptors {
			into.Descriptors = append(into.Descriptors, engine.Descriptor{
				Entries: d.Entries, Cost: d.Cost, HasCost: d.HasCost, Refund: d.Refund, Override: (*engine.Override)(d.Override),
			})
		}
	}
	return batch
}

// set makes d the verdict of a decided call. d then shares no memory with the call.
func (d *Decision) set(e *engine.Engine, call *engine.Call) {
	verdict, claims := &call.Verdict, call.Plan.Claims
	*d = Decision{
		Reason: Reason(verdict.Reason), Domain: call.Request.Domain, Err: verdict.Err, now: verdict.Now,
		Hold: holdOf(e, call), Report: verdict.Report,
		Statuses: slices.Grow(d.Statuses[:0], len(verdict.Statuses)),
		Outcomes: slices.Grow(d.Outcomes[:0], len(claims))[:len(claims)],
	}
	for _, s := range verdict.Statuses {
		d.Statuses = append(d.Statuses, Status{Refused: s.Refused, Unlimited: s.Unlimited, Unmatched: s.Unmatched, BadOverride: s.BadOverride, Report: s.Report, HasTicket: s.HasTicket})
	}
	for i := range claims {
		c, o := &claims[i], &d.Outcomes[i]
		*o = Outcome{
			Limit: c.Limit, Descriptor: c.Descriptor, Depth: c.Depth, Key: c.Charge.Key, Cost: c.Cost,
			Spent: c.Spent, Used: c.Used, Warns: c.Warns, Remaining: c.Remaining, RetryAfter: c.RetryAfter, FullAfter: c.FullAfter,
			Exceeded: c.Exceeded, Banned: c.Banned, Degraded: c.Degraded, advisory: c.Advisory, nextAfter: c.NextAfter,
			Event: HoldEvent(c.Event), Lapsed: c.Lapsed,
		}
		if c.Report && c.Charge.Holder != nil {
			o.Cost = c.Net
		}
		if c == verdict.Statuses[c.Descriptor].Binding {
			d.Statuses[c.Descriptor].Binding = o
		}
		if c == verdict.Binding {
			d.Binding = o
		}
	}
}
