package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// holdCounters count what becomes of holds, and the reports that end them.
type holdCounters struct{ events, reports *ruleCounters }

func newHoldCounters(factory promauto.Factory) holdCounters {
	reports := newRuleCounters(factory.NewCounterVec(prometheus.CounterOpts{
		Name: "rate_limit_reports_total",
		Help: "Calls that reported the end of a request. A stray one has a ticket, and meets no limit that holds.",
	}, []string{"domain", "result"}))
	reports.withoutRule = true
	return holdCounters{
		reports: reports,
		events: newRuleCounters(factory.NewCounterVec(prometheus.CounterOpts{
			Name: "rate_limit_holds_total",
			Help: "Holds that were taken, ended or found lapsed, and reports that were late or found no hold.",
		}, []string{"domain", "rule", "event"})),
	}
}

func (c holdCounters) countEvents(domain string, o *limiter.Outcome) {
	if o.Event != limiter.NoHoldEvent {
		c.events.get(ruleLabels{domain, o.Limit.Label, o.Event.String()}).Inc()
	}
	if o.Lapsed > 0 {
		c.events.get(ruleLabels{domain, o.Limit.Label, "lapsed"}).Add(float64(o.Lapsed))
	}
}

func (c holdCounters) countReport(domain string, d *limiter.Decision) {
	c.reports.get(ruleLabels{domain: domain, result: reportResult(d)}).Inc()
}

// reportResult judges all of a call's reports together. Envoy sends the ticket with
// each descriptor that is wired for it, and it is enough that one of them holds.
func reportResult(d *limiter.Decision) string {
	result := "ignored"
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		switch status := &d.Statuses[o.Descriptor]; {
		case status.HasTicket && o.Limit.Holds():
			return "matched"
		case status.Report:
			result = "charged"
		}
	}
	for i := range d.Statuses {
		if d.Statuses[i].HasTicket {
			return "stray"
		}
	}
	return result
}
