// Package stats counts decisions under envoyproxy/ratelimit's metric names,
// for statsd, DogStatsD or Prometheus.
//
// A request only adds to counters in memory. Sinks read them later, so a slow
// or absent sink delays nobody.
package stats

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

const (
	servicePrefix = "ratelimit.service."
	callPrefix    = "ratelimit_server.ShouldRateLimit."
	responseTime  = callPrefix + "response_time"
)

// Stats is an envoy.Observer. It is safe for concurrent use.
type Stats struct {
	cfg      Config
	table    *table
	pusher   *pusher              // nil unless the sink is statsd or DogStatsD
	registry *prometheus.Registry // empty unless the sink is Prometheus
	timer    prometheus.Observer  // of milliseconds; nil if nobody wants them

	requests, redisErrors, serviceErrors, loads, loadErrors, shadowed *counter
}

// New checks cfg and reads its mapper file. It opens no connection.
func New(cfg Config) (*Stats, error) {
	t := newTable(cmp.Or(cfg.MaxPaths, defaultMaxPaths))
	s := &Stats{
		cfg: cfg, table: t, registry: prometheus.NewRegistry(),
		requests:      t.fixed(callPrefix + "total_requests"),
		redisErrors:   t.fixed(servicePrefix + "call.should_rate_limit.redis_error"),
		serviceErrors: t.fixed(servicePrefix + "call.should_rate_limit.service_error"),
		loads:         t.fixed(servicePrefix + "config_load_success"),
		loadErrors:    t.fixed(servicePrefix + "config_load_error"),
		shadowed:      t.fixed(servicePrefix + "global_shadow_mode"),
	}
	var err error
	switch cfg.Sink {
	case Statsd, DogStatsD:
		s.pusher, err = newPusher(cfg, t)
		if err == nil {
			s.timer = &s.pusher.times
		}
	case Prometheus:
		s.timer, err = export(cfg, t, s.registry)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Run sends the stats to statsd or DogStatsD until ctx ends, and then once
// more. With another sink it only waits.
func (s *Stats) Run(ctx context.Context) {
	if s.pusher == nil {
		<-ctx.Done()
		return
	}
	s.pusher.run(ctx)
}

// Handler serves the stats to Prometheus, along with those of also.
func (s *Stats) Handler(also ...prometheus.Gatherer) http.Handler {
	// A mapper file may give one name to two kinds of metric. The rest are served even so.
	options := promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}
	return promhttp.HandlerFor(append(prometheus.Gatherers{s.registry}, also...), options)
}

// ConfigLoaded counts a version of the rules that came into force.
func (s *Stats) ConfigLoaded() {
	s.table.forgetNodes()
	s.loads.add(1)
}

// ConfigFailed counts a version of the rules that was rejected.
func (s *Stats) ConfigFailed() { s.loadErrors.add(1) }

// ServiceError counts a call that got an error in place of a decision.
func (s *Stats) ServiceError() {
	s.requests.add(1)
	s.serviceErrors.add(1)
}

// Observe counts a decision. Of a report, which is no request, it counts only a failure of Redis.
func (s *Stats) Observe(req *limiter.Request, d *limiter.Decision, took time.Duration) {
	if s.cfg.Sink == None {
		return
	}
	if d.Err != nil {
		s.redisErrors.add(1)
	}
	if d.Report {
		return
	}
	s.requests.add(1)
	if s.timer != nil {
		s.timer.Observe(float64(took) / float64(time.Millisecond))
	}
	if s.cfg.ShadowMode && !d.Allowed() {
		s.shadowed.add(1)
	}
	if d.Domain == nil {
		s.table.unknownDomain(req.Domain).add(int64(len(req.Descriptors) - countReports(d)))
		return
	}
	for rest := d.Outcomes; len(rest) > 0; {
		var o *limiter.Outcome
		o, rest = nextRule(rest)
		if !d.Statuses[o.Descriptor].Report {
			s.table.rule(d.Domain, o, req.Descriptors[o.Descriptor].Entries).count(o, s.cfg.NearLimitRatio)
		}
	}
}

func countReports(d *limiter.Decision) (n int) {
	for i := range d.Statuses {
		if d.Statuses[i].Report {
			n++
		}
	}
	return n
}

// nextRule takes the outcomes of one rule off the front, and returns the one
// that matters most. A rule with several limits has one name, so it counts once.
func nextRule(outcomes []limiter.Outcome) (worst *limiter.Outcome, rest []limiter.Outcome) {
	worst, rest = &outcomes[0], outcomes[1:]
	for ; len(rest) > 0 && rest[0].Descriptor == worst.Descriptor && rest[0].Limit.Node() == worst.Limit.Node(); rest = rest[1:] {
		o := &rest[0]
		if cmp.Or(cmp.Compare(gravity(o), gravity(worst)), cmp.Compare(worst.Remaining, o.Remaining)) > 0 {
			worst = o
		}
	}
	return worst, rest
}

func gravity(o *limiter.Outcome) int {
	switch {
	case !o.Exceeded:
		return 0
	case o.Limit.Shadow:
		return 1
	}
	return 2
}

// count divides an outcome's cost between the rule's stats.
func (r *ruleCounters) count(o *limiter.Outcome, nearRatio float32) {
	if o.Cost < 0 {
		r[totalNegativeHits].add(-o.Cost)
		return
	}
	r[totalHits].add(o.Cost)
	limit := o.Limit.Capacity()
	// In float32, as envoyproxy/ratelimit has it: the two round differently.
	nearFrom := int64(float32(limit) * nearRatio)
	near := min(o.Spent, limit) - max(o.Spent-o.Cost, nearFrom)
	if !o.Exceeded {
		r[withinLimit].add(o.Cost)
		r[nearLimit].add(near)
		return
	}
	over := o.Cost
	if o.Limit.ChargeAlways && !o.Banned && o.Spent > limit { // the cost was recorded, and part of it may have fitted
		over = min(o.Cost, o.Spent-limit)
		r[nearLimit].add(near)
	}
	r[overLimit].add(over)
	if o.Limit.Shadow {
		r[shadowMode].add(over)
	}
}

// joinTags writes each tag as before, its key, between and its value, by key.
func joinTags(tags map[string]string, before, between string) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if value := tags[key]; key != "" && value != "" {
			text.WriteString(before + clean(key) + between + strings.ReplaceAll(clean(value), ".", "_"))
		}
	}
	return text.String()
}
