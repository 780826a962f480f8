package engine

import "github.com/weir-ratelimit/weir/pkg/store"

// mergeCharges builds the request to the stores. Tokens that are given back and reports
// come first, so that they make room for a cost on the same bucket.
func (p *Plan) mergeCharges() {
	for _, givingBack := range [...]bool{true, false} {
		first := len(p.Charges.Buckets)
		for i := range p.Claims {
			if c := &p.Claims[i]; c.Charge.ComesFirst() == givingBack {
				c.merged = p.addCharge(first, &c.Charge)
			}
		}
	}
}

// addCharge merges a charge into the one on the same bucket, looking from index
// first on, or else appends it. It returns the index.
func (p *Plan) addCharge(first int, charge *store.Bucket) int {
	for i := first; i < len(p.Charges.Buckets); i++ {
		if into := &p.Charges.Buckets[i]; into.Key == charge.Key && !areApart(into, charge) {
			merge(into, charge)
			return i
		}
	}
	p.Charges.Buckets = append(p.Charges.Buckets, *charge)
	return len(p.Charges.Buckets) - 1
}

// areApart reports whether two charges that come first on one bucket must stay two:
// a report and a refund, or the reports of two requests.
func areApart(a, b *store.Bucket) bool {
	if !a.Kind().EndsHolds() && !b.Kind().EndsHolds() {
		return false
	}
	return a.Holder == nil || b.Holder == nil || a.Holder.Ticket != b.Holder.Ticket
}

// merge charges a bucket that is reached twice only once: at the larger cost,
// under the smaller limit, and able to refuse if either charge was.
func merge(into, other *store.Bucket) {
	cost := max(into.Cost, other.Cost)
	if cost < 0 {
		cost = min(into.Cost, other.Cost)
	}
	canRefuse := into.Terms().CanRefuse || other.Terms().CanRefuse
	holding := *moreHolding(into, other)
	if other.Limit.Capacity() < into.Limit.Capacity() {
		*into = *other
	}
	into.Cost = cost
	if holding.Holder != nil {
		into.Holder = holding.Holder
		into.SetKind(holding.Kind())
	}
	switch kind := into.Kind(); {
	case canRefuse && kind == store.Trial:
		into.SetKind(store.Spend)
	case canRefuse && kind == store.Book:
		into.SetKind(store.Meter)
	case canRefuse && kind == store.TrialHold:
		into.SetKind(store.Hold)
	}
}

// moreHolding returns the one of two charges that does more with holds:
// one with a ticket rather than one that only checks, and a Settle rather than a Release.
func moreHolding(a, b *store.Bucket) *store.Bucket {
	if a.Holder == nil || b.Kind() == store.Settle || b.Holder != nil && b.Holder.Ticket != (store.Ticket{}) && a.Kind() != store.Settle {
		return b
	}
	return a
}
