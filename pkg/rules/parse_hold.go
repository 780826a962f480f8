package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/quantity"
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
	text, ok := p.text(f)
	if !ok {
		return DefaultMaxHold
	}
	maxHold, _, bad := quantity.ParsePeriod(strings.TrimSpace(text))
	if bad != nil || maxHold > longestHold {
		p.fail(f.value, "`max_hold` must be a time from 1ms to 7 days, with its unit", "give the time that the longest request takes, such as `30s` or `10m`")
	}
	return maxHold
}

const concurrentHint = "to limit requests in flight, write `rate_limit: {concurrent: 3}`, with no rate or algorithm"

// meansConcurrent reports whether a text that is wrong in its place, such as the rate `3 at once`, asks for a concurrent limit.
func meansConcurrent(text string) bool {
	text = strings.NewReplacer("_", " ", "-", " ").Replace(strings.ToLower(text))
	return slices.ContainsFunc([]string{"concurren", "at once", "in flight", "inflight", "parallel"}, func(word string) bool { return strings.Contains(text, word) })
}

// refuseMiswrittenConcurrent reports whether the limit asks for slots under a key of a rate, or with no number. Its other mistakes would only be echoes.
func (p *parser) refuseMiswrittenConcurrent(m mapping) bool {
	for _, name := range []string{"rate", "algorithm", "unit"} {
		if f := m.get(name); f.present() && meansConcurrent(f.value.Value) {
			p.fail(f.value, quoted(f.value.Value)+" is no "+name, concurrentHint)
			return true
		}
	}
	hasRate := m.get("rate").present() || m.get("unit").present() || m.get("requests_per_unit").present()
	if key := m.get("concurrent").key; key != nil && !hasRate {
		p.fail(key, "`concurrent` has no value", "give the number of requests that may run at once, such as `concurrent: 3`")
		return true
	}
	return false
}
