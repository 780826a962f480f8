package fastpath

import (
	"context"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A pass is one call of Take. Its memory is reused by later ones.
type pass struct {
	*Store
	now   time.Duration
	steps []step // one for each bucket of the request in hand

	// What goes to Redis.
	dues      []store.Bucket
	requests  []store.Request
	copies    []store.Bucket // the buckets of the requests that are sent only in part, or changed
	questions []question     // one for each of copies
	batch     []store.Request
}

// A step is what the table has said of one bucket.
type step struct {
	source  source
	tracked bool // Redis's answer may matter to an entry
}

// A question ties a copy that goes to Redis to the caller's bucket.
type question struct {
	original *store.Bucket
	tracked  bool
	version  uint32 // of the entry's answer, when the question was put
}

// Take decides what it can of a batch, and sends all the rest on in one call.
func (s *Store) Take(ctx context.Context, batch []store.Request) {
	p := s.passes.Get().(*pass)
	p.start(batch)
	for _, req := range batch {
		p.decideOrForward(req)
	}
	if len(p.requests) > 0 {
		p.send(ctx)
	}
	s.passes.Put(p)
}

func (p *pass) start(batch []store.Request) {
	p.now = p.uptime()
	buckets := 0
	for _, req := range batch {
		buckets += len(req.Buckets)
	}
	// Requests point into copies, so it must not move while it is filled.
	p.copies = slices.Grow(p.copies[:0], buckets)
}

func (p *pass) decideOrForward(req store.Request) {
	p.steps = p.steps[:0]
	refused, tracked := req.AlreadyRefused, false
	for i := range req.Buckets {
		b := &req.Buckets[i]
		step := p.tryLocally(b)
		p.steps = append(p.steps, step)
		tracked = tracked || step.tracked
		refused = refused || step.source == fromRefusal && b.Refuses()
	}
	needsRedis := false
	for i := range p.steps {
		step := &p.steps[i]
		if step.source == fromSnapshot && !refused {
			step.source = fromRedis
		}
		needsRedis = needsRedis || step.source == fromRedis
	}
	p.count(req, needsRedis)
	switch {
	case needsRedis && tracked:
		p.forward(req, refused)
	case needsRedis:
		p.requests = append(p.requests, req) // there is nothing to add to it, and nothing to learn from it
	}
}

func (p *pass) count(req store.Request, needsRedis bool) {
	switch {
	case len(req.Buckets) == 1 && req.Buckets[0].PaidAt != 0:
		// It undoes a request that has been counted.
	case needsRedis:
		p.forwarded.Add(1)
	default:
		p.local.Add(1)
	}
}

func (p *pass) tryLocally(b *store.Bucket) step {
	if b.Holder != nil {
		// Only Redis can keep a hold. Nor is a refusal remembered, since any replica's next report may end it.
		return step{source: fromRedis}
	}
	set := p.table.lock(&b.Key)
	defer set.Unlock()
	e := set.find(&b.Key)
	if e == nil && !undoesKnownCharge(b) {
		e = set.admit(&b.Key, p.now)
	}
	if e == nil {
		// If the key gets an entry while tokens are being given back, that entry must hear of them.
		return step{source: fromRedis, tracked: b.Cost < 0}
	}
	source := e.decide(b, p.now)
	if e.arrears.sum > 0 {
		p.outbox.list(set, e)
	}
	return step{source: source, tracked: true}
}

// forward adds a request of those of req's buckets that need Redis.
func (p *pass) forward(req store.Request, refused bool) {
	first := len(p.copies)
	for i, step := range p.steps {
		if step.source != fromRedis {
			continue
		}
		p.copies = append(p.copies, req.Buckets[i])
		q := question{original: &req.Buckets[i], tracked: step.tracked}
		if step.tracked {
			q.version = p.prepare(&p.copies[len(p.copies)-1], refused)
		}
		p.questions = append(p.questions, q)
	}
	p.requests = append(p.requests, store.Request{Buckets: p.copies[first:], AlreadyRefused: refused})
}

// prepare collects the dues that Redis must have before it decides b, and has
// b ask for a lease if it is worth one. It returns the version of the answer.
func (p *pass) prepare(b *store.Bucket, refused bool) (version uint32) {
	set := p.table.lock(&b.Key)
	defer set.Unlock()
	e := set.find(&b.Key)
	if e == nil {
		return 0
	}
	if undoesKnownCharge(b) {
		return e.answer.version
	}
	sameRule := e.rule.matches(b)
	// A lease that covers b has arrived since b was tried. It is left for other requests.
	if !sameRule || !e.lease.covers(b.Cost, p.now) {
		p.dues = p.returnLease(p.dues, e, p.now)
	}
	p.dues = collectArrears(p.dues, e)
	if !sameRule || b.Cost < 0 {
		e.rule = ruleOf(b) // the dues above had to be made under the old rule
		e.answer.void()
	}
	if !refused && e.lease.state == noLease && e.answer.state != refusing {
		b.Lease = e.demand.leaseSize(b, p.now)
		if b.Lease > 0 {
			e.lease.state = asked
		}
	}
	return e.answer.version
}

// send asks Redis, dues first, and hands out the answers.
func (p *pass) send(ctx context.Context) {
	p.batch = append(allornothing.EachAlone(p.batch, p.dues), p.requests...)
	p.next.Take(ctx, p.batch)

	answeredAt := p.uptime()
	for i, q := range p.questions {
		answer := &p.copies[i]
		if q.tracked {
			p.learn(answer, q.version, answeredAt)
		}
		q.original.Result = answer.Result
	}
	p.landed(p.dues)
	p.dues, p.requests, p.questions, p.batch = emptied(p.dues), emptied(p.requests), emptied(p.questions), emptied(p.batch)
}

// emptied keeps a slice's memory, but nothing that it pointed to.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}

// learn notes Redis's answer in b's entry, and moves any lease from b into the entry.
func (p *pass) learn(b *store.Bucket, version uint32, answeredAt time.Duration) {
	granted := *b
	if b.Leased > 0 {
		p.leased.Add(uint64(b.Leased))
		b.State = b.Limit.Refund(b.State, b.Leased) // the client has not spent them yet
		b.Leased = 0
	}
	set := p.table.lock(&b.Key)
	defer set.Unlock()
	e := set.find(&b.Key)
	if e == nil {
		return // and b has no lease, because an entry that has asked for one is never dropped
	}
	if b.Lease > 0 {
		e.lease.state = noLease
	}
	valid := e.answer.version == version && e.rule.matches(b)
	if valid {
		e.observe(b, answeredAt)
	}
	if b.Cost < 0 && !undoesKnownCharge(b) {
		e.answer.void() // a refusal that Redis gave before the refund may have arrived meanwhile
	}
	switch {
	case granted.Leased > 0 && valid:
		e.lease = leaseOf(&granted, p.now)
		e.answer.bucket = b.State
		p.outbox.list(set, e)
	case granted.Leased > 0:
		p.returnUnheld(granted.Undo(granted.Leased))
	}
}
