package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// planCounters count what `warn_at` and `align: anchor` do.
type planCounters struct{ warnings, anchors *ruleCounters }

func newPlanCounters(factory promauto.Factory) planCounters {
	return planCounters{
		warnings: newRuleCounters(factory.NewCounterVec(prometheus.CounterOpts{
			Name: "rate_limit_warnings_total",
			Help: "Allowed requests whose answer warned that a limit's warn_at is reached.",
		}, []string{"domain", "rule"})),
		anchors: newRuleCounters(factory.NewCounterVec(prometheus.CounterOpts{
			Name: "rate_limit_anchors_total",
			Help: "Descriptors that met a limit with align: anchor, by whether their weir.anchor was valid, missing or malformed.",
		}, []string{"domain", "rule", "result"})),
	}
}

func (c planCounters) countWarning(domain string, d *limiter.Decision) {
	if warned := d.Warning(); warned != nil {
		c.warnings.get(ruleLabels{domain: domain, rule: warned.Limit.Label}).Inc()
	}
}

// countAnchor counts the valid ones too, so that an alert can go by the share of the others.
func (c planCounters) countAnchor(domain string, l *rules.Limit, sent []rules.Entry) {
	result := "missing"
	if l.Anchor != 0 {
		result = "valid"
	} else if slices.ContainsFunc(sent, func(e rules.Entry) bool { return e.Key == rules.AnchorKey && e.Value != "" }) {
		result = "malformed"
	}
	c.anchors.get(ruleLabels{domain, l.Label, result}).Inc()
}
