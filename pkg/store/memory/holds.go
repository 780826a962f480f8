package memory

import (
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// This file decides the kinds of charge that concern holds. holds.lua does the same in Redis, step for step.

// checkHold is the first pass over such a charge. It applies a report, and sees whether a Hold fits.
func (s *Store) checkHold(b *store.Bucket) {
	shard, id := s.locate(&b.Key)
	holds := shard.holds.of(id, b)
	// A look leaves lapsed holds to the next request or report, whose caller counts them.
	if b.Kind().EndsHolds() || b.Cost > 0 {
		holds.sweep()
	}
	switch b.Kind() {
	case store.Release, store.Settle:
		if report(holds, b) {
			shard.put(id, b)
		}
	case store.Vacate:
		holds.clear()
	}
	if b.Limit.Algorithm == bucket.Concurrent {
		b.State = bucket.State{Spent: float64(holds.inForce())}
	}
	if b.Kind().EndsHolds() {
		b.State = b.Limit.Summary(b.State, b.Cost)
	} else {
		b.Exceeded = !b.Limit.Fits(b.State, b.Now, b.Cost)
	}
}

// report ends the hold of b's ticket, and says whether that has changed b's state.
func report(holds holdsOf, b *store.Bucket) (changed bool) {
	var estimate store.Estimate
	found := holds.find()
	if found != nil {
		b.Found, estimate = found.stage, found.estimate
	}
	switch {
	case b.Limit.Algorithm == bucket.Concurrent:
		holds.remove(found)
	case b.Kind() == store.Release && b.Found == store.FoundOpen:
		holds.remove(found)
		holds.add(store.FoundReported, estimate)
	case b.Kind() == store.Settle && (found == nil || estimate.Cost > 0):
		b.State, b.Net = b.Replace(b.State, b.Now, estimate)
		holds.remove(found)
		holds.add(store.FoundReported, store.Estimate{}) // with nothing left to replace, a repeat does nothing
		return true
	}
	return false
}

// payHold is the second pass.
func (s *Store) payHold(b *store.Bucket, refused bool) {
	b.Paid = b.Charged(refused)
	if b.Kind().EndsHolds() {
		return
	}
	shard, id := s.locate(&b.Key)
	holds := shard.holds.of(id, b)
	switch {
	case b.Exceeded:
		shard.noteRefusal(id, b)
	case !b.Paid || holds.find() != nil: // a hold that was held up may come after its own report
	case b.Limit.Algorithm == bucket.Concurrent:
		b.State.Spent++
		holds.add(store.FoundOpen, store.Estimate{})
	default:
		b.State = b.Limit.Spend(b.State, b.Now, b.Cost)
		shard.put(id, b)
		holds.add(store.FoundOpen, store.Estimate{Cost: float64(b.Cost), At: b.State.At, Spent: b.State.Spent})
	}
	b.State = b.Limit.Summary(b.State, b.Cost)
}

// KeepsHolds implements store.HoldKeeper.
func (*Store) KeepsHolds() {}
