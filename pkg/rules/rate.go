package rules

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

const rateHint = "write a rate like 100/minute or 5/10s"

// A rate is a count per period.
type rate struct {
	count  float64
	period time.Duration
	named  bool // the period is one whole unit: `month`, not `30d`
}

func (r rate) onCalendar() bool {
	return r.named && (r.period == bucket.Day || r.period == bucket.Week || r.period == bucket.Month || r.period == bucket.Year)
}

func unitNames() []string {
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

// parseUnit reads a unit. Only after a number, as in `10m`, is `m` the minute by convention.
func parseUnit(name string, afterNumber bool) (time.Duration, *mistake) {
	if name == "M" || name == "m" && !afterNumber {
		return 0, &mistake{quoted(name) + " may mean minute or month", "write the unit in full"}
	}
	length := unitLength(strings.ToLower(name))
	if length == 0 {
		return 0, &mistake{"unknown unit " + quoted(name), suggest(name, unitNames())}
	}
	return length, nil
}

// parseRate reads COUNT/PERIOD or COUNT per PERIOD.
func parseRate(text string) (r rate, bad *mistake) {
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
	if r.count, bad = parseNumber(count); bad != nil {
		return r, bad
	}
	r.period, r.named, bad = parsePeriod(strings.TrimSpace(period))
	return r, bad
}

func noPeriod(text string) *mistake {
	if strings.EqualFold(text, "unlimited") {
		return &mistake{"`unlimited` is not a rate", "write `rate_limit: {unlimited: true}`"}
	}
	return &mistake{"the rate has no period", rateHint}
}

// parsePeriod reads a unit, a multiple of one (`10s`, `2 days`) or a sum (`1h30m`).
func parsePeriod(text string) (period time.Duration, named bool, bad *mistake) {
	if text == "" {
		return 0, false, noPeriod(text)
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
			return 0, false, &mistake{"each number in a period needs a unit after it", rateHint}
		}
		if number != "" {
			if times, bad = parseNumber(number); bad != nil {
				return 0, false, bad
			}
		}
		unit, bad := parseUnit(name, number != "")
		if bad != nil {
			return 0, false, bad
		}
		length += math.Round(times * float64(unit))
		named, text = terms == 0 && times == 1, rest[end:]
	}
	switch {
	case length < float64(bucket.MinPeriod) || length > float64(bucket.MaxPeriod):
		return 0, false, &mistake{"the period must be from 1ms to 10 years", rateHint}
	case time.Duration(length)%time.Millisecond != 0:
		return 0, false, &mistake{"the period must be a whole number of milliseconds", rateHint}
	}
	return time.Duration(length), named, nil
}

// ParseRate reads a rate as rule files write it, such as 100/minute, for an Override.
func ParseRate(text string) (count float64, period time.Duration, err error) {
	r, bad := parseRate(text)
	if bad != nil {
		return 0, 0, errors.New(strings.TrimSuffix(bad.msg+"; "+bad.hint, "; "))
	}
	return r.count, r.period, nil
}
