package metrics

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	maxShapes    = 100
	maxShapeKeys = 8
	maxWordBytes = 40
	// sampleLife is the age at which a full sample is emptied to take a new shape.
	// Otherwise clients could fill it with junk, and hide a later mistake for good.
	sampleLife = time.Hour
)

// A Shape is a kind of descriptor that met no rule, or a key whose value should have been an address.
// It holds no values. Its domain and keys come from clients, so they are cut short and escaped.
type Shape struct {
	Domain        string    `json:"domain"`
	UnknownDomain bool      `json:"unknown_domain"`
	NotAddress    bool      `json:"not_address,omitempty"`
	Keys          []string  `json:"keys"`
	Count         uint64    `json:"count"`
	Since         time.Time `json:"since,omitzero"` // when it entered the sample
}

// Unmatched counts what meets no rule, and keeps a bounded sample of its
// shapes. A shape that it has seen costs no lock and no allocation.
type Unmatched struct {
	descriptors    *prometheus.CounterVec
	byDomain       sync.Map // the name of a domain of the rules -> its prometheus.Counter
	unknownDomains prometheus.Counter
	notAddresses   *prometheus.CounterVec
	onNew          func(Shape)
	now            func() time.Time
	sample         atomic.Pointer[sample]
	changing       sync.Mutex
}

// A sample is the shapes seen since some time. Requests read its map without a
// lock, so a new shape goes into a copy.
type sample struct {
	since  time.Time
	shapes map[string]*countedShape
}

type countedShape struct {
	shape Shape
	count atomic.Uint64
}

// NewUnmatched registers the counters. onNew is called with each shape that enters the sample.
func NewUnmatched(registry prometheus.Registerer, onNew func(Shape)) *Unmatched {
	factory := promauto.With(registry)
	u := &Unmatched{
		descriptors: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "rate_limit_unmatched_descriptors_total",
			Help: "Descriptors of a known domain that met no list and no rule.",
		}, []string{"domain"}),
		unknownDomains: factory.NewCounter(prometheus.CounterOpts{
			Name: "rate_limit_unknown_domain_requests_total",
			Help: "Requests for a domain that the rules do not have.",
		}),
		notAddresses: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "rate_limit_non_address_values_total",
			Help: "Values in which the rules looked for an address, and found none.",
		}, []string{"domain", "key"}),
		onNew: onNew,
		now:   time.Now,
	}
	u.Reset()
	return u
}

// Reset empties the sample. Call it when the rules change, since the new ones may
// match its shapes. The Prometheus counters are not reset.
func (u *Unmatched) Reset() {
	u.changing.Lock()
	defer u.changing.Unlock()
	u.sample.Store(&sample{since: u.now()})
}

// Shapes returns the sample, most frequent first.
func (u *Unmatched) Shapes() []Shape {
	shapes := []Shape{}
	for _, c := range u.sample.Load().shapes {
		shape := c.shape
		shape.Keys = slices.Clone(shape.Keys)
		shape.Count = c.count.Load()
		shapes = append(shapes, shape)
	}
	slices.SortFunc(shapes, func(a, b Shape) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Domain, b.Domain), slices.Compare(a.Keys, b.Keys))
	})
	return shapes
}

// Observe counts what one request left unmatched. Reports have a counter of their own.
func (u *Unmatched) Observe(req *limiter.Request, d *limiter.Decision, _ time.Duration) {
	if d.Domain == nil && !d.Report {
		u.unknownDomains.Inc()
	}
	for i := range d.Statuses {
		if d.Statuses[i].Report {
			continue
		}
		entries := req.Descriptors[i].Entries
		if d.Domain != nil {
			u.checkAddresses(d.Domain, entries)
		}
		if !d.Statuses[i].Unmatched {
			continue
		}
		if d.Domain != nil {
			u.counterOf(d.Domain.Name).Inc()
		}
		u.note(Shape{Domain: req.Domain, UnknownDomain: d.Domain == nil}, entries)
	}
}

// checkAddresses labels its counter only with keys that the rules name, so clients cannot add series.
func (u *Unmatched) checkAddresses(d *rules.Domain, entries []rules.Entry) {
	for i, e := range entries {
		if d.LacksAddress(e) {
			u.notAddresses.WithLabelValues(strings.ToValidUTF8(d.Name, "\uFFFD"), strings.Clone(strings.ToValidUTF8(e.Key, "\uFFFD"))).Inc()
			u.note(Shape{Domain: d.Name, NotAddress: true}, entries[i:i+1])
		}
	}
}

func (u *Unmatched) counterOf(domain string) prometheus.Counter {
	if counter, ok := u.byDomain.Load(domain); ok {
		return counter.(prometheus.Counter)
	}
	counter := u.descriptors.WithLabelValues(strings.ToValidUTF8(domain, "\uFFFD"))
	u.byDomain.Store(domain, counter)
	return counter
}

// note counts a shape, whose keys are those of the entries.
func (u *Unmatched) note(shape Shape, entries []rules.Entry) {
	// The shape's id is built on the stack. It takes one key more than a Shape
	// shows, and one byte more of each word, so that a shape that was cut short
	// differs from one that just fits.
	var space [(maxShapeKeys + 3) * (maxWordBytes + 2)]byte
	id := appendWord(strconv.AppendBool(space[:0], shape.NotAddress), shape.Domain)
	for _, e := range entries[:min(len(entries), maxShapeKeys+1)] {
		id = appendWord(id, e.Key)
	}
	s := u.sample.Load()
	if c := s.shapes[string(id)]; c != nil {
		c.count.Add(1)
		return
	}
	if len(s.shapes) >= maxShapes && u.now().Sub(s.since) < sampleLife {
		return // there is no room, so the lock is not worth taking
	}
	shape = withKeys(shape, entries)
	shape.Since = u.now()
	isNew := u.add(string(id), shape)
	if isNew {
		u.onNew(shape)
	}
}

func appendWord(id []byte, word string) []byte {
	word = word[:min(len(word), maxWordBytes+1)]
	return append(append(id, byte(len(word))), word...)
}

// add counts the shape if there is room for it, and reports whether it is new.
func (u *Unmatched) add(id string, shape Shape) bool {
	u.changing.Lock()
	defer u.changing.Unlock()
	s := u.sample.Load()
	if c := s.shapes[id]; c != nil {
		c.count.Add(1)
		return false
	}
	if len(s.shapes) >= maxShapes {
		if u.now().Sub(s.since) < sampleLife {
			return false
		}
		s = &sample{since: u.now()}
	}
	grown := &sample{s.since, map[string]*countedShape{id: {shape: shape}}}
	grown.shapes[id].count.Store(1)
	maps.Copy(grown.shapes, s.shapes)
	u.sample.Store(grown)
	return true
}

func withKeys(shape Shape, entries []rules.Entry) Shape {
	shape.Domain, shape.Keys, shape.Count = shown(shape.Domain), []string{}, 1
	for _, e := range entries[:min(len(entries), maxShapeKeys)] {
		shape.Keys = append(shape.Keys, shown(e.Key))
	}
	if len(entries) > maxShapeKeys {
		shape.Keys = append(shape.Keys, "...")
	}
	return shape
}

// shown cuts a word short and escapes it. It returns a copy, because the word
// itself would keep the whole request in memory.
func shown(word string) string {
	if len(word) > maxWordBytes {
		word = word[:maxWordBytes] + "..."
	}
	return strings.Clone(descriptor.Quote(word))
}
