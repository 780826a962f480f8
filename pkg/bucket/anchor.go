package bucket

import (
	"cmp"
	"time"
)

// anchoredWindow returns the start and end of the Anchored window that holds now.
func (l *Limit) anchoredWindow(now Instant) (start, end Instant) {
	switch {
	case l.Anchor == 0 && l.hasCalendarWindows():
		return l.calendarWindow(now)
	case l.Anchor == 0 || l.Months == 0 && l.Period%Day != 0:
		start = now - ((now-l.Anchor)%l.micros()+l.micros())%l.micros()
		return start, start + l.micros()
	}
	zone := cmp.Or(l.Zone, time.UTC)
	first := wallTime(l.Anchor, zone)
	startOf := func(n int) Instant { return firstInstant(l.repeat(first, n), zone) }

	n := int((now - l.Anchor) / l.micros())
	if l.Months > 0 {
		today := wallTime(now, zone)
		n = (12*(today.Year()-first.Year()) + int(today.Month()-first.Month())) / l.Months
	}
	// That guess is off by one where now lies before the anchor's day or hour.
	start, end = startOf(n), startOf(n+1)
	for ; now < start; n-- {
		start, end = startOf(n-1), start
	}
	for ; now >= end; n++ {
		start, end = end, startOf(n+2)
	}
	return start, end
}

// hasCalendarWindows reports whether the calendar has windows as long as l's Anchored ones. It has months, but none of 30 days.
func (l *Limit) hasCalendarWindows() bool {
	return fitsCalendar(l.Period) && (l.Months > 0 || l.Period < Month)
}

// repeat returns what the clocks show n windows after first. A month that is too short for first's day has its last day instead.
func (l *Limit) repeat(first time.Time, n int) time.Time {
	if l.Months == 0 {
		return first.AddDate(0, 0, n*int(l.Period/Day))
	}
	month := first.AddDate(0, 0, 1-first.Day()).AddDate(0, n*l.Months, 0)
	lastDay := month.AddDate(0, 1, -1).Day()
	return month.AddDate(0, 0, min(first.Day(), lastDay)-1)
}

// wallTime returns what the clocks of a zone show at an instant, as a time in UTC.
//
// Where the clocks jump over midnight, a day starts at 01:00. That reads as midnight
// here, so that the windows of an anchor on such a day do not all start an hour late.
func wallTime(at Instant, zone *time.Location) time.Time {
	instant := time.UnixMicro(int64(at))
	shown := func(by time.Time) time.Time {
		_, offset := by.In(zone).Zone()
		return instant.UTC().Add(time.Duration(offset) * time.Second)
	}
	wall, beforeJump := shown(instant), shown(instant.Add(-time.Microsecond))
	if beforeJump.Before(wall) && beforeJump.Truncate(Day).Equal(beforeJump) {
		return beforeJump
	}
	return wall
}

// opensLater reports whether l's anchor has started a window since that of s began.
// With no anchor it has not: a request that leaves it out must not refill a quota.
func (l *Limit) opensLater(s State, now Instant) bool {
	if l.Align != Anchored || l.Anchor == 0 {
		return false
	}
	start, _ := l.anchoredWindow(now)
	return float64(start) > s.Carry
}

// StartOfDay returns when a date begins in a zone. A nil zone means UTC.
func StartOfDay(year int, month time.Month, day int, zone *time.Location) Instant {
	return firstInstant(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), cmp.Or(zone, time.UTC))
}
