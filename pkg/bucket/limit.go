// Package bucket is the arithmetic of rate limits, with no I/O and no clock.
//
// To use Weir as a library you need little of it: a [Limit], which says what
// may be spent, and the constants that fill one in, such as [TokenBucket],
// [Calendar] and [Day]. This one allows 1000 requests in each calendar month:
//
//	bucket.Limit{Algorithm: bucket.FixedWindow, Align: bucket.Calendar, Count: 1000, Period: bucket.Month}
//
// The rest is for those who write a Store. A [State] says what a bucket has
// spent and when. A store brings it up to date with [Limit.Advance], asks
// [Limit.Fits], charges it with [Limit.Spend], and keeps it until
// [Limit.FullAt]. The zero State is an untouched bucket, so an expired key
// needs no special case.
//
// The Redis store repeats this arithmetic in Lua, whose only number is a
// float64. Both sides do the same operations in the same order, and so agree
// to the last bit. Whole numbers are exact up to MaxCount.
package bucket

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	// MaxCount is the largest count or burst.
	MaxCount = 1 << 53
	// MaxCost stands for any larger cost: it is more than any bucket can hold or owe.
	MaxCost = 1 << 57
	// MinPeriod is the shortest period.
	MinPeriod = time.Millisecond
	// MaxPeriod is the longest period.
	MaxPeriod = 10 * Year
	// Never is the wait for a cost that no amount of waiting makes fit.
	Never time.Duration = math.MaxInt64
)

// The years that a date can be written in, with a day to spare for its zone.
const earliestAnchor, latestAnchor Instant = -62_167_305_600e6, 253_402_387_200e6

// The lengths of the long periods. A Calendar window follows the real ones.
const (
	Day   = 24 * time.Hour
	Week  = 7 * Day
	Month = 30 * Day
	Year  = 365 * Day
)

// An Algorithm is a way to count. Its number is part of stored key names.
type Algorithm uint8

// The algorithms.
const (
	TokenBucket Algorithm = iota
	FixedWindow
	SlidingWindowCounter
	SlidingWindowLog
	// Concurrent counts requests in flight. A Limit's Count is its slots, and
	// its Period the longest that one is held. Rule files spell it `concurrent: N`.
	Concurrent
)

// slotRetry is the wait for a slot. Nobody knows when a request will end, so it only paces the retries.
const slotRetry = time.Second

func algorithmNames() []string {
	return []string{"token_bucket", "fixed_window", "sliding_window_counter", "sliding_window_log"}
}

// String is the algorithm's name in rule files.
func (a Algorithm) String() string { return append(algorithmNames(), "concurrent")[a] }

// ParseAlgorithm reads an algorithm's name.
//
// Deprecated: exported only for Weir's own packages.
func ParseAlgorithm(name string) (Algorithm, error) {
	i := slices.Index(algorithmNames(), name)
	if i < 0 {
		return 0, fmt.Errorf("unknown algorithm %q (use one of %s)", name, strings.Join(algorithmNames(), ", "))
	}
	return Algorithm(i), nil
}

// Align says where a fixed window starts. Its number is part of stored key names.
type Align uint8

const (
	// Epoch windows start at multiples of the period since 1970.
	Epoch Align = iota
	// FirstRequest windows start with the first request that is charged.
	FirstRequest
	// Calendar windows follow the clocks of a Zone. The period must divide a Day, or
	// be a Week, which starts on Monday, or 1, 2, 3, 4, 6 or 12 times Month, or a Year.
	Calendar
	// Anchored windows start at a Limit's Anchor, and repeat before and after it. Those of whole
	// days or months follow the clocks of its Zone. An anchor that gives a later start than the
	// bucket's window has opens a fresh one, and any other leaves that window as it is.
	Anchored
)

// String is the alignment's name in rule files.
func (a Align) String() string { return [...]string{"epoch", "first_request", "calendar", "anchor"}[a] }

// A Limit allows Count tokens per Period. Limits can be compared with ==.
type Limit struct {
	Algorithm Algorithm
	Align     Align   // Epoch, except for a fixed window
	Count     float64 // whole, except for a token bucket; 0 refuses everything
	Period    time.Duration
	Burst     int64          // a token bucket's capacity; 0 means Count, and at least 1
	Zone      *time.Location // of Calendar and Anchored windows; nil means UTC

	Anchor Instant // of Anchored windows; with 0 they follow the calendar if it has them, and else the epoch
	Months int     // if set, Anchored windows last so many months of the calendar, of which Period is the nominal length
}

// Capacity is the most that an untouched bucket admits at once.
func (l *Limit) Capacity() int64 {
	switch {
	case l.Count == 0:
		return 0
	case l.Algorithm == TokenBucket && l.Burst > 0:
		return l.Burst
	}
	return max(int64(l.Count), 1)
}

// Validate says what is wrong with a limit, if anything. The other methods need a valid one.
func (l *Limit) Validate() error {
	switch {
	case l.Algorithm > Concurrent || l.Align > Anchored:
		return errors.New("the limit's algorithm or alignment is unknown")
	case l.Period < MinPeriod || l.Period > MaxPeriod:
		return fmt.Errorf("the limit's period is %v, and must be from 1ms to 10 years", l.Period)
	case math.IsNaN(l.Count) || l.Count < 0 || l.Count > MaxCount || l.Burst < 0 || l.Burst > MaxCount:
		return errors.New("the limit's count and burst must be from 0 to 2^53")
	case l.Algorithm != TokenBucket && (l.Burst != 0 || l.Count != math.Floor(l.Count)):
		return fmt.Errorf("a %s takes a whole count and no burst", l.Algorithm)
	case l.Algorithm != FixedWindow && l.Align != Epoch:
		return fmt.Errorf("a %s takes no alignment", l.Algorithm)
	case l.Align != Anchored && (l.Anchor != 0 || l.Months != 0):
		return errors.New("only an Anchored window takes an Anchor or Months")
	case l.Anchor < earliestAnchor || l.Anchor > latestAnchor:
		return errors.New("the anchor must lie in the years 0 to 9999")
	case l.Months < 0 || l.Months > int(MaxPeriod/Month) || l.Months != 0 && l.Period != time.Duration(l.Months)*Month && l.Period != time.Duration(l.Months)*(Year/12):
		return errors.New("the period must be as long as its Months, counted in Month or in Year")
	case l.Align == Calendar && !fitsCalendar(l.Period):
		return errors.New("a calendar window's period must be a part of a Day, a Week, a number of Months that divides 12, or a Year")
	}
	return nil
}
