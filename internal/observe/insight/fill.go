package insight

import (
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A fill is how a bucket stood at one moment.
type fill struct {
	limit     *rules.Limit
	key       store.Key
	at        time.Time
	remaining int64 // -1 if unknown
	fullAfter time.Duration
}

func (h hit) fill(s *sample) fill {
	return fill{limit: h.limit, key: h.key, at: s.at, remaining: h.remaining, fullAfter: h.fullAfter}
}

// utilization is the part of the bucket that is spent at now, from 0 to 1. It
// assumes that nothing more has been spent since f.at.
func (f fill) utilization(now time.Time) float64 {
	if f.limit == nil || f.remaining < 0 || f.limit.Capacity() == 0 {
		return 0
	}
	elapsed := max(now.Sub(f.at), 0)
	if elapsed >= f.fullAfter || f.limit.Algorithm == bucket.Concurrent && elapsed >= slotsSeenFor {
		return 0
	}
	capacity := float64(f.limit.Capacity())
	spent := capacity - float64(f.remaining)
	if f.limit.Algorithm == bucket.TokenBucket {
		// It refills evenly, so the time that it still needs says how much is spent.
		spent = min(spent, f.limit.Count*float64(f.fullAfter-elapsed)/float64(f.limit.Period))
	}
	return max(spent/capacity, 0)
}

// keepFuller replaces f with other if that is a later state of the same bucket, or
// another bucket whose utilization is at least as high.
func (f *fill) keepFuller(other fill, now time.Time) {
	var replace bool
	if f.key == other.key {
		replace = !other.at.Before(f.at)
	} else {
		replace = other.utilization(now) >= f.utilization(now)
	}
	if replace {
		*f = other
	}
}
