package insight

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A spender is one of the clients that a request is counted for. A request often
// meets several buckets of one client, such as its key's and its endpoint's.
type spender struct {
	entries []rules.Entry
	text    span // where the entries are in the batch
	named   bool // the last entry may tell clients apart, which a path or a method does not
	state   fill // of its fullest bucket
}

// spenderOf leaves off the entries at the end of a hit that only say what was asked
// for. If all entries are of that sort, it keeps them, as nothing else names the bucket.
func spenderOf(b *batch, s *sample, h hit) spender {
	entries := packed.Entries(b.text[h.entries.from:h.entries.to])
	whole := spender{entries: entries, text: h.entries, state: h.fill(s)}
	end := h.entries.to
	for i, e := range slices.Backward(entries) {
		if _, public := mask.Public(e.Key, e.Value); !public {
			text := span{from: h.entries.from, to: end, cut: h.entries.cut && end == h.entries.to}
			return spender{entries: entries[:i+1], text: text, named: true, state: whole.state}
		}
		end -= wordBytes(e.Key) + wordBytes(e.Value)
	}
	return whole
}

func wordBytes(word string) int {
	var space [64]byte
	return len(packed.AppendWord(space[:0], word))
}

// includes reports whether other is the same client, perhaps described more closely.
func (sp spender) includes(other spender) bool {
	if !sp.named {
		return slices.Equal(sp.entries, other.entries)
	}
	return !slices.ContainsFunc(sp.entries, func(e rules.Entry) bool { return !slices.Contains(other.entries, e) })
}

// addSpenders counts a sample once for each of its clients.
func (m *minute) addSpenders(b *batch, s *sample, hits []hit) {
	var all, distinct []spender
	for _, h := range hits {
		if h.limit == nil || !h.limit.Shadow {
			all = append(all, spenderOf(b, s, h))
		}
	}
	slices.SortStableFunc(all, func(a, b spender) int { return cmp.Compare(len(a.entries), len(b.entries)) })
	for _, next := range all {
		at := slices.IndexFunc(distinct, func(sp spender) bool { return sp.includes(next) })
		if at < 0 {
			distinct = append(distinct, next)
		} else {
			distinct[at].state.keepFuller(next.state, s.at)
		}
	}
	counts := s.counts(s.refused)
	for _, sp := range distinct {
		r := m.spenders.add(b.keyOf(s, sp.text, false), counts.allowed())
		// A request to another endpoint does not make the client's spent bucket any emptier.
		fullest := r.fill
		fullest.keepFuller(sp.state, s.at)
		r.note(b, s, sp.text, counts, fullest)
		r.fill = fullest
	}
}

// byAllowed lets refusals break ties. So a replica that only refused a client still
// reports it, and its refusals add up with those of the replicas that allowed it.
func byAllowed(c *Client) float64 {
	return float64(c.allowed()) + float64(c.Refused)/float64(c.Refused+1)
}

// spendersOf returns a report's spenders, under keys by which those of both releases can be merged.
func spendersOf(r *report) []keyed {
	rows := slices.Clone(r.Spenders)
	if r.Layout == "" {
		rows = spendersOfOlderRelease(r.Consumers)
	}
	for i, row := range rows {
		if !row.HasPlan { // the older release cannot load such rules
			rows[i].Key = cmp.Or(row.Ref, row.Key) // only the ref is the same in both releases
		}
	}
	return rows
}

// spendersOfOlderRelease makes do with a report that has only a row for each bucket.
// It leaves out those that go on from another row's descriptor.
func spendersOfOlderRelease(buckets []keyed) []keyed {
	var clients []Client
	for _, row := range buckets {
		goesOn := slices.ContainsFunc(buckets, func(other keyed) bool {
			return other.Domain == row.Domain && strings.HasPrefix(row.Descriptor, other.Descriptor+", ")
		})
		if !goesOn {
			clients = append(clients, row.Client)
		}
	}
	var rows []keyed
	for _, c := range oneRowPerClient(clients) {
		rows = append(rows, keyed{Key: c.Domain + " " + c.Descriptor, Client: c})
	}
	return rows
}
