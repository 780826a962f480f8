package rules

import "slices"

// TicketKey is the reserved entry that makes a descriptor a report on a request that has ended.
const TicketKey = "weir.ticket"

// AnchorKey is the reserved entry that says when a client's windows start, under `align: anchor`.
const AnchorKey = "weir.anchor"

// IsReserved reports whether an entry with this key speaks to Weir itself. Such an entry
// may stand anywhere in a descriptor. It is taken out before matching, and names no bucket.
func IsReserved(key string) bool { return key == TicketKey || key == AnchorKey }

// withoutReserved returns the entries that are to be matched, and notes the anchor, and where the reserved ones stood.
func (m *Match) withoutReserved(entries []Entry) []Entry {
	m.reservedAt, m.anchor = m.reservedAt[:0], ""
	if !slices.ContainsFunc(entries, func(e Entry) bool { return IsReserved(e.Key) }) {
		return entries
	}
	m.unreserved = m.unreserved[:0]
	for i, e := range entries {
		if e.Key == AnchorKey && m.anchor == "" {
			m.anchor = e.Value
		}
		if IsReserved(e.Key) {
			m.reservedAt = append(m.reservedAt, i)
		} else {
			m.unreserved = append(m.unreserved, e)
		}
	}
	return m.unreserved
}
