package importer

import (
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine"
	"github.com/weir-ratelimit/weir/internal/engine/redisstore"
	"github.com/weir-ratelimit/weir/internal/text/pattern"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A placement is what becomes of one counter.
type placement struct {
	fate      Fate
	tallies   []*redisstore.Tally // one for each bucket to charge
	unaligned bool                // some bucket does not count in the counter's window
	nested    bool                // as in its reading
	readings  []reading           // name a skipped counter in the report
}

// A reading is a descriptor that a counter's name may stand for, and that the rules know.
type reading struct {
	domain  *rules.Domain
	entries []rules.Entry
	match   *rules.Match
	nested  bool // it has won over a reading with fewer entries and longer values
}

// A placer finds the buckets of counters.
type placer struct {
	rules  *rules.Set
	prefix string
	trees  map[string]*keyTree // by domain
}

func newPlacer(set *rules.Set, prefix string) *placer {
	p := &placer{rules: set, prefix: prefix, trees: map[string]*keyTree{}}
	for _, domain := range set.Domains() {
		p.trees[domain.Name] = newKeyTree(domain)
	}
	return p
}

func (p *placer) place(c counter, now time.Time) placement {
	joined, start := cutName(c.name, p.prefix)
	readings, whyNone := p.read(joined)

	// Of several readings, only those with an open window can be meant.
	var open []reading
	result := placement{fate: whyNone}
	for _, r := range readings {
		candidate := r.place(c, start, now)
		switch {
		case candidate.fate == OtherUnit && len(open) > 0:
		case candidate.fate == OtherUnit:
			result = candidate
		case len(open) == 0:
			open, result = append(open, r), candidate
		case !slices.EqualFunc(result.tallies, candidate.tallies, isSameBucket):
			open = append(open, r)
		}
	}
	switch {
	case len(open) > 1:
		result = placement{fate: Ambiguous}
	case len(open) == 0 && !looksOpen(start, c.ttl, now):
		result.fate = Ended
	}
	if len(open) > 0 {
		readings = open
	}
	result.readings = readings
	return result
}

func isSameBucket(a, b *redisstore.Tally) bool { return a.Bucket.Key == b.Bucket.Key }

// read returns the readings of a name's domain and entries, or else the reason that there are none.
func (p *placer) read(joined string) (readings []reading, whyNone Fate) {
	whyNone = NoDomain
	for name, text := range cuts(joined) {
		tree := p.trees[name]
		if tree == nil {
			continue
		}
		whyNone = NoLimit
		descriptors, ok := tree.split(text)
		if !ok {
			return nil, Ambiguous
		}
		readings = append(readings, keepKnown(p.rules.Domain(name), descriptors)...)
	}
	return readings, whyNone
}

// keepKnown returns the descriptors that meet a limit or a list.
//
// Where both a rule and its child have a limit, user_ann_path_/a could also be one user with a long
// name. That would make every counter of the child ambiguous, so a value never swallows a known entry.
func keepKnown(domain *rules.Domain, descriptors [][]rules.Entry) []reading {
	var known []reading
	for _, entries := range descriptors {
		m := &rules.Match{}
		domain.Match(entries, m)
		// The old service counted a descriptor only on its last entry's limit. Under
		// hierarchical matching the shallower limits have old counters of their own.
		m.Limits = slices.DeleteFunc(m.Limits, func(met rules.Met) bool {
			return m.GivenDepth(met) < len(entries) || met.Limit.Algorithm == bucket.Concurrent
		})
		if len(m.Limits) > 0 || m.Listing != rules.Unlisted {
			known = append(known, reading{domain: domain, entries: entries, match: m})
		}
	}
	var finest []reading
	for _, r := range known {
		if !slices.ContainsFunc(known, func(fine reading) bool { return swallows(r.entries, fine.entries) }) {
			r.nested = slices.ContainsFunc(known, func(coarse reading) bool { return swallows(coarse.entries, r.entries) })
			finest = append(finest, r)
		}
	}
	return finest
}

// place returns a tally for each of the reading's limits whose period fits the counter's window.
func (r reading) place(c counter, start, now time.Time) placement {
	if r.match.Listing != rules.Unlisted {
		return placement{fate: Listed}
	}
	result := placement{fate: OtherUnit, nested: r.nested}
	for _, met := range r.match.Limits {
		end, open := openUntil(&met.Limit.Limit, start, now)
		switch {
		case !open, r.bypassedSharing(met):
		case met.Limit.Align == bucket.Anchored:
			result.fate = NoAnchor
		default:
			result.tallies = append(result.tallies, r.tally(met, c, end))
			result.unaligned = result.unaligned || !hasWindowFrom(&met.Limit.Limit, start, now)
		}
	}
	if result.fate == OtherUnit && len(result.tallies) > 0 {
		result.fate = Charged
	}
	return result
}

// bypassedSharing reports whether the counter is that of a request's override on a rule with share_threshold.
// The rule's own counter has the pattern in place of the value. Drop-in mode keeps the two apart as well,
// so one client's hits must not be charged to all that share the rule.
func (r reading) bypassedSharing(met rules.Met) bool {
	if r.domain.Compat == nil {
		return false
	}
	for n, depth := met.Limit.Node(), met.Depth; n != nil; n, depth = n.Parent(), depth-1 {
		hasPattern := n.Selector.Kind == rules.Value && pattern.IsGlob(n.Selector.Values[0])
		if n.ShareThreshold && hasPattern && !pattern.IsGlob(r.match.Entries[depth-1].Value) {
			return true
		}
	}
	return false
}

func (r reading) tally(met rules.Met, c counter, end time.Time) *redisstore.Tally {
	limit := met.Limit
	t := &redisstore.Tally{Counter: c.name, Count: c.hits, Most: limit.Capacity(), Ends: end}
	// The old service also counts the requests that it refuses, which are those beyond
	// the limit. They are charged only to a window that would have counted them itself.
	if limit.ChargeAlways && limit.Algorithm == bucket.FixedWindow {
		t.Most = bucket.MaxCount
	}
	t.Bucket.Key, t.Bucket.Group = engine.NameBucket(r.domain, r.match, met)
	t.Bucket.Limit, t.Bucket.Cost = &limit.Limit, r.match.Cost
	if limit.Global {
		t.Bucket.SetScope(store.Global)
	}
	return t
}
