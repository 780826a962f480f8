package bucket

import "math"

// windowEnd is the end of the window that a request at now opens.
func (l *Limit) windowEnd(now Instant) Instant {
	switch l.Align {
	case FirstRequest:
		return now + l.micros()
	case Calendar, Anchored:
		_, end := l.CalendarWindow(now)
		return end
	default:
		return now - now%l.micros() + l.micros()
	}
}

// slide moves a sliding counter to now's window. A debt is not carried over.
func (l *Limit) slide(s State, now Instant, capacity float64) State {
	switch {
	case s.Untouched() || now >= s.At+l.micros():
		return State{At: l.windowEnd(now)}
	case now >= s.At:
		return State{At: s.At + l.micros(), Carry: min(s.Spent, capacity)}
	}
	s.Carry = min(s.Carry, capacity)
	return s
}

// overlap is the part of the previous window's spending that still counts. It
// shrinks evenly to nothing as the current window passes, and is rounded up.
func (l *Limit) overlap(s State, now Instant) float64 {
	left := min(s.At-now, l.micros())
	return min(math.Ceil(float64(s.Carry*float64(left))/float64(l.micros())), s.Carry)
}

// slidEnoughAt is when a sliding counter will have room for cost.
func (l *Limit) slidEnoughAt(s State, cost float64) Instant {
	capacity := float64(l.Capacity())
	period := float64(l.micros())
	if cost > capacity-s.Spent {
		// This window has no room even without the overlap, so look at the next.
		s = l.slide(s, s.At, capacity)
	}
	// The overlap is small enough once only this much of the window is left.
	left := math.Floor((capacity - s.Spent - cost) * period / s.Carry)
	return s.At - Instant(min(left, period))
}
