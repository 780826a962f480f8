package insight

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// Collector exports a replica's tallies and its store's state to Prometheus. Its
// labels name only rules and shards, so the number of series is bounded.
type Collector struct {
	Insight *Insight
	Store   *StoreProbe
}

// Describe describes nothing in advance, so that series may come and go.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	send := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value)
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	hottest, utilization := c.Insight.gauges()
	send(gauge, "rate_limit_hottest_key_requests_per_second", "Requests that this replica decided for its busiest bucket, over 5 seconds.", hottest, nil)
	for rule, share := range utilization {
		send(gauge, "rate_limit_utilization", "The share that is spent of a limit's fullest bucket, from 0 to 1.", share,
			prometheus.Labels{"domain": rule.Domain, "rule": rule.Limit})
	}
	for rule, fullest := range c.Insight.fullestSlots() {
		labels := prometheus.Labels{"domain": rule.Domain, "rule": rule.Limit}
		send(gauge, "rate_limit_slots_in_use", "Slots in use in the fullest bucket of a concurrent limit that this replica saw in the last 1 to 2 minutes.", float64(fullest.inUse), labels)
		send(gauge, "rate_limit_slots", "Slots that the bucket of rate_limit_slots_in_use has.", float64(fullest.limit), labels)
	}

	state := c.Store.State(context.Background())
	// The sum is left out while a shard does not answer. Otherwise it would drop, and
	// the shard's return would look like a surge of new keys.
	if !slices.ContainsFunc(state.Shards, func(s Shard) bool { return !s.Measured }) {
		send(gauge, "rate_limit_active_keys", "Keys in the store. Replicas that share a Redis report the same number.", float64(state.Keys), nil)
	}
	for _, s := range state.Shards {
		if !s.Measured {
			continue
		}
		shard := prometheus.Labels{"shard": validUTF8(s.Addr)}
		send(counter, "rate_limit_redis_evicted_keys_total", "Keys that a Redis shard has evicted for lack of memory.", float64(s.Evictions), shard)
		send(gauge, "rate_limit_redis_memory_bytes", "Memory that a Redis shard uses.", float64(s.MemoryBytes), shard)
		send(gauge, "rate_limit_redis_replication_lag_seconds", "Time since a Redis shard heard from its slowest replica; 0 without replicas.", float64(s.LagSeconds), shard)
	}
}

// gauges returns the busiest bucket's rate, and each limit's highest utilization.
// Limits with the same domain and label count as one, as in the other metrics.
func (in *Insight) gauges() (hottest float64, utilization map[Rule]float64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	now := in.collectLocked()
	utilization = map[Rule]float64{}
	for _, tally := range in.tallies.sumRules(now) {
		rule := labelsOf(tally.rule)
		utilization[rule] = max(utilization[rule], tally.fullest.utilization(now))
	}
	if len(utilization) > maxListedRules {
		fullestFirst := slices.SortedFunc(maps.Keys(utilization), func(a, b Rule) int {
			return cmp.Or(cmp.Compare(utilization[b], utilization[a]), cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Limit, b.Limit))
		})
		for _, rule := range fullestFirst[maxListedRules:] {
			delete(utilization, rule)
		}
	}
	return in.tallies.hottest, utilization
}

// labelsOf keeps only what names a rule in a metric.
func labelsOf(r Rule) Rule { return Rule{Domain: validUTF8(r.Domain), Limit: validUTF8(r.Limit)} }

// validUTF8 makes text safe as a label. The Prometheus client panics on one that is not UTF-8.
func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
