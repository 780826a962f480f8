package metrics

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// unknownDomain stands for every domain that the rules do not have.
const unknownDomain = "(unknown)"

// Decisions counts what the limiter decides. It is safe for concurrent use.
type Decisions struct {
	requests         *ruleCounters
	shadowRefusals   *ruleCounters
	duration         prometheus.Histogram
	storageErrors    prometheus.Counter
	shed             prometheus.Counter
	ignoredOverrides prometheus.Counter
	holds            holdCounters
	plans            planCounters
}

func newDecisions(registry prometheus.Registerer) *Decisions {
	factory := promauto.With(registry)
	return &Decisions{
		holds: newHoldCounters(factory),
		plans: newPlanCounters(factory),
		requests: newRuleCounters(factory.NewCounterVec(prometheus.CounterOpts{
			Name: "rate_limit_requests_total",
			Help: "Requests decided, by the limit that mattered most and the reason for the verdict.",
		}, []string{"domain", "rule", "result"})),
		shadowRefusals: newRuleCounters(factory.NewCounterVec(prometheus.CounterOpts{
			Name: "rate_limit_shadow_refusals_total",
			Help: "Descriptors that a limit in shadow mode would have refused.",
		}, []string{"domain", "rule"})),
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "rate_limit_check_duration_seconds",
			Help:    "Time to decide a request, including the wait for the store.",
			Buckets: []float64{.00001, .00005, .0001, .00025, .0005, .001, .0025, .005, .01, .02, .05, .1, .5},
		}),
		storageErrors: factory.NewCounter(prometheus.CounterOpts{
			Name: "rate_limit_storage_errors_total",
			Help: "Requests and reports for which the store could not answer.",
		}),
		shed: factory.NewCounter(prometheus.CounterOpts{
			Name: "rate_limit_shed_requests_total",
			Help: "Requests and reports that were decided without the store because Weir was overloaded.",
		}),
		ignoredOverrides: factory.NewCounter(prometheus.CounterOpts{
			Name: "rate_limit_ignored_overrides_total",
			Help: "Descriptors whose limit override was malformed, and ignored.",
		}),
	}
}

// Observe counts one decision.
func (m *Decisions) Observe(req *limiter.Request, d *limiter.Decision, took time.Duration) {
	labels := ruleLabels{domain: unknownDomain, result: d.Reason.String()}
	if d.Domain != nil {
		labels.domain = d.Domain.Name
	}
	if d.Binding != nil {
		labels.rule = d.Binding.Limit.Label
	}
	if !d.Report {
		m.duration.Observe(took.Seconds())
		m.requests.get(labels).Inc()
		m.plans.countWarning(labels.domain, d)
	}

	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		m.holds.countEvents(labels.domain, o)
		if o.Limit.Align == bucket.Anchored && !d.Statuses[o.Descriptor].Report {
			m.plans.countAnchor(labels.domain, o.Limit, req.Descriptors[o.Descriptor].Entries)
		}
		if o.Exceeded && o.Limit.Shadow {
			m.shadowRefusals.get(ruleLabels{domain: labels.domain, rule: o.Limit.Label}).Inc()
		}
	}
	hasReport := false
	for i := range d.Statuses {
		hasReport = hasReport || d.Statuses[i].Report
		if d.Statuses[i].BadOverride {
			m.ignoredOverrides.Inc()
		}
	}
	if hasReport {
		m.holds.countReport(labels.domain, d)
	}
	if d.Err != nil {
		m.storageErrors.Inc()
	}
	if errors.Is(d.Err, store.ErrOverloaded) {
		m.shed.Inc()
	}
}
