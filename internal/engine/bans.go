package engine

import (
	"cmp"
	"slices"

	"github.com/weir-ratelimit/weir/internal/engine/penalty"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// Bans returns the keeper of the engine's bans.
func (e *Engine) Bans() *penalty.Keeper { return e.bans }

// applyBans refuses each request that meets a banned bucket. A banned client
// should cost Redis nothing, so only the charges that are paid regardless are kept.
func (e *Engine) applyBans(b *Batch) {
	for i := range b.Calls {
		plan := &b.Calls[i].Plan
		plan.banned = e.markBans(&b.Calls[i])
		if !plan.banned {
			continue
		}
		plan.Claims = slices.DeleteFunc(plan.Claims, func(c Claim) bool { return !c.Banned })
		plan.Charges.AlreadyRefused = true
		plan.Charges.Buckets = slices.DeleteFunc(plan.Charges.Buckets, func(charge store.Bucket) bool {
			return !charge.ComesFirst() && !charge.Charged(true)
		})
	}
}

// markBans marks the claims whose buckets are banned, and reports whether there are any.
func (e *Engine) markBans(call *Call) (found bool) {
	for i := range call.Plan.Claims {
		c := &call.Plan.Claims[i]
		if !call.Plan.punishable(c) {
			continue
		}
		now, left := e.bans.Banned(c.Charge.Key)
		if left > 0 {
			found = true
			c.Banned, c.Exceeded = true, true
			c.Used = max(c.Used, c.Limit.Capacity())
			c.RetryAfter, c.FullAfter = left, max(c.FullAfter, left)
			call.Verdict.Now = cmp.Or(call.Verdict.Now, bucket.InstantOf(now))
		}
	}
	return found
}

// punishable reports whether a ban can stop c. A charge that cannot refuse, such as a refund, is never stopped.
func (p *Plan) punishable(c *Claim) bool {
	return c.Limit.Penalty != nil && p.BucketOf(c).Terms().CanRefuse
}

func (e *Engine) countRefusals(b *Batch) {
	for i := range b.Calls {
		if call := &b.Calls[i]; call.Verdict.Reason == OverLimit {
			e.countRefusal(call)
		}
	}
}

// countRefusal counts a refusal once against each bucket that caused it.
func (e *Engine) countRefusal(call *Call) {
	plan := &call.Plan
	caused := func(c *Claim) bool { return c.Exceeded && c.Remaining >= 0 && plan.punishable(c) }
	for i := range plan.Claims {
		c := &plan.Claims[i]
		counted := func(earlier Claim) bool { return earlier.merged == c.merged && caused(&earlier) }
		if !caused(c) || slices.ContainsFunc(plan.Claims[:i], counted) {
			continue
		}
		entries := call.Request.Descriptors[c.Descriptor].Entries[:c.Depth]
		ban := e.bans.Refused(c.Charge.Key, c.Limit.Penalty, penalty.Subject{Domain: plan.Domain.Name, Limit: c.Limit.Label, Entries: entries})
		// The refusal that earns a ban must not invite a retry during it.
		c.RetryAfter = max(c.RetryAfter, ban)
	}
}
