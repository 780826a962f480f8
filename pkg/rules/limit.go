package rules

import (
	"math"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/quantity"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Limit is one item of a rate_limit. Treat it as read-only.
type Limit struct {
	bucket.Limit
	Name         string
	Label        string   // Name, or else the path to the node with no secret in it
	Replaces     []string // names of limits that this one switches off
	Shadow       bool
	ChargeAlways bool // the cost is recorded even if the request is refused
	// Spared is an exception to ChargeAlways: nothing is recorded if only other limits refuse.
	//
	// Deprecated: exported only for Weir's own packages.
	Spared       bool
	Settled      bool          // the cost is an estimate, which a report replaces
	SettleWithin time.Duration // the max_hold of a Settled limit
	Quota        bool          // it refuses only if the request's other quotas are spent too
	Message      string        // the text of a refusal, if not the default
	WarnAt       float64       // the percentage used from which answers warn, or 0
	Unadvertised bool          // headers tell of it only when it refuses
	Strict       bool          // it is never leased
	Global       bool          // its spending is shared between regions
	OnFailure    store.Policy
	Penalty      *Penalty // nil without one
	// Overrides holds the IDs of the overrides that changed the limit.
	//
	// Deprecated: exported only for Weir's own packages.
	Overrides []string
	Position  Position

	node *Node // nil if the limit is not from a file

	alignment    alignment
	statedPeriod time.Duration // see StatedPeriod; zero if that is Period
}

// StatedPeriod returns the period in which to state the limit's rate. That is Period, unless
// an override has given a token bucket a rate over a longer one, such as 50/hour on a limit per minute.
//
// Deprecated: exported only for Weir's own packages.
func (l *Limit) StatedPeriod() time.Duration { return max(l.statedPeriod, l.Period) }

// Holds reports whether a request keeps something of the limit until it ends: a slot, or an estimate.
func (l *Limit) Holds() bool { return l.Settled || l.Algorithm == bucket.Concurrent }

// MaxHold is how long a limit that Holds waits for a request's report.
func (l *Limit) MaxHold() time.Duration {
	if l.Algorithm == bucket.Concurrent {
		return l.Period
	}
	return l.SettleWithin
}

// NewLimit returns an unnamed limit with the domain's defaults, for a rate
// that comes from a request.
//
// Deprecated: exported only for Weir's own packages.
func (d *Domain) NewLimit(count float64, period time.Duration) Limit {
	l := d.defaultLimit()
	l.Label = "override"
	l.chargeByDefault(d)
	return l.WithRate(count, period)
}

func (d *Domain) defaultLimit() Limit {
	l := Limit{Limit: bucket.Limit{Algorithm: d.algorithm}, alignment: alignment{wanted: bucket.Calendar, zone: d.Zone}}
	if c := d.Compat; c != nil {
		l.alignment.wanted, l.alignment.calendarMonths, l.Quota = bucket.Epoch, c.CalendarMonths, c.Quotas
	}
	return l
}

// chargeByDefault sets how a limit without a `charge` key is charged. Call it
// after the algorithm is set.
func (l *Limit) chargeByDefault(d *Domain) {
	if d.Compat != nil && l.Algorithm == bucket.FixedWindow {
		l.ChargeAlways, l.Spared = true, d.Compat.SpareOthers
	}
}

// Node returns the node that the limit is from, or nil if it is from a request.
//
// Deprecated: exported only for Weir's own packages.
func (l *Limit) Node() *Node { return l.node }

// WithRate returns the limit with another count and period, and the default burst.
//
// Deprecated: exported only for Weir's own packages.
func (l *Limit) WithRate(count float64, period time.Duration) Limit {
	out := *l
	out.Burst = 0
	if out.Algorithm != bucket.TokenBucket {
		count = math.Floor(count)
	}
	unit := period // a request does not say in which unit it was written
	if out.alignment.isWritten && period%bucket.Month == 0 {
		unit = bucket.Month
	} else if !slices.Contains([]time.Duration{bucket.Day, bucket.Week, bucket.Month, bucket.Year}, period) {
		unit = 0
	}
	out.setRate(quantity.Rate{Count: count, Period: period, Unit: unit})
	return out
}

// setRate sets the count and period, and the alignment that follows from them.
func (l *Limit) setRate(r quantity.Rate) {
	l.Count, l.Period, l.statedPeriod = r.Count, r.Period, 0
	l.Align, l.Zone, l.Months = bucket.Epoch, nil, 0
	if l.Algorithm == bucket.FixedWindow {
		l.Align = l.alignment.of(r)
	}
	if l.Align == bucket.Calendar || l.Align == bucket.Anchored {
		l.Zone = l.alignment.zone
	}
	if l.Align == bucket.Anchored {
		l.Months = r.Months()
	}
}

// sharesBucket reports whether two limits of one node would count in the same place.
func (l *Limit) sharesBucket(o *Limit) bool {
	return l.Algorithm == o.Algorithm && (l.Period == o.Period || l.Algorithm == bucket.Concurrent) && l.Align == o.Align && l.Shadow == o.Shadow
}
