package bucket

import "slices"

const (
	// A log is exact up to exactEntries. Beyond, charges within the same
	// 1/exactEntries of the period share an entry, which bounds it at about twice that.
	exactEntries = 1024
	// summaryEntries is the longest log that Summary keeps whole.
	summaryEntries = 32
)

// A LogEntry is one charge in a sliding log.
type LogEntry struct {
	At   Instant
	Cost float64
}

func (l *Limit) dropOld(s State, now Instant) State {
	for len(s.Log) > 0 && s.Log[0].At+l.micros() <= now {
		s.Spent, s.Log = s.Spent-s.Log[0].Cost, s.Log[1:]
	}
	return settled(s)
}

// trim takes what is spent beyond the capacity off the oldest entries.
func trim(s State, capacity float64) State {
	excess := s.Spent - capacity
	for len(s.Log) > 0 && s.Log[0].Cost <= excess {
		excess, s.Log = excess-s.Log[0].Cost, s.Log[1:]
	}
	if s.Spent, s.Log = capacity, slices.Clone(s.Log); len(s.Log) > 0 {
		s.Log[0].Cost -= excess
	}
	return settled(s)
}

func (l *Limit) record(s State, now Instant, cost float64) State {
	at, grain := max(now, s.At), Instant(1)
	if len(s.Log) >= exactEntries {
		grain = l.micros()/exactEntries + 1
	}
	s.Spent += cost
	if last := len(s.Log) - 1; last >= 0 && at/grain == s.At/grain {
		cost, s.Log = cost+s.Log[last].Cost, s.Log[:last]
	}
	s.Log = append(s.Log, LogEntry{at, cost})
	return settled(s)
}

// unrecord takes an amount off the newest entries.
func unrecord(s State, amount float64) State {
	for amount > 0 && len(s.Log) > 0 {
		newest := &s.Log[len(s.Log)-1]
		taken := min(amount, newest.Cost)
		amount, s.Spent, newest.Cost = amount-taken, s.Spent-taken, newest.Cost-taken
		if newest.Cost == 0 {
			s.Log = s.Log[:len(s.Log)-1]
		}
	}
	return settled(s)
}

func settled(s State) State {
	if len(s.Log) == 0 || s.Spent <= 0 {
		return State{}
	}
	s.At = s.Log[len(s.Log)-1].At
	return s
}

// freeing returns the index of the entry with whose end so many tokens are free again.
func freeing(log []LogEntry, tokens float64) int {
	for i, entry := range log {
		if tokens -= entry.Cost; tokens <= 0 {
			return i
		}
	}
	return len(log) - 1
}

// Summary returns a copy of s that shares no memory with it. A long log is cut
// to two entries that give the same Remaining, FullAt, and Wait for this cost.
func (l *Limit) Summary(s State, cost int64) State {
	if len(s.Log) <= summaryEntries {
		s.Log = slices.Clone(s.Log)
		return s
	}
	newest := s.Log[len(s.Log)-1]
	short := float64(max(cost, 1)) - (float64(l.Capacity()) - s.Spent)
	s.Log = []LogEntry{{s.Log[freeing(s.Log, short)].At, s.Spent - newest.Cost}, newest}
	return s
}
