package quantity

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/spelling"
	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// RateHint says how a rate is written.
const RateHint = "write a rate like 100/minute or 5/10s"

// A Rate is a count per period.
type Rate struct {
	Count  float64
	Period time.Duration
	Unit   time.Duration // in which the period was written: a day for `30d`, and 0 for a sum such as `1h30m`
}

// NamesCalendarUnit reports whether the period was written as one day, week, month or year.
func (r Rate) NamesCalendarUnit() bool { return r.Period == r.Unit && r.Unit >= bucket.Day }

// Months is the period in months if it was written in whole months or years, and otherwise 0.
func (r Rate) Months() int {
	switch {
	case r.Unit == bucket.Month && r.Period%r.Unit == 0:
		return int(r.Period / r.Unit)
	case r.Unit == bucket.Year && r.Period%r.Unit == 0:
		return 12 * int(r.Period/r.Unit)
	}
	return 0
}

// FitsCalendar reports whether the calendar has windows of the period. It has quarters, but none of 90 days.
func (r Rate) FitsCalendar() bool {
	if r.Period >= bucket.Month && r.Unit != bucket.Month && (r.Unit != bucket.Year || r.Period != bucket.Year) {
		return false
	}
	l := bucket.Limit{Algorithm: bucket.FixedWindow, Align: bucket.Calendar, Period: r.Period}
	return l.Validate() == nil
}

// UnitNames returns the units' full names, shortest unit first.
func UnitNames() []string {
	return []string{"second", "minute", "hour", "day", "week", "month", "year"}
}

// unitLength returns the length of a unit in any of its lower-case spellings, or 0.
func unitLength(name string) time.Duration {
	switch name {
	case "ms", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return bucket.Day
	case "w", "wk", "wks", "week", "weeks":
		return bucket.Week
	case "mo", "mos", "month", "months":
		return bucket.Month
	case "y", "yr", "yrs", "year", "years":
		return bucket.Year
	}
	return 0
}

// ParseUnit reads a unit. Only after a number, as in `10m`, is `m` the minute by convention.
func ParseUnit(name string, afterNumber bool) (time.Duration, *Mistake) {
	if name == "M" || name == "m" && !afterNumber {
		return 0, &Mistake{spelling.Quote(name) + " may mean minute or month", "write the unit in full"}
	}
	length := unitLength(strings.ToLower(name))
	if length == 0 {
		return 0, &Mistake{"unknown unit " + spelling.Quote(name), spelling.Suggest(name, UnitNames())}
	}
	return length, nil
}

// ParseRate reads COUNT/PERIOD or COUNT per PERIOD.
func ParseRate(text string) (r Rate, bad *Mistake) {
	count, period, ok := strings.Cut(text, "/")
	if !ok {
		words := strings.Fields(text)
		per := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, "per") })
		if per < 0 {
			return r, noPeriod(text)
		}
		count, period = strings.Join(words[:per], " "), strings.Join(words[per+1:], " ")
	}
	count = strings.ToLower(strings.TrimSpace(count))
	for _, noun := range []string{"requests", "request", "reqs", "req", "r"} {
		count = strings.TrimSuffix(count, noun)
	}
	r.Count, bad = ParseNumber(count)
	if bad != nil {
		return r, bad
	}
	r.Period, r.Unit, bad = ParsePeriod(strings.TrimSpace(period))
	return r, bad
}

func noPeriod(text string) *Mistake {
	if strings.EqualFold(text, "unlimited") {
		return &Mistake{"`unlimited` is not a rate", "write `rate_limit: {unlimited: true}`"}
	}
	return &Mistake{"the rate has no period", RateHint}
}

// ParsePeriod reads a unit, a multiple of one (`10s`, `2 days`) or a sum (`1h30m`).
func ParsePeriod(text string) (period, onlyUnit time.Duration, bad *Mistake) {
	if text == "" {
		return 0, 0, noPeriod(text)
	}
	var length float64
	for terms := 0; text != ""; terms++ {
		rest := strings.TrimLeft(text, decimalChars+"_,")
		number := text[:len(text)-len(rest)]
		end := strings.IndexAny(rest, digitChars)
		if end < 0 {
			end = len(rest)
		}
		name, times := strings.TrimSpace(rest[:end]), 1.0
		if name == "" || number == "" && end < len(rest) && unitLength(strings.ToLower(name)) != 0 {
			return 0, 0, &Mistake{"each number in a period needs a unit after it", RateHint}
		}
		if number != "" {
			times, bad = ParseNumber(number)
			if bad != nil {
				return 0, 0, bad
			}
		}
		unit, bad := ParseUnit(name, number != "")
		if bad != nil {
			return 0, 0, bad
		}
		length += math.Round(times * float64(unit))
		onlyUnit = 0
		if terms == 0 {
			onlyUnit = unit
		}
		text = rest[end:]
	}
	switch {
	case length < float64(bucket.MinPeriod) || length > float64(bucket.MaxPeriod):
		return 0, 0, &Mistake{"the period must be from 1ms to 10 years", RateHint}
	case time.Duration(length)%time.Millisecond != 0:
		return 0, 0, &Mistake{"the period must be a whole number of milliseconds", RateHint}
	}
	return time.Duration(length), onlyUnit, nil
}
