package engine

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func (o *Override) wellFormed() bool {
	return o.Period >= bucket.MinPeriod && o.Period <= bucket.MaxPeriod
}

// apply puts o's rate in place of the deepest enforced limits of a match. Where
// there are none, it adds a limit of the domain's default sort.
func (o *Override) apply(domain *rules.Domain, m *rules.Match) {
	if len(m.Entries) == 0 {
		return
	}
	model := o.model(m)
	isReplaced := func(met rules.Met) bool { return met.Depth == model.Depth && isEnforcedRate(met.Limit) }
	isClosed := func(met rules.Met) bool { return isReplaced(met) && met.Limit.Count == 0 }
	switch {
	case model.Limit == nil || m.Unlimited > model.Depth:
		limit := domain.NewLimit(float64(o.Count), o.Period)
		m.Limits = append(m.Limits, rules.Met{Limit: &limit, Depth: len(m.Entries)})
	case slices.ContainsFunc(m.Limits, isClosed):
		// A limit of 0 is an operator's decision, which no request may lift.
	default:
		limit := model.Limit.WithRate(float64(o.Count), o.Period)
		m.Limits = append(slices.DeleteFunc(m.Limits, isReplaced), rules.Met{Limit: &limit, Depth: model.Depth})
	}
}

func isEnforcedRate(l *rules.Limit) bool { return !l.Shadow && l.Algorithm != bucket.Concurrent }

// model returns the limit that gives the override all but its rate. Of the
// deepest enforced limits, that is the one with the same period, or else the first.
func (o *Override) model(m *rules.Match) (model rules.Met) {
	for _, met := range m.Limits {
		better := met.Depth > model.Depth || met.Depth == model.Depth && met.Limit.Period == o.Period
		if better && isEnforcedRate(met.Limit) {
			model = met
		}
	}
	return model
}
