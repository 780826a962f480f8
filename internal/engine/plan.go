package engine

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Plan is what a request claims of its limits, and what is asked of the stores for that.
type Plan struct {
	Domain  *rules.Domain
	Claims  []Claim       // none if a list decides, or if nothing limits the request
	Charges store.Request // the claims' charges, with those on one bucket merged

	banned bool   // Claims holds only the banned ones, and Charges only what is paid regardless
	holds  bool   // some charge takes or ends a hold
	ticket Ticket // of the holds that the request would take
}

// A Claim is one descriptor's demand on one limit that it meets.
type Claim struct {
	Limit      *rules.Limit
	Descriptor int   // its index in the request
	Depth      int   // how many of the descriptor's entries lead to the limit
	Cost       int64 // negative for a refund
	Refund     bool  // also when the cost is 0
	Report     bool  // it has no say in the verdict

	Charge store.Bucket // what the claim would ask of the stores by itself
	merged int          // the index in Plan.Charges of the charge that it became part of

	Standing
}

// BucketOf returns the charge that c became part of, and so its result.
func (p *Plan) BucketOf(c *Claim) *store.Bucket { return &p.Charges.Buckets[c.merged] }

// A planner makes one plan after another in the same memory.
type planner struct {
	match    rules.Match
	replaced []string // the names of limits that the request's rules switch off
	namer    namer
}

// plan makes a call's plan, and fills in the part of its verdict that needs no store.
func (p *planner) plan(call *Call, translator Translator) {
	req, plan, verdict := &call.Request, &call.Plan, &call.Verdict
	*plan = Plan{Domain: req.Domain, Claims: plan.Claims[:0], Charges: store.Request{Buckets: plan.Charges.Buckets[:0]}}
	verdict.reset(len(req.Descriptors))
	p.replaced = p.replaced[:0]

	listing := rules.Unlisted
	for i := range req.Descriptors {
		descriptor := &req.Descriptors[i]
		descriptor.readTicket()
		verdict.Statuses[i].Report, verdict.Statuses[i].HasTicket = descriptor.Report, descriptor.endsHolds()
		verdict.Report = descriptor.Report && (i == 0 || verdict.Report)
		switch {
		case req.Domain == nil:
			verdict.Statuses[i].Unmatched = true
		case descriptor.Limit != nil:
			met := rules.Met{Limit: descriptor.Limit, Depth: len(descriptor.Entries)}
			p.addClaim(call, i, &rules.Match{Entries: descriptor.Entries, Cost: 1}, met)
		default:
			listing = max(listing, p.planDescriptor(call, i, translator))
		}
	}
	if listing != rules.Unlisted {
		plan.Claims = slices.DeleteFunc(plan.Claims, func(c Claim) bool { return !req.Descriptors[c.Descriptor].endsHolds() })
		verdict.decideByList(listing)
		if len(plan.Claims) == 0 {
			return
		}
	}
	if len(p.replaced) > 0 {
		plan.Claims = slices.DeleteFunc(plan.Claims, p.isReplaced)
	}
	translator.Claims(plan)
	plan.mergeCharges()
}

// planDescriptor adds the claims of descriptor i, unless a list holds it.
func (p *planner) planDescriptor(call *Call, i int, translator Translator) rules.Listing {
	domain, m := call.Request.Domain, &p.match
	descriptor, status := &call.Request.Descriptors[i], &call.Verdict.Statuses[i]
	domain.Match(descriptor.Entries, m)
	switch {
	case m.Listing == rules.Unlisted:
	case descriptor.endsHolds():
		m.MeetLimits()
	case descriptor.Report:
		return rules.Unlisted // a listed client is not counted, and a report refuses nothing
	default:
		status.Refused = m.Listing == rules.Blacklisted
		return m.Listing
	}
	switch o := descriptor.Override; {
	case o == nil:
	case o.wellFormed():
		translator.BeforeOverride(domain, m)
		o.apply(domain, m)
	default:
		status.BadOverride = true
	}
	m.ApplyOverrides() // those that operators have added at run time
	m.ApplyAnchor()
	status.Unlimited = len(m.Limits) == 0 && m.Unlimited > 0
	status.Unmatched = len(m.Limits) == 0 && m.Unlimited == 0
	p.replaced = append(p.replaced, m.Replaces...)
	for _, met := range m.Limits {
		p.addClaim(call, i, m, met)
	}
	return rules.Unlisted
}

func (p *planner) addClaim(call *Call, i int, m *rules.Match, met rules.Met) {
	descriptor, limit := &call.Request.Descriptors[i], met.Limit
	if descriptor.Report && !descriptor.touches(limit) {
		return
	}
	call.Plan.Claims = append(call.Plan.Claims, Claim{})
	c := &call.Plan.Claims[len(call.Plan.Claims)-1]
	c.Limit, c.Descriptor, c.Depth = limit, i, m.GivenDepth(met)
	c.Cost, c.Refund, c.Report = descriptor.costOn(limit, call.Request.Cost, m.Cost), descriptor.Refund, descriptor.Report

	b := &c.Charge
	b.Key, b.Group = p.namer.name(call.Request.Domain, m, met)
	b.Limit, b.Cost, b.Strict, b.OnFailure = &limit.Limit, c.Cost, limit.Strict, limit.OnFailure
	b.SetKind(c.kind(descriptor))
	if b.Kind().Holds() {
		b.Holder = call.Plan.holderFor(c, descriptor)
	}
	if limit.Global {
		b.SetScope(store.Global)
	}
}

// kind is the kind of charge that a claim's rule and cost call for.
func (c *Claim) kind(d *Descriptor) store.Kind {
	always := c.Limit.ChargeAlways
	mayRefuse := !c.Limit.Shadow && !c.Refund // not even a refund of nothing is refused
	switch {
	case c.Cost < 0 && (always || c.Limit.Settled):
		return store.Undo // the bucket may be in debt, which a Refund would forgive
	case c.Cost < 0:
		return store.Refund
	case c.Report:
		return c.reportKind(d.HasCost)
	case c.Limit.Holds() && mayRefuse:
		return store.Hold
	case c.Limit.Holds():
		return store.TrialHold
	case always && mayRefuse:
		return store.Meter
	case always:
		return store.Book
	case mayRefuse:
		return store.Spend
	}
	return store.Trial
}

func (p *planner) isReplaced(c Claim) bool {
	return c.Limit.Name != "" && slices.Contains(p.replaced, c.Limit.Name)
}
