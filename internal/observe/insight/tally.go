package insight

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	windowSeconds = int64(Window / time.Second)
	maxRefusals   = 100
	// refusalsPerSecond is the most refusals that are kept from one second, so that
	// a flood does not push all the others out of the list at once.
	refusalsPerSecond = 10
	// heatInterval is the time over which the hottest key's rate is averaged.
	heatInterval = 5 * time.Second
	// slotsSeenFor is how long the slots that a call found in use are taken to be so. Nothing
	// better is known, as the reports that free them may reach other replicas.
	slotsSeenFor = 2 * time.Minute
)

// tallies are one replica's recent traffic, with clients' values in full.
type tallies struct {
	total    Counts
	seconds  []Second  // those with traffic, oldest first
	minutes  []*minute // oldest first
	closest  sketch    // scored by utilization
	refusals []refusal // oldest first
	layouts  layouts

	closestPrunedAt time.Time // unlike the other sketches, closest does not leave with a minute

	heat      sketch // the requests for each bucket since heatSince
	heatSince time.Time
	hottest   float64 // the busiest bucket's requests a second, in the last heatInterval
}

// A minute holds the tallies of one minute, so that they can leave the Window together.
type minute struct {
	start                                         time.Time
	sampled                                       bool // some sample stood for several requests, so the counts are estimates
	consumers, spenders, refused, tenants, shadow sketch
	rules                                         ruleTallies
	holds                                         holdTallies
}

func newMinute(start time.Time) *minute {
	return &minute{start: start, rules: ruleTallies{}, holds: holdTallies{}}
}

func (m *minute) pruned() bool {
	return m.consumers.pruned || m.spenders.pruned || m.refused.pruned || m.tenants.pruned || m.shadow.pruned
}

// who says which client a row or a refusal is about.
type who struct {
	domain  string
	entries string                      // keys and values, as packed.AppendWord wrote them
	keys    map[string]rules.KeyOptions // how the domain normalizes values
	cut     bool                        // the entries were too long to keep whole
}

type refusal struct {
	who
	Refusal
	key store.Key
}

// age forgets what has left the Window, and starts a new minute if the last is over.
func (t *tallies) age(now time.Time) {
	t.seconds = slices.DeleteFunc(t.seconds, func(s Second) bool { return s.Unix < now.Unix()-windowSeconds })
	t.minutes = slices.DeleteFunc(t.minutes, func(m *minute) bool { return now.Sub(m.start) >= Window })
	if n := len(t.minutes); n == 0 || now.Sub(t.minutes[n-1].start) >= time.Minute {
		t.minutes = append(t.minutes, newMinute(now))
	}
	// Buckets refill, so the scores of the closest, and their floor, are out of date.
	for key, r := range t.closest.rows {
		r.score = r.utilization(now)
		if r.score == 0 || now.Sub(r.at) >= Window {
			delete(t.closest.rows, key)
		}
	}
	t.closest.floor = 0
}

// updateHottest works out the busiest bucket's rate once a heatInterval is over,
// and starts the next interval.
func (t *tallies) updateHottest(now time.Time) {
	elapsed := now.Sub(t.heatSince)
	if elapsed < heatInterval {
		return
	}
	t.hottest = 0
	for _, r := range t.heat.rows {
		t.hottest = max(t.hottest, float64(r.Requests)/elapsed.Seconds())
	}
	t.heat = sketch{}
	t.heatSince = now
}

// count adds the exact numbers of requests, which the meters give.
func (t *tallies) count(s Second) {
	t.total.add(Counts{Requests: s.Allowed + s.Refused, Refused: s.Refused})
	if n := len(t.seconds); n > 0 && t.seconds[n-1].Unix == s.Unix {
		t.seconds[n-1].Allowed += s.Allowed
		t.seconds[n-1].Refused += s.Refused
	} else if s.Allowed+s.Refused > 0 {
		t.seconds = append(t.seconds, s)
	}
}

// add tallies a batch of samples in the current minute.
func (t *tallies) add(b *batch, now time.Time) {
	m := t.minutes[len(t.minutes)-1]
	for _, pending := range b.holds {
		m.holds.add(t.layouts.identify(pending.rule.Domain, pending.limit), pending.holdTally)
	}
	hits := b.hits
	for i := range b.samples {
		s := &b.samples[i]
		m.sampled = m.sampled || s.weight > 1
		if s.tenant.to > s.tenant.from {
			key := b.keyOf(s, s.tenant, true)
			tenant := m.tenants.add(key, s.weight)
			tenant.note(b, s, s.tenant, s.counts(s.refused), fill{at: s.at})
		}
		for _, h := range hits[:s.hits] {
			t.addHit(m, b, s, h, now)
		}
		m.addSpenders(b, s, hits[:s.hits])
		hits = hits[s.hits:]
	}
}

// addHit adds one hit of a sample to each tally that it belongs in.
func (t *tallies) addHit(m *minute, b *batch, s *sample, h hit, now time.Time) {
	if h.limit == nil {
		h.key = b.keyOf(s, h.entries, true)
	}
	state := h.fill(s)
	note := func(r *row, counts Counts) { r.note(b, s, h.entries, counts, state) }

	// For a limit, a request counts as refused if it exceeded that limit.
	ofLimit := s.counts(h.exceeded)
	if h.limit != nil {
		id := t.layouts.identify(s.domain.Name, h.limit)
		m.rules.add(id, ruleTally{Counts: ofLimit, rule: ruleOf(s.domain.Name, h.limit), fullest: state}, now)
	}
	t.heat.add(h.key, s.weight).add(ofLimit)
	if h.limit != nil && h.limit.Shadow {
		note(m.shadow.add(h.key, ofLimit.Refused), ofLimit)
		return
	}

	// For a client, it counts as refused whichever limit refused it.
	ofClient := s.counts(s.refused)
	note(m.consumers.add(h.key, s.weight), ofClient)
	if h.exceeded && s.refused {
		note(m.refused.add(h.key, ofClient.Refused), ofClient)
	}
	if state.utilization(now) > t.closest.floor || t.closest.rows[h.key] != nil {
		r := t.closest.row(h.key)
		if t.closest.pruned {
			t.closest.pruned = false
			t.closestPrunedAt = now
		}
		note(r, ofClient)
		r.score = r.utilization(now)
	}
	if s.refused && h.binding {
		t.keepRefusal(b, s, h)
	}
}

// keepRefusal adds to the list of recent refusals. From any one second it keeps at
// most one for each bucket, and refusalsPerSecond in all.
func (t *tallies) keepRefusal(b *batch, s *sample, h hit) {
	recent := t.refusals[max(len(t.refusals)-refusalsPerSecond, 0):]
	sameSecond := 0
	for i := range recent {
		if recent[i].Time.Unix() >= s.at.Unix() {
			sameSecond++
			if recent[i].key == h.key || sameSecond == refusalsPerSecond {
				return
			}
		}
	}
	r := refusal{b.who(s, h.entries), Refusal{Time: s.at, Reason: s.reason.String()}, h.key}
	r.RetryAfter = int64((s.retryAfter + time.Second - 1) / time.Second)
	if h.limit != nil {
		r.Limit = h.limit.Label
	}
	excess := max(len(t.refusals)+1-maxRefusals, 0)
	t.refusals = append(t.refusals[excess:], r)
}

// note adds a sample to the row. If the row is new, or its client has another plan now, it also records whose it is.
func (r *row) note(b *batch, s *sample, entries span, counts Counts, state fill) {
	isRenamed := r.entries != string(b.text[entries.from:entries.to]) && !s.at.Before(r.at) && r.mayChangePlan()
	if r.entries == "" || isRenamed {
		r.who = b.who(s, entries)
	}
	r.absorb(counts, state)
}

// absorb adds the counts, and keeps the later of the two states of the row's bucket.
func (r *row) absorb(counts Counts, state fill) {
	r.add(counts)
	if !state.at.Before(r.at) {
		r.fill = state
	}
}

// counts returns the requests that s stands for, as all refused or all allowed.
func (s *sample) counts(refused bool) Counts {
	if refused {
		return Counts{Requests: s.weight, Refused: s.weight}
	}
	return Counts{Requests: s.weight}
}

func (b *batch) who(s *sample, entries span) who {
	text := string(b.text[entries.from:entries.to])
	return who{domain: s.domain.Name, entries: text, keys: s.domain.Keys, cut: entries.cut}
}

// keyOf makes up a key for a tenant, a spender or a blacklisted descriptor. They need one for
// their rows, and have no bucket to take it from.
func (b *batch) keyOf(s *sample, entries span, withPlan bool) store.Key {
	var space [256]byte
	text := packed.AppendWord(space[:0], s.domain.Name)
	for _, e := range packed.Entries(b.text[entries.from:entries.to]) {
		if !withPlan && s.domain.Keys[e.Key].NotInBucket {
			continue
		}
		text = packed.AppendWord(text, e.Key)
		text = packed.AppendWord(text, s.domain.Keys[e.Key].Normalize(e.Value))
	}
	sum := sha256.Sum256(text)
	return store.Key(sum[:])
}

// sum adds up, over all minutes, the rows of the sketch that pick chooses.
func (t *tallies) sum(pick func(*minute) *sketch) map[store.Key]*row {
	total := map[store.Key]*row{}
	for _, m := range t.minutes {
		for key, r := range pick(m).rows {
			if sum := total[key]; sum != nil {
				if r.mayChangePlan() {
					sum.who = r.who
				}
				sum.add(r.Counts)
				sum.keepFuller(r.fill, r.at)
			} else {
				total[key] = new(*r)
			}
		}
	}
	return total
}
