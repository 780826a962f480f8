package metrics

import (
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// maxSeries bounds the series of one metric that name a rule.
	maxSeries = 2000
	// overflow stands for the domain and the rule in any series beyond maxSeries.
	overflow = "(other)"
)

// ruleLabels names a series. The result is its last label, and empty for a metric with only a domain and a rule.
type ruleLabels struct{ domain, rule, result string }

type counterTable map[ruleLabels]prometheus.Counter

// ruleCounters finds a vector's counters without a lock or an allocation. Its table
// is never changed, only replaced by a copy with one more series. That costs
// little, because new series are rare and their number is bounded.
type ruleCounters struct {
	vector *prometheus.CounterVec
	table  atomic.Pointer[counterTable]
	adding sync.Mutex

	withoutRule bool // the vector has no such label
}

func newRuleCounters(vector *prometheus.CounterVec) *ruleCounters {
	c := &ruleCounters{vector: vector}
	c.table.Store(&counterTable{})
	return c
}

func (c *ruleCounters) get(labels ruleLabels) prometheus.Counter {
	if counter, _ := c.table.Load().find(labels); counter != nil {
		return counter
	}
	c.adding.Lock()
	defer c.adding.Unlock()
	// Look again, since another request may have added it in the meantime.
	counter, labels := c.table.Load().find(labels)
	if counter == nil {
		counter = c.vector.WithLabelValues(labels.values(c.withoutRule)...)
		grown := maps.Clone(*c.table.Load())
		grown[labels] = counter
		c.table.Store(&grown)
	}
	return counter
}

// find returns the counter for the labels, or else nil and the labels to add it under.
func (t counterTable) find(labels ruleLabels) (prometheus.Counter, ruleLabels) {
	if counter := t[labels]; counter != nil || len(t) < maxSeries {
		return counter, labels
	}
	labels.domain, labels.rule = overflow, overflow
	return t[labels], labels
}

func (l ruleLabels) values(withoutRule bool) []string {
	// The Prometheus client panics on a value that is not UTF-8.
	const replacement = string(utf8.RuneError)
	values := []string{strings.ToValidUTF8(l.domain, replacement)}
	if !withoutRule {
		values = append(values, strings.ToValidUTF8(l.rule, replacement))
	}
	if l.result != "" {
		values = append(values, l.result)
	}
	return values
}
