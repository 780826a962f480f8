package importer

import (
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A counter's name says when its window began, but not how long it lasts. Its key outlives the window,
// because each hit sets its expiry to a whole window and some jitter. So the length comes from the rules.

// openUntil reports whether envoyproxy/ratelimit has a window of the limit's period that
// began at start and is open now, and when that ends.
func openUntil(l *bucket.Limit, start, now time.Time) (end time.Time, open bool) {
	units := []time.Duration{time.Second, time.Minute, time.Hour, bucket.Day, bucket.Week, bucket.Month, bucket.Year}
	if !slices.Contains(units, l.Period) {
		return end, false
	}
	if start.Unix()%int64(l.Period.Seconds()) == 0 {
		end = start.Add(l.Period)
	}
	// Under USE_CALENDAR_MONTH_RATE_LIMIT a month starts on the first, in UTC. Now and then so does
	// one of 30 days. Its hits must then not spill into the next 30 days, on the 31st.
	isFirstOfMonth := start.Equal(time.Date(start.Year(), start.Month(), 1, 0, 0, 0, 0, time.UTC))
	if l.Period == bucket.Month && isFirstOfMonth && (end.IsZero() || l.Align == bucket.Calendar) {
		if monthEnd := start.AddDate(0, 1, 0); monthEnd.After(end) {
			end = monthEnd
		}
	}
	return end, !now.Before(start) && now.Before(end)
}

// looksOpen reports whether a counter that no rule explains may count a window of an hour or more
// that is open now. Shorter windows cannot be told from the jitter, and end before anyone could act.
func looksOpen(start time.Time, ttl time.Duration, now time.Time) bool {
	for _, unit := range []time.Duration{time.Hour, bucket.Day, bucket.Week, bucket.Month, bucket.Year} {
		_, open := openUntil(&bucket.Limit{Period: unit}, start, now)
		// The last hit came after the start, and gave the key at least one unit to live.
		if open && (ttl < 0 || !now.Add(ttl).Before(start.Add(unit))) {
			return true
		}
	}
	return false
}

// hasWindowFrom reports whether the limit's present window began at start, so that it counts just what the old one did.
func hasWindowFrom(l *bucket.Limit, start, now time.Time) bool {
	switch {
	case l.Algorithm != bucket.FixedWindow:
		return false
	case l.Align == bucket.Calendar:
		begins, _ := l.CalendarWindow(bucket.InstantOf(now))
		return begins == bucket.InstantOf(start)
	}
	return l.Align == bucket.Epoch && start.Unix()%int64(l.Period.Seconds()) == 0
}
