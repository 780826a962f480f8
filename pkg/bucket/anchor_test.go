package bucket

import (
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata"
)

func instantAt(t *testing.T, text string) Instant {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return InstantOf(at)
}

func zoneNamed(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestAnchoredWindows(t *testing.T) {
	for _, c := range []struct {
		why, zone, anchor string
		period            time.Duration
		months            int
		now, start, end   string
	}{
		{"the 31st is the last day of February", "UTC", "2025-01-31T00:00:00Z", Month, 1, "2025-02-27T23:59:59Z", "2025-01-31T00:00:00Z", "2025-02-28T00:00:00Z"},
		{"and the 31st again in March", "UTC", "2025-01-31T00:00:00Z", Month, 1, "2025-02-28T00:00:00Z", "2025-02-28T00:00:00Z", "2025-03-31T00:00:00Z"},
		{"a leap year", "UTC", "2025-01-30T12:00:00Z", Month, 1, "2028-02-29T11:00:00Z", "2028-01-30T12:00:00Z", "2028-02-29T12:00:00Z"},
		{"a year from a leap day", "UTC", "2024-02-29T00:00:00Z", Year, 12, "2027-03-01T00:00:00Z", "2027-02-28T00:00:00Z", "2028-02-29T00:00:00Z"},
		{"quarters", "UTC", "2025-11-30T00:00:00Z", 3 * Month, 3, "2026-05-29T00:00:00Z", "2026-02-28T00:00:00Z", "2026-05-30T00:00:00Z"},
		{"before the anchor", "UTC", "2030-05-31T00:00:00Z", 2 * Month, 2, "2029-12-01T00:00:00Z", "2029-11-30T00:00:00Z", "2030-01-31T00:00:00Z"},
		{"30 days are no month", "UTC", "2025-01-31T00:00:00Z", 30 * Day, 0, "2025-03-01T00:00:00Z", "2025-01-31T00:00:00Z", "2025-03-02T00:00:00Z"},
		{"midnight stays midnight in summer", "Europe/Berlin", "2025-01-15T00:00:00+01:00", Month, 1, "2025-04-01T00:00:00Z", "2025-03-15T00:00:00+01:00", "2025-04-15T00:00:00+02:00"},
		{"the day is the zone's", "America/New_York", "2025-02-01T03:00:00Z", Month, 1, "2025-03-10T00:00:00Z", "2025-02-28T22:00:00-05:00", "2025-03-31T22:00:00-04:00"},
		{"an hour that is skipped", "Europe/Berlin", "2025-01-01T02:30:00+01:00", Day, 0, "2025-03-30T12:00:00Z", "2025-03-30T03:00:00+02:00", "2025-03-31T02:30:00+02:00"},
		{"an hour that is repeated", "Europe/Berlin", "2025-01-01T02:30:00+01:00", Day, 0, "2025-10-26T02:15:00+01:00", "2025-10-26T02:30:00+02:00", "2025-10-27T02:30:00+01:00"},
		{"an anchor on a day with no midnight", "America/Havana", "2025-03-09T01:00:00-04:00", Month, 1, "2025-04-01T00:00:00Z", "2025-03-09T01:00:00-04:00", "2025-04-09T00:00:00-04:00"},
		{"hours keep their length", "Europe/Berlin", "2025-03-29T20:10:00+01:00", 5 * time.Hour, 0, "2025-03-30T05:00:00+02:00", "2025-03-30T01:10:00+01:00", "2025-03-30T07:10:00+02:00"},
		{"no anchor means the calendar", "Europe/Berlin", "1970-01-01T00:00:00Z", Month, 1, "2025-03-10T00:00:00Z", "2025-03-01T00:00:00+01:00", "2025-04-01T00:00:00+02:00"},
		{"or else the epoch", "UTC", "1970-01-01T00:00:00Z", 30 * Day, 0, "1970-02-10T00:00:00Z", "1970-01-31T00:00:00Z", "1970-03-02T00:00:00Z"},
	} {
		l := Limit{Algorithm: FixedWindow, Align: Anchored, Count: 1, Period: c.period, Months: c.months, Zone: zoneNamed(t, c.zone), Anchor: instantAt(t, c.anchor)}
		if err := l.Validate(); err != nil {
			t.Fatalf("%s: %v", c.why, err)
		}
		if start, end := l.anchoredWindow(instantAt(t, c.now)); start != instantAt(t, c.start) || end != instantAt(t, c.end) {
			t.Errorf("%s: from %v to %v, want from %s to %s", c.why, time.UnixMicro(int64(start)).In(l.Zone), time.UnixMicro(int64(end)).In(l.Zone), c.start, c.end)
		}
	}
}

func TestAnchoredWindowsLeaveNoGapAndDoNotOverlap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	someTime := func() Instant {
		return instantAt(t, "2010-01-01T00:00:00Z").Add(time.Duration(r.IntN(20*365*48)) * 30 * time.Minute)
	}
	for _, name := range []string{"UTC", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia"} {
		for range 60 {
			l := Limit{Algorithm: FixedWindow, Align: Anchored, Zone: zoneNamed(t, name), Anchor: someTime(), Months: r.IntN(3)}
			l.Period = max(time.Duration(l.Months)*Month, Day)
			_, next := l.anchoredWindow(someTime())
			for range 40 {
				start, end := l.anchoredWindow(next)
				if lastStart, lastEnd := l.anchoredWindow(end - 1); start != next || end <= start || lastStart != start || lastEnd != end {
					t.Fatalf("%+v: at %d the window is %d to %d, and at its end %d to %d", l, next, start, end, lastStart, lastEnd)
				}
				next = end
			}
		}
	}
}
