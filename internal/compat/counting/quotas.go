package counting

import (
	"github.com/weir-ratelimit/weir/internal/engine"
	"github.com/weir-ratelimit/weir/pkg/store"
)

func isQuota(c *engine.Claim) bool { return c.Limit.Quota && !c.Limit.Shadow && !c.Report }

func hasQuotas(p *engine.Plan) bool {
	for i := range p.Claims {
		if isQuota(&p.Claims[i]) {
			return true
		}
	}
	return false
}

// neverRefuseAlone gives a quota's charge the kind that is paid alike, but cannot refuse.
func neverRefuseAlone(charge *store.Bucket) {
	switch charge.Kind() {
	case store.Spend:
		charge.SetKind(store.Trial)
	case store.Meter:
		charge.SetKind(store.Book)
	case store.Hold:
		charge.SetKind(store.TrialHold)
	}
}

// firstQuotaBack returns nil unless every descriptor with a quota is refused.
// Then it returns the binding claim of the one that has room again first.
func firstQuotaBack(p *engine.Plan) (first *engine.Claim) {
	for i := range p.Claims {
		if !isQuota(&p.Claims[i]) {
			continue
		}
		binding := bindingOf(p, p.Claims[i].Descriptor)
		if !binding.Exceeded {
			return nil
		}
		if first == nil || binding.RetryAfter < first.RetryAfter {
			first = binding
		}
	}
	return first
}

func bindingOf(p *engine.Plan, descriptor int) (binding *engine.Claim) {
	for i := range p.Claims {
		if c := &p.Claims[i]; c.Descriptor == descriptor && c.Outranks(binding) {
			binding = c
		}
	}
	return binding
}

// markAdvisory takes the spent quotas out of the verdict. If all are spent, the
// one that is back first stays in, since the request will pass again with it.
func markAdvisory(p *engine.Plan) {
	first := firstQuotaBack(p)
	for i := range p.Claims {
		c := &p.Claims[i]
		c.Advisory = isQuota(c) && c.Exceeded && c != first
	}
}
