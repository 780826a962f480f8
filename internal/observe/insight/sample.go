package insight

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	stripeCount = 8
	// samplesPerStripe is about how many allowed requests a stripe samples in a
	// second of steady load, and also how many refused ones. If fewer come, it
	// samples them all.
	samplesPerStripe = 128
	maxHitsPerSample = 32
	maxHitsPerBatch  = 4096
	maxEntriesBytes  = 1024
)

// A stripe counts and samples a part of the requests. Each request picks one at
// random, so that two cores seldom want the same counter or lock.
type stripe struct {
	allowed, refused meter
	mu               sync.Mutex
	pending          batch
	_                [64]byte // keeps neighbours off this cache line
}

// A meter counts requests, and picks those to sample. The more there are, the
// smaller the part that it picks.
type meter struct {
	thisSecond, lastSecond atomic.Int64
	taken                  int64 // how much of thisSecond take has already returned
}

// count counts a request. If it is to be sampled, count returns its weight, which
// is the number of requests that it stands for, and otherwise 0. A request of
// weight n is picked with a chance of 1 in n, so sums of weights are right on average.
func (m *meter) count(random uint32) (weight int64) {
	soFar := m.thisSecond.Add(1)
	weight = 1 + max(soFar, m.lastSecond.Load())/samplesPerStripe
	draw := (uint64(random) * uint64(weight)) >> 32 // from 0 to weight-1, without a division
	if draw != 0 {
		return 0
	}
	return weight
}

// take returns the number of requests since it was last called. With newSecond,
// it also starts the count of the next second.
func (m *meter) take(newSecond bool) int64 {
	before := m.taken
	if !newSecond {
		m.taken = m.thisSecond.Load()
		return m.taken - before
	}
	total := m.thisSecond.Swap(0)
	m.lastSecond.Store(total)
	m.taken = 0
	return total - before
}

// A batch is the samples that wait to be tallied. It holds copies of what it needs,
// because a request's memory is used again for the next one.
type batch struct {
	samples []sample
	hits    []hit
	text    []byte                    // the keys and values of entries, as packed.AppendWord writes them
	holds   map[limitKey]pendingHolds // of all calls, sampled or not
}

// A sample is one request and its verdict.
type sample struct {
	at         time.Time
	domain     *rules.Domain
	weight     int64
	reason     limiter.Reason
	refused    bool
	retryAfter time.Duration
	tenant     span
	hits       int // how many hits it has; the batch keeps them in the order of its samples
}

// A hit is a bucket that a sampled request met. If it has no limit, it is instead
// a descriptor that a blacklist refused.
type hit struct {
	limit     *rules.Limit
	key       store.Key
	entries   span
	remaining int64
	fullAfter time.Duration
	exceeded  bool
	binding   bool // it is the one that mattered most for the verdict
}

// A span is the place of some entries in a batch's text.
type span struct {
	from, to int
	cut      bool // they were too long to keep whole
}

// Observe implements envoy.Observer.
func (in *Insight) Observe(req *limiter.Request, d *limiter.Decision, _ time.Duration) {
	random := rand.Uint64() // the low bits pick the stripe, and the high ones decide on sampling
	s := &in.stripes[random%stripeCount]
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; o.Limit.Holds() {
			s.countHolds(d.Domain.Name, o)
		}
	}
	if d.Report {
		return
	}
	m := &s.allowed
	if !d.Allowed() {
		m = &s.refused
	}
	weight := m.count(uint32(random >> 32))
	if weight > 0 && d.Domain != nil {
		s.keep(req, d, in.cfg.TenantKey, sample{at: in.cfg.Now(), weight: weight})
	}
}

// keep fills in the rest of a sample, and adds it to the pending batch unless that is full.
func (s *stripe) keep(req *limiter.Request, d *limiter.Decision, tenantKey string, kept sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := &s.pending
	first := len(b.hits)
	if max(first, len(b.samples)) >= maxHitsPerBatch {
		return
	}
	kept.domain = d.Domain
	kept.reason = d.Reason
	kept.refused = !d.Allowed()
	kept.retryAfter, _ = d.RetryAfter()
	tenant := findEntry(req, d, tenantKey)
	if tenant == nil {
		tenant = findEntry(req, d, d.Domain.ShardBy)
	}
	kept.tenant = b.copyEntries(tenant)
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		binding := o == d.Binding
		if d.Statuses[o.Descriptor].Report || !binding && i >= maxHitsPerSample {
			continue
		}
		// A bucket that the request met twice is still one hit.
		own := b.hits[first:]
		if earlier := slices.IndexFunc(own, func(h hit) bool { return h.key == o.Key }); earlier >= 0 {
			own[earlier].binding = own[earlier].binding || binding
			continue
		}
		entries := b.copyEntries(req.Descriptors[o.Descriptor].Entries[:o.Depth])
		b.hits = append(b.hits, hit{
			limit:     o.Limit,
			key:       o.Key,
			entries:   entries,
			remaining: o.Remaining,
			fullAfter: o.FullAfter,
			exceeded:  o.Exceeded,
			binding:   binding,
		})
	}
	// If no limit refused the request, a blacklist did.
	if kept.refused && d.Binding == nil {
		if i := slices.IndexFunc(d.Statuses, func(s limiter.Status) bool { return s.Refused }); i >= 0 {
			entries := b.copyEntries(req.Descriptors[i].Entries)
			b.hits = append(b.hits, hit{entries: entries, exceeded: true, binding: true})
		}
	}
	kept.hits = len(b.hits) - first
	b.samples = append(b.samples, kept)
}

// findEntry returns a slice of the request's first entry with the key, or nil. It passes over reports.
func findEntry(req *limiter.Request, d *limiter.Decision, key string) []rules.Entry {
	for i := range req.Descriptors {
		entries := req.Descriptors[i].Entries
		for j := range entries {
			if entries[j].Key == key && key != "" && !d.Statuses[i].Report {
				return entries[j : j+1]
			}
		}
	}
	return nil
}

// copyEntries adds entries to the batch's text. At the first that would take them
// past maxEntriesBytes, it keeps only the start of its key and value, and stops.
// It leaves out the anchor, which names no client.
func (b *batch) copyEntries(entries []rules.Entry) span {
	s := span{from: len(b.text)}
	for _, e := range entries {
		if rules.IsReserved(e.Key) {
			continue
		}
		room := maxEntriesBytes - (len(b.text) - s.from)
		s.cut = len(e.Key)+len(e.Value) > room
		if s.cut {
			const keptBytes = 32
			e.Key = e.Key[:min(len(e.Key), keptBytes)]
			e.Value = e.Value[:min(len(e.Value), keptBytes)]
		}
		b.text = packed.AppendWord(b.text, e.Key)
		b.text = packed.AppendWord(b.text, e.Value)
		if s.cut {
			break
		}
	}
	s.to = len(b.text)
	return s
}

// swap returns the pending batch. In its place it puts used, a batch that has been
// tallied, so that requests can fill that memory again without allocating.
func (s *stripe) swap(used batch) batch {
	// Samples and hits point into the rules, and would keep old ones from being freed.
	clear(used.samples)
	clear(used.hits)
	clear(used.holds)
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.pending
	s.pending = batch{used.samples[:0], used.hits[:0], used.text[:0], used.holds}
	return taken
}

// recentRequests is the number of requests in the last whole second.
func (in *Insight) recentRequests() (n int64) {
	for i := range in.stripes {
		n += in.stripes[i].allowed.lastSecond.Load() + in.stripes[i].refused.lastSecond.Load()
	}
	return n
}
