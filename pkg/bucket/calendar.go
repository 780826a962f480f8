package bucket

import (
	"cmp"
	"time"
)

// fitsCalendar reports whether Calendar windows can have the period.
func fitsCalendar(period time.Duration) bool {
	return Day%period == 0 || period == Week || period == Year || period%Month == 0 && 12*Month%period == 0
}

// CalendarWindow returns the start and end of the real part of a day, day, week,
// run of months or year that holds now, or of the Anchored window.
//
// Deprecated: exported only for Weir's own packages.
func (l *Limit) CalendarWindow(now Instant) (start, end Instant) {
	if l.Align == Anchored {
		return l.anchoredWindow(now)
	}
	return l.calendarWindow(now)
}

func (l *Limit) calendarWindow(now Instant) (start, end Instant) {
	zone := cmp.Or(l.Zone, time.UTC)
	local := time.UnixMicro(int64(now)).In(zone)
	if time.Hour%l.Period == 0 {
		// These keep their length, so an hour that the clocks repeat has windows of its own.
		_, offset := local.Zone()
		start = now - (now+Instant(offset)*1e6)%l.micros()
		return start, start + l.micros()
	}
	start, end = firstInstant(l.wallStart(local, 0), zone), firstInstant(l.wallStart(local, 1), zone)
	for n := 2; now >= end; n++ {
		// The clocks went back across a window's end, so they again show a time in
		// a window that has ended. The next window has begun, and stays open.
		start, end = end, firstInstant(l.wallStart(local, n), zone)
	}
	return start, end
}

// wallStart returns what the clocks show at the start of the window that comes
// n after the one that holds local. It writes that as a time in UTC.
func (l *Limit) wallStart(local time.Time, n int) time.Time {
	year, month, day := local.Date()
	switch {
	case l.Period >= Month:
		months := int(l.Period / Month)
		first := (int(month) - 1) / months * months
		return time.Date(year, time.January+time.Month(first+n*months), 1, 0, 0, 0, 0, time.UTC)
	case l.Period == Week:
		sinceMonday := int(local.Weekday()+6) % 7
		return time.Date(year, month, day-sinceMonday+7*n, 0, 0, 0, 0, time.UTC)
	}
	wall := time.Date(year, month, day, local.Hour(), local.Minute(), local.Second(), local.Nanosecond(), time.UTC)
	return wall.Truncate(l.Period).Add(time.Duration(n) * l.Period)
}

// firstInstant returns when the clocks of a zone first reach a time, which is given as that time in UTC.
//
// time.Date cannot do this: where daylight saving skips or repeats the time, it
// may pick either side. So firstInstant begins a day early, and tries each offset
// from UTC that the zone has from then on.
func firstInstant(wall time.Time, zone *time.Location) Instant {
	probe := wall.Add(-Day).In(zone)
	for {
		_, offset := probe.Zone()
		_, nextChange := probe.ZoneBounds()
		reached := wall.Add(-time.Duration(offset) * time.Second)
		if reached.Before(probe) {
			// The clocks jumped over the time, so the window began with the jump.
			return InstantOf(probe)
		}
		offsetIsFinal := !nextChange.After(probe)
		if offsetIsFinal || reached.Before(nextChange) {
			return InstantOf(reached)
		}
		probe = nextChange
	}
}
