package rules

import (
	"cmp"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// DefaultMaxHold is how long a hold lasts without a report, unless its limit says otherwise.
const DefaultMaxHold = 5 * time.Minute

const (
	longestHold = 7 * bucket.Day
	mostSlots   = 1_000_000
)

// readConcurrent reads what is left of a limit that has `concurrent`.
func (p *parser) readConcurrent(l *Limit, m mapping) {
	for _, f := range m.fields {
		if hint := whyNotConcurrent(f.name); hint != "" && f.present() {
			p.fail(f.key, quoted(f.name)+" cannot stand beside `concurrent`", hint)
		}
	}
	if l.Global {
		p.fail(m.get("scope").value, "a `concurrent` limit cannot have `scope: global`", "regions do not hear of each other's slots; give each region its own number")
	}
	if l.OnFailure == store.Local {
		p.fail(m.get("on_failure").value, "a `concurrent` limit cannot have `on_failure: local`",
			"a request's report may reach another replica, so nothing is held without Redis; use `allow` or `deny`")
	}
	slots, _ := p.integer(m.get("concurrent"), 0, mostSlots)
	l.Limit = bucket.Limit{Algorithm: bucket.Concurrent, Count: float64(slots), Period: p.readMaxHold(m)}
}

// whyNotConcurrent returns the hint for a key that only a rate takes, and otherwise nothing.
func whyNotConcurrent(key string) string {
	switch key {
	case "rate", "requests_per_unit", "unit":
		return "to have both, list two limits: `rate_limit: [{concurrent: 3}, 100/minute]`"
	case "algorithm", "burst", "align", "charge":
		return "remove it: each request takes one slot, until it ends"
	}
	return ""
}

// readCharge reads `charge`, and the `max_hold` that goes with one of its words.
func (p *parser) readCharge(d *Domain, l *Limit, m mapping) {
	const always, settled = 1, 2
	f := m.get("charge")
	charge, known := p.choice(f)
	if !known {
		l.chargeByDefault(d)
	}
	switch maxHold := m.get("max_hold"); {
	case known && charge == settled:
		l.Settled, l.SettleWithin = true, p.readMaxHold(m)
	case maxHold.present() && known == f.present():
		p.fail(maxHold.key, "`max_hold` has no meaning for a limit that holds nothing", "remove it, or set `charge: settled`")
	case known:
		l.ChargeAlways = charge == always
	}
}

func (p *parser) readMaxHold(m mapping) time.Duration {
	f := m.get("max_hold")
	maxHold := cmp.Or(p.duration(f), DefaultMaxHold)
	if maxHold > longestHold {
		p.fail(f.value, "`max_hold` may be 7 days at most", "give the time that the longest request takes, such as `10m`")
	}
	return maxHold
}
