package bucket

import (
	"math"
	"time"
)

// windowEnd is the end of the window that a request at now opens.
func (l *Limit) windowEnd(now Instant) Instant {
	switch l.Align {
	case FirstRequest:
		return now + l.micros()
	case Calendar:
		_, end := l.CalendarWindow(now)
		return end
	default:
		return now - now%l.micros() + l.micros()
	}
}

// CalendarWindow returns the start and end of the real day, week, month or
// year that holds now.
func (l *Limit) CalendarWindow(now Instant) (start, end Instant) {
	zone := l.Zone
	if zone == nil {
		zone = time.UTC
	}
	local := time.UnixMicro(int64(now)).In(zone)
	year, month, day := local.Date()
	var years, months, days int
	switch l.Period {
	case Year:
		month, day, years = time.January, 1, 1
	case Month:
		day, months = 1, 1
	case Week:
		day, days = day-int(local.Weekday()+6)%7, 7
	default:
		days = 1
	}
	nth := func(n int) Instant {
		return dayStart(time.Date(year+n*years, month+time.Month(n*months), day+n*days, 0, 0, 0, 0, time.UTC), zone)
	}
	if start, end = nth(0), nth(1); now >= end {
		// The clocks went back across midnight, into a window that had ended.
		return end, nth(2)
	}
	return start, end
}

// dayStart is the first instant in zone of the date that midnight has in UTC.
// Where daylight saving skips or repeats 00:00, time.Date may pick either side.
func dayStart(midnight time.Time, zone *time.Location) Instant {
	for probe := midnight.Add(-Day).In(zone); ; {
		_, offset := probe.Zone()
		start := midnight.Add(-time.Duration(offset) * time.Second)
		_, change := probe.ZoneBounds()
		switch {
		case start.Before(probe):
			return InstantOf(probe)
		case !change.After(probe) || start.Before(change):
			return InstantOf(start)
		}
		probe = change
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

// overlap is the part of the previous window's spending that still counts.
func (l *Limit) overlap(s State, now Instant) float64 {
	left := min(s.At-now, l.micros())
	return min(math.Ceil(float64(s.Carry*float64(left))/float64(l.micros())), s.Carry)
}

// slidEnoughAt is when a sliding counter will have room for cost.
func (l *Limit) slidEnoughAt(s State, cost float64) Instant {
	capacity, period := float64(l.Capacity()), float64(l.micros())
	if cost > capacity-s.Spent {
		s = l.slide(s, s.At, capacity)
	}
	left := math.Floor((capacity - s.Spent - cost) * period / s.Carry)
	return s.At - Instant(min(left, period))
}
