package failover

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// Nothing is held without Redis, since a request's report may reach another
// replica. But Redis may have holds from before the outage, so the reports
// that it has missed wait here. A report with a ticket is safe to send twice.

// unsentReports are a bounded queue of charges that end holds.
type unsentReports struct {
	room int
	size atomic.Int64

	mu      sync.Mutex
	byHold  map[holdID]*list.Element
	turns   list.List // of *unsentReport
	dropped uint64    // for lack of room
}

type holdID struct {
	key    store.Key
	ticket store.Ticket
}

type unsentReport struct {
	charge store.Bucket
	until  bucket.Instant // when its hold has lapsed by itself
}

func holdOf(b *store.Bucket) holdID { return holdID{b.Key, b.Holder.Ticket} }

// keep queues a report that Redis has not answered. It reports whether b
// repeats one whose cost has been counted. A full queue takes no more, since
// the first reports of an outage are those of the holds that Redis has.
func (r *unsentReports) keep(b *store.Bucket, now bucket.Instant) (isRepeat bool) {
	if b.Holder.Ticket == (store.Ticket{}) {
		return false
	}
	report := &unsentReport{charge: *b, until: now.Add(b.Holder.MaxHold)}
	report.charge.Result = store.Result{}
	if neverRan(b) {
		// The ledger takes the cost, and knows when it no longer counts. All that is left is to take the estimate back.
		report.charge.Cost = 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch turn := r.byHold[holdOf(b)]; {
	case turn != nil && turn.Value.(*unsentReport).charge.Kind() == store.Settle:
		return true
	case turn != nil:
		turn.Value = report
	case len(r.byHold) >= r.room:
		r.dropped++
	default:
		if r.byHold == nil {
			r.byHold = map[holdID]*list.Element{}
		}
		r.byHold[holdOf(b)] = r.turns.PushBack(report)
		r.size.Add(1)
	}
	return false
}

// next returns the reports whose turn it is, which go to the back. It forgets those that are of no more use.
func (r *unsentReports) next(most int, now bucket.Instant) (charges []store.Bucket) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for range min(most, r.turns.Len()) {
		turn := r.turns.Front()
		if report := turn.Value.(*unsentReport); report.until <= now {
			r.remove(turn)
		} else {
			r.turns.MoveToBack(turn)
			charges = append(charges, report.charge)
		}
	}
	return charges
}

// settle forgets the reports that Redis has answered, unless a Settle has since taken the place of a Release.
func (r *unsentReports) settle(charges []store.Bucket) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range charges {
		b := &charges[i]
		if turn := r.byHold[holdOf(b)]; b.Err == nil && turn != nil && turn.Value.(*unsentReport).charge.Kind() == b.Kind() {
			r.remove(turn)
		}
	}
}

func (r *unsentReports) remove(turn *list.Element) {
	delete(r.byHold, holdOf(&r.turns.Remove(turn).(*unsentReport).charge))
	r.size.Add(-1)
	if len(r.byHold) == 0 {
		r.byHold = nil // a map never shrinks
	}
}

func (r *unsentReports) count() (pending int, dropped uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.byHold), r.dropped
}

// fallBackWithoutHolds is fallBack, with the tickets taken off the charges that have no answer.
// So a hold only checks its estimate, and a report is charged its whole cost.
func (s *Store) fallBackWithoutHolds(ctx context.Context, req store.Request) {
	if !slices.ContainsFunc(req.Buckets, func(b store.Bucket) bool { return b.Holder != nil }) {
		s.fallBack(ctx, req)
		return
	}
	standIns := slices.Clone(req.Buckets)
	for i := range standIns {
		if b := &standIns[i]; b.Holder != nil && b.Err != nil {
			if b.Kind().EndsHolds() && s.keepReport(b) {
				b.Cost = 0
			}
			b.Holder = &store.Holder{}
		}
	}
	s.fallBack(ctx, store.Request{Buckets: standIns, AlreadyRefused: req.AlreadyRefused})
	for i, b := range standIns {
		if b.Err != nil && b.Paid && b.Kind() == store.Settle {
			b.Net = b.Cost
		}
		req.Buckets[i].Result = b.Result
	}
}

// sendSomeReports gives some reports their turn. It needs no probe, since one that is left without an answer can be sent again.
func (s *Store) sendSomeReports(ctx context.Context) round {
	charges := s.reports.next(roundCharges, s.mirror.redisNow())
	if len(charges) == 0 {
		return round{}
	}
	s.next.Take(ctx, allornothing.EachAlone(nil, charges))
	s.reports.settle(charges)
	s.noteFailure(charges)
	return round{tried: len(charges), written: s.learnWritten(charges)}
}

func (s *Store) keepReport(b *store.Bucket) (isRepeat bool) {
	isRepeat = s.reports.keep(b, s.mirror.redisNow())
	s.ledger.wakeUp()
	return isRepeat
}
