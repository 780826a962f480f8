package limiter

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

func (d *Decision) reset(descriptors int) {
	d.Reason, d.Domain, d.Binding, d.Err, d.now = NoLimit, nil, nil, nil, 0
	d.Statuses = slices.Grow(d.Statuses[:0], descriptors)[:descriptors]
	clear(d.Statuses)
	d.Outcomes, d.work.charges, d.work.replaced = d.Outcomes[:0], d.work.charges[:0], d.work.replaced[:0]
}

// plan finds the limits that req meets, and builds the store's request. If a
// list decides, or nothing limits the request, it leaves no outcomes.
func (d *Decision) plan(req *Request) {
	if d.Domain == nil {
		for i := range d.Statuses {
			d.Statuses[i].Unmatched = true
		}
		return
	}
	m, listing := &d.work.match, rules.Unlisted
	for i := range req.Descriptors {
		descriptor, status := &req.Descriptors[i], &d.Statuses[i]
		d.Domain.Match(descriptor.Entries, m)
		if m.Listing != rules.Unlisted {
			listing, status.Refused = max(listing, m.Listing), m.Listing == rules.Blacklisted
			continue
		}
		if descriptor.Override != nil {
			status.BadOverride = !d.override(descriptor.Override)
		}
		m.ApplyOverrides()
		status.Unlimited = len(m.Limits) == 0 && m.Unlimited > 0
		status.Unmatched = len(m.Limits) == 0 && m.Unlimited == 0
		d.work.replaced = append(d.work.replaced, m.Replaces...)
		cost := descriptor.signedCost(req.Cost, m.Cost)
		for _, met := range m.Limits {
			charge := d.addCharge(met, cost)
			o := Outcome{Limit: met.Limit, Descriptor: i, Depth: m.GivenDepth(met), Key: charge.Key, Cost: cost, refund: descriptor.Refund}
			charge.Shadow = charge.Shadow || o.refund && cost == 0 // not even a refund of nothing is refused
			d.Outcomes = append(d.Outcomes, o)
		}
	}
	if listing != rules.Unlisted {
		d.decideByList(listing)
		return
	}
	d.dropReplaced()
	d.gather()
}

func (d *Decision) decideByList(listing rules.Listing) {
	d.Reason, d.Outcomes = Whitelisted, d.Outcomes[:0]
	if listing == rules.Blacklisted {
		d.Reason = Blacklisted
	}
	for i := range d.Statuses {
		d.Statuses[i] = Status{Refused: d.Statuses[i].Refused, Unlimited: listing == rules.Whitelisted}
	}
}

// override puts o's rate in place of the deepest enforced limits of the match,
// and reports whether o is well-formed.
func (d *Decision) override(o *Override) bool {
	if o.Period < bucket.MinPeriod || o.Period > bucket.MaxPeriod {
		return false
	}
	m := &d.work.match
	if d.Domain.Compat != nil {
		m.Limits, m.Replaces, m.Cost = m.Limits[:0], m.Replaces[:0], 1
	}
	// The limit to take after is, at the deepest depth, the one of the same period or else the first.
	var base rules.Met
	for _, met := range m.Limits {
		if !met.Limit.Shadow && (met.Depth > base.Depth || met.Depth == base.Depth && met.Limit.Period == o.Period) {
			base = met
		}
	}
	deepest := func(met rules.Met) bool { return met.Depth == base.Depth && !met.Limit.Shadow }
	var limit rules.Limit
	switch {
	case len(m.Entries) == 0:
		return true
	case base.Limit == nil || m.Unlimited > base.Depth:
		base, limit = rules.Met{Depth: len(m.Entries)}, d.Domain.NewLimit(float64(o.Count), o.Period)
	case slices.ContainsFunc(m.Limits, func(met rules.Met) bool { return deepest(met) && met.Limit.Count == 0 }):
		return true
	default:
		limit = base.Limit.WithRate(float64(o.Count), o.Period)
	}
	m.Limits = slices.DeleteFunc(m.Limits, deepest)
	base.Limit = &limit
	m.Limits = append(m.Limits, base)
	return true
}

// signedCost is the descriptor's cost times a node's, and negative for a refund.
func (d *Descriptor) signedCost(requestCost uint64, nodeCost int64) int64 {
	cost := max(requestCost, 1)
	if d.HasCost {
		cost = d.Cost
	}
	if high, product := bits.Mul64(cost, uint64(nodeCost)); high > 0 || product > bucket.MaxCount {
		cost = bucket.MaxCost
	} else {
		cost = product
	}
	if d.Refund {
		return -int64(cost)
	}
	return int64(cost)
}

// addCharge names met's bucket. The name is a stored format: the first 16 bytes
// of the SHA-256 of the domain, the algorithm, alignment, shadow flag and
// period, and the entries. Count and burst are left out, so that what is spent
// stays spent when they change.
func (d *Decision) addCharge(met rules.Met, cost int64) *store.Bucket {
	limit, m := met.Limit, &d.work.match
	kind := byte(limit.Algorithm) | byte(limit.Align)<<3
	if limit.Shadow {
		kind |= 1 << 7
	}
	id := binary.AppendUvarint(d.work.identity[:0], uint64(len(d.Domain.Name)))
	id = append(append(id, d.Domain.Name...), kind)
	id = binary.AppendUvarint(id, uint64(limit.Period.Microseconds()))
	d.work.identity = m.AppendIdentity(id, met)
	sum := sha256.Sum256(d.work.identity)

	d.work.charges = append(d.work.charges, store.Bucket{})
	b := &d.work.charges[len(d.work.charges)-1]
	b.Key, b.Limit, b.Cost = store.Key(sum[:]), &limit.Limit, cost
	b.Shadow, b.Always, b.Strict, b.OnFailure = limit.Shadow || limit.Quota, limit.ChargeAlways, limit.Strict, limit.OnFailure
	b.Spared, b.Shared = limit.Spared, limit.Global
	b.Group = binary.BigEndian.Uint32(sum[len(b.Key):])
	if value, ok := m.ShardValue(met); ok {
		b.Group = groupOf(value)
	}
	return b
}

// groupOf is 32-bit FNV-1a. It is part of key names on Redis Cluster.
func groupOf(value string) uint32 {
	hash := uint32(2166136261)
	for i := range len(value) {
		hash = (hash ^ uint32(value[i])) * 16777619
	}
	return hash
}

// dropReplaced removes the limits that another rule of this request switches off.
func (d *Decision) dropReplaced() {
	if len(d.work.replaced) == 0 {
		return
	}
	kept := 0
	for i, o := range d.Outcomes {
		if o.Limit.Name == "" || !slices.Contains(d.work.replaced, o.Limit.Name) {
			d.Outcomes[kept], d.work.charges[kept] = o, d.work.charges[i]
			kept++
		}
	}
	d.Outcomes, d.work.charges = d.Outcomes[:kept], d.work.charges[:kept]
}

// gather builds the store's request from the charges, refunds first. A bucket
// reached twice is charged once, at the larger cost and under the smaller limit.
func (d *Decision) gather() {
	if len(d.work.charges) == 1 {
		d.work.batch[0].Buckets = d.work.charges
		return
	}
	buckets := d.work.merged[:0]
	for _, refunds := range [...]bool{true, false} {
		first := len(buckets)
		for i := range d.work.charges {
			charge := &d.work.charges[i]
			if charge.Cost < 0 != refunds {
				continue
			}
			at := first
			for at < len(buckets) && buckets[at].Key != charge.Key {
				at++
			}
			if d.Outcomes[i].bucket = at; at == len(buckets) {
				buckets = append(buckets, *charge)
			} else if d.Domain.Compat != nil && charge.Always && charge.Limit.Algorithm == bucket.FixedWindow {
				d.countAgain(i, &buckets[at], charge)
			} else {
				merge(&buckets[at], charge)
			}
		}
	}
	d.work.merged, d.work.batch[0].Buckets = buckets, buckets
}

// countAgain adds outcome i's charge to that of the earlier outcomes of its bucket.
func (d *Decision) countAgain(i int, into, charge *store.Bucket) {
	cost := min(max(into.Cost+charge.Cost, -bucket.MaxCost), bucket.MaxCost)
	merge(into, charge)
	into.Cost = cost
	for j := range d.Outcomes[:i] {
		if o := &d.Outcomes[j]; o.Key == charge.Key && o.Cost >= 0 {
			o.later = min(o.later+max(charge.Cost, 0), bucket.MaxCost)
			o.repeated, d.Outcomes[i].repeated = true, true
		}
	}
}

func merge(into, other *store.Bucket) {
	cost, shadow := max(into.Cost, other.Cost), into.Shadow && other.Shadow
	if cost < 0 {
		cost = min(into.Cost, other.Cost)
	}
	if other.Limit.Capacity() < into.Limit.Capacity() {
		*into = *other
	}
	into.Cost, into.Shadow = cost, shadow
}
