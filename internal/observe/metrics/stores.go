package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// Trips measures the round trips to Redis.
type Trips struct{ duration, size prometheus.Histogram }

func newTrips(registry prometheus.Registerer) *Trips {
	factory := promauto.With(registry)
	return &Trips{
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "rate_limit_redis_duration_seconds",
			Help:    "Time of a round trip that Redis answered.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .02, .05, .1, .5},
		}),
		size: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "rate_limit_redis_batch_size",
			Help:    "Requests that shared a round trip to Redis.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 10),
		}),
	}
}

// Observe counts one round trip.
func (m *Trips) Observe(requests int, took time.Duration) {
	m.duration.Observe(took.Seconds())
	m.size.Observe(float64(requests))
}

// WatchStores reports the limiter's stores at each scrape.
func (m *Metrics) WatchStores(stats func() limiter.Stats) {
	m.Registry.MustRegister(unchecked(func(out chan<- prometheus.Metric) {
		gauge := func(name, help string, value int, labels prometheus.Labels) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, float64(value))
		}
		counter := func(name, help string, value uint64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.CounterValue, float64(value))
		}
		s := stats()
		gauge("rate_limit_memory_buckets", "Buckets in memory: the embedded store's, or those kept for an outage of Redis.", s.Memory.Buckets, nil)
		counter("rate_limit_memory_evictions_total", "Buckets in memory that were forgotten to make room.", s.Memory.Evictions)
		counter("rate_limit_local_decisions_total", "Requests that the fast path decided without Redis.", s.FastPath.Local)
		counter("rate_limit_forwarded_decisions_total", "Requests that the fast path passed on to Redis.", s.FastPath.Forwarded)
		counter("rate_limit_leased_tokens_total", "Tokens paid for in advance.", s.FastPath.Leased)
		counter("rate_limit_unused_leased_tokens_total", "Leased tokens that were not spent.", s.FastPath.Unused)
		gauge("rate_limit_write_back_pending_buckets", "Buckets whose spending waits to be written back to Redis.", s.WriteBack.Pending, nil)
		counter("rate_limit_write_back_tokens_total", "Tokens admitted without Redis, and written back to it.", s.WriteBack.Written)
		counter("rate_limit_write_back_unknown_tokens_total", "Tokens admitted without Redis, and left out because it may already have them.", s.WriteBack.Unknown)
		counter("rate_limit_write_back_dropped_tokens_total", "Tokens admitted without Redis, and forgotten to make room.", s.WriteBack.Dropped)
		gauge("rate_limit_write_back_pending_reports", "Reports that Redis has missed, and that wait for it.", s.WriteBack.Reports, nil)
		counter("rate_limit_write_back_dropped_reports_total", "Reports that Redis has missed, and that had no room to wait.", s.WriteBack.DroppedReports)
		counter("rate_limit_refund_log_overflows_total", "Times that word of resets or refunds between replicas was lost.", s.RefundLogOverflows)
		gauge("rate_limit_active_bans", "Bans in force. Every replica reports them all.", s.ActiveBans, nil)
		counter("rate_limit_bans_total", "Bans that this replica decided.", s.StartedBans)
		if s.Replicas > 0 {
			gauge("rate_limit_replicas", "Replicas that share each limit in an outage.", s.Replicas, nil)
		}
		for _, shard := range s.Shards {
			open := 0
			if shard.Err != nil {
				open = 1
			}
			gauge("rate_limit_circuit_breaker_state", "Whether a Redis shard's breaker is open (1) or closed (0).", open, prometheus.Labels{"shard": shard.Addr})
		}
	}))
}

// An unchecked collector describes nothing in advance, so its labels may come and go.
type unchecked func(chan<- prometheus.Metric)

func (unchecked) Describe(chan<- *prometheus.Desc) {}

func (collect unchecked) Collect(out chan<- prometheus.Metric) { collect(out) }
