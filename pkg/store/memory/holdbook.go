package memory

import (
	"bytes"
	"cmp"
	"container/heap"
	"sync/atomic"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	// sweptHolds is the most lapsed holds that one charge removes from each queue, as in holds.lua.
	sweptHolds = 64
	// bucketsPerHold bounds a store's holds by its buckets, since a hold takes the memory of several.
	bucketsPerHold = 5
)

// A holdBook keeps the holds of a shard's buckets.
type holdBook struct {
	room      *atomic.Int64 // the whole store's, since all the holds of a busy bucket lie in one shard
	byTicket  map[holdID]*hold
	byBucket  map[uint64]*queues
	evictions uint64 // of holds that were still in force
}

type holdID struct {
	bucket uint64
	ticket store.Ticket
}

type hold struct {
	holdID
	stage    store.Found
	deadline bucket.Instant
	estimate store.Estimate // zero for a slot, and once it has been replaced
	place    int            // in its queue
}

// queues are one bucket's holds.
type queues struct {
	open, reported queue
	// expires is a while after the last deadline, so that the next request can still count what has lapsed.
	expires uint32 // as in a table
}

func (q *queues) expired(now bucket.Instant) bool {
	return bucket.Instant(q.expires)*microsPerSecond <= now
}

func (q *queues) at(stage store.Found) *queue {
	if stage == store.FoundOpen {
		return &q.open
	}
	return &q.reported
}

func (book *holdBook) remove(h *hold) {
	q := book.byBucket[h.bucket]
	heap.Remove(q.at(h.stage), h.place)
	delete(book.byTicket, h.holdID)
	book.room.Add(1)
	if len(q.open)+len(q.reported) == 0 {
		delete(book.byBucket, h.bucket)
	}
}

// forget removes all the holds of a bucket.
func (book *holdBook) forget(id uint64) {
	if q := book.byBucket[id]; q != nil {
		for _, holds := range [...]queue{q.open, q.reported} {
			for _, h := range holds {
				delete(book.byTicket, h.holdID)
			}
		}
		book.room.Add(int64(len(q.open) + len(q.reported)))
		delete(book.byBucket, id)
	}
}

func (book *holdBook) dropExpired(now bucket.Instant) {
	for id, q := range book.byBucket {
		if q.expired(now) {
			book.forget(id)
		}
	}
	if len(book.byBucket) == 0 {
		book.byTicket, book.byBucket = nil, nil // a map never shrinks
	}
}

// evict removes one hold. Of a few buckets it takes one that loses nothing by
// that, or else the one with the fewest open holds. So a flood of invented keys
// does not free the slots of a client who has taken many.
func (book *holdBook) evict(now bucket.Instant) {
	var least *queues
	compared := 0
	for _, q := range book.byBucket { // a map's order is random
		switch {
		case len(q.reported) > 0:
			book.remove(q.reported[0])
			return
		case q.open[0].deadline <= now:
			book.remove(q.open[0])
			return
		case least == nil || len(q.open) < len(least.open):
			least = q
		}
		compared++
		if compared == candidates {
			break
		}
	}
	book.evictions++
	book.remove(least.open[0])
}

// holdsOf is the book as one charge sees it. It counts in the charge's result the holds that it finds lapsed.
type holdsOf struct {
	book   *holdBook
	id     uint64
	charge *store.Bucket
}

func (book *holdBook) of(id uint64, b *store.Bucket) holdsOf { return holdsOf{book, id, b} }

// first returns the hold at a stage that lapses next, or nil.
func (o holdsOf) first(stage store.Found) *hold {
	if q := o.book.byBucket[o.id]; q != nil && len(*q.at(stage)) > 0 {
		return (*q.at(stage))[0]
	}
	return nil
}

func (o holdsOf) lapse(h *hold) {
	if h.stage == store.FoundOpen {
		o.charge.Lapsed++
	}
	o.book.remove(h)
}

func (o holdsOf) sweep() {
	if q := o.book.byBucket[o.id]; q != nil && q.expired(o.charge.Now) {
		o.clear()
	}
	for _, stage := range [...]store.Found{store.FoundOpen, store.FoundReported} {
		for range sweptHolds {
			h := o.first(stage)
			if h == nil || h.deadline > o.charge.Now {
				break
			}
			o.lapse(h)
		}
	}
}

// find returns the hold of the charge's ticket, or nil.
func (o holdsOf) find() *hold {
	h := o.book.byTicket[holdID{o.id, o.charge.Holder.Ticket}]
	if h != nil && h.deadline <= o.charge.Now {
		o.lapse(h)
		return nil
	}
	return h
}

// inForce counts the open holds that have not lapsed.
func (o holdsOf) inForce() int {
	q := o.book.byBucket[o.id]
	if q == nil {
		return 0
	}
	return len(q.open) - q.open.lapsed(0, o.charge.Now)
}

// remove takes a hold that was found, or nil.
func (o holdsOf) remove(h *hold) {
	if h != nil {
		o.book.remove(h)
	}
}

func (o holdsOf) clear() { o.book.forget(o.id) }

// add keeps a hold under the charge's ticket, if it has one.
func (o holdsOf) add(stage store.Found, estimate store.Estimate) {
	book, b := o.book, o.charge
	if b.Holder.Ticket == (store.Ticket{}) {
		return
	}
	if book.room.Add(-1) < 0 && len(book.byTicket) > 0 {
		book.evict(b.Now)
	}
	if book.byBucket == nil {
		book.byTicket, book.byBucket = map[holdID]*hold{}, map[uint64]*queues{}
	}
	q := book.byBucket[o.id]
	if q == nil {
		q = new(queues)
		book.byBucket[o.id] = q
	}
	h := &hold{holdID: holdID{o.id, b.Holder.Ticket}, stage: stage, deadline: b.Now.Add(b.Holder.MaxHold), estimate: estimate}
	book.byTicket[h.holdID] = h
	heap.Push(q.at(stage), h)
	q.expires = max(q.expires, expiry(h.deadline.Add(b.Holder.MaxHold)))
	if b.Limit.Algorithm != bucket.Concurrent && (len(q.open) > store.MaxOpenHolds || len(q.reported) > store.MaxReportedHolds) {
		o.lapse(o.first(stage))
	}
}

// A queue is a heap of holds, in the order in which Redis sorts them: by deadline, and then by ticket.
type queue []*hold

// lapsed counts the holds at a place in the heap, and below it, that have lapsed.
func (q *queue) lapsed(place int, now bucket.Instant) int {
	if place >= len(*q) || (*q)[place].deadline > now {
		return 0
	}
	return 1 + q.lapsed(2*place+1, now) + q.lapsed(2*place+2, now)
}

func (q *queue) Len() int { return len(*q) }

func (q *queue) Less(i, j int) bool {
	a, b := (*q)[i], (*q)[j]
	return cmp.Or(cmp.Compare(a.deadline, b.deadline), bytes.Compare(a.ticket[:], b.ticket[:])) < 0
}

func (q *queue) Swap(i, j int) {
	holds := *q
	holds[i], holds[j] = holds[j], holds[i]
	holds[i].place, holds[j].place = i, j
}

func (q *queue) Push(added any) {
	h := added.(*hold)
	h.place = len(*q)
	*q = append(*q, h)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	h := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return h
}
