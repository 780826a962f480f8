package rules

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A rate is a count per period.
type rate struct {
	count  float64
	period time.Duration
	named  bool // the period is one whole named unit: `month`, not `30d`
}

func (r rate) onCalendar() bool {
	return r.named && (r.period == bucket.Day || r.period == bucket.Week || r.period == bucket.Month || r.period == bucket.Year)
}

func unitNames() []string {
	return []string{"second", "minute", "hour", "day", "week", "month", "year"}
}

// namedUnit returns the length of one of unitNames, in any case.
func namedUnit(name string) (time.Duration, bool) {
	lengths := [...]time.Duration{time.Second, time.Minute, time.Hour, bucket.Day, bucket.Week, bucket.Month, bucket.Year}
	for i, unit := range unitNames() {
		if strings.EqualFold(name, unit) {
			return lengths[i], true
		}
	}
	return 0, false
}

// parseRate reads COUNT/PERIOD. Its errors do not quote the text.
func parseRate(text string) (r rate, err error) {
	count, period, ok := strings.Cut(text, "/")
	if !ok {
		return r, errors.New("the rate has no period")
	}
	if r.count, err = parseCount(strings.TrimSpace(count)); err != nil {
		return r, err
	}
	r.period, r.named, err = parsePeriod(strings.TrimSpace(period))
	return r, err
}

const decimalChars = "0123456789."

// parseCount reads a decimal number from 0 to bucket.MaxCount.
func parseCount(text string) (float64, error) {
	count, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, decimalChars) != "" {
		return 0, errors.New("the count must be a number, 0 or more")
	}
	// As a float, the first number past the bound would round down to it.
	whole, _ := strconv.ParseUint(text, 10, 64)
	if count > bucket.MaxCount || whole > bucket.MaxCount {
		return 0, errors.New("the count is above 2^53")
	}
	return count, nil
}

// parsePeriod reads a unit, a multiple of one (`10s`, `2 day`) or a sum (`1h30m`).
func parsePeriod(text string) (period time.Duration, named bool, err error) {
	name := strings.TrimLeft(text, decimalChars)
	times := 1.0
	if number := text[:len(text)-len(name)]; number != "" {
		if times, err = strconv.ParseFloat(number, 64); err != nil {
			return 0, false, errors.New("the period does not start with a number or a unit")
		}
	}
	name = strings.TrimSpace(name)
	unit, named := namedUnit(name)
	if !named {
		unit = shortUnit(name)
	}
	length := math.Round(times * float64(unit))
	if unit == 0 {
		sum, err := time.ParseDuration(text)
		if err != nil {
			return 0, false, errors.New("the period has an unknown unit")
		}
		length = float64(sum)
	}
	switch {
	case length < float64(bucket.MinPeriod) || length > float64(bucket.MaxPeriod):
		return 0, false, errors.New("the period must be from 1ms to 10 years")
	case time.Duration(length)%time.Millisecond != 0:
		return 0, false, errors.New("the period must be a whole number of milliseconds")
	}
	return time.Duration(length), named && times == 1, nil
}

// shortUnit returns the length of an abbreviated unit, or 0.
func shortUnit(name string) time.Duration {
	return map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour,
		"d": bucket.Day, "w": bucket.Week, "y": bucket.Year,
	}[name]
}
