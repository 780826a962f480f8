package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// inspect finds a client's buckets, or only those of one limit. To find none is an error.
func (a *api) inspect(ctx context.Context, who wire.Client, limit string) (limiter.Request, limiter.Decision, error) {
	req, err := a.request(who)
	if err != nil {
		return req, limiter.Decision{}, err
	}
	d := a.readBuckets(ctx, req)
	if len(d.Outcomes) == 0 {
		return req, d, invalid("the client has no bucket (%s); look it up to see why", d.Reason)
	}
	met := slices.Compact(each(d.Outcomes, func(o limiter.Outcome) string { return o.Limit.Label }))
	d.Outcomes = where(d.Outcomes, func(o limiter.Outcome) bool { return limit == "" || o.Limit.Label == limit })
	if len(d.Outcomes) == 0 {
		return req, d, invalid("the client meets no limit %s; it meets %s", quoted(limit), strings.Join(met, ", "))
	}
	return req, d, nil
}

func (a *api) reset(ctx context.Context, c call, in wire.ResetRequest) (wire.Reset, error) {
	if err := checkReason(in.Reason, in.Caution); err != nil {
		return wire.Reset{}, err
	}
	req, d, err := a.inspect(ctx, in.Client, in.Limit)
	if err != nil {
		return wire.Reset{}, err
	}
	found := requestObjections(req, d, in.Ref != "")
	found.doubt(0, a.missedRefusals(ctx, req, d)...)
	preview, err := found.settle(in.Caution)
	if err != nil {
		return wire.Reset{}, err
	}
	if in.DryRun {
		preview.Effects = a.resetEffects(req, d)
		return wire.Reset{Buckets: len(preview.Effects), Preview: preview}, nil
	}
	filled, err := a.Limiter.Reset(ctx, req, func(l *rules.Limit) bool { return in.Limit == "" || l.Label == in.Limit })
	if err != nil {
		return wire.Reset{}, fmt.Errorf("the store did not confirm the reset, so try again; %w", err)
	}
	items := each(d.Outcomes, func(o limiter.Outcome) control.Item {
		return itemOf(a.subject(req.Domain, leadingTo(req, &o)), "limit "+o.Limit.Label)
	})
	return wire.Reset{Buckets: filled, Preview: preview}, a.record(ctx, c, control.Record{Action: "reset", Domain: req.Domain, Items: items, Reason: in.Reason})
}

// requestObjections checks that each descriptor of a reset or a grant names one client.
func requestObjections(req limiter.Request, d limiter.Decision, fromRef bool) *objections {
	found := &objections{noun: "descriptor", items: len(req.Descriptors)}
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		found.doubt(o.Descriptor, clientDoubts(d.Domain, leadingTo(req, o), fromRef, []meeting{{rule: o.Limit}})...)
	}
	return found
}

func (a *api) resetEffects(req limiter.Request, d limiter.Decision) (effects []wire.Effect) {
	for i, o := range d.Outcomes {
		if slices.ContainsFunc(d.Outcomes[:i], func(other limiter.Outcome) bool { return other.Key == o.Key }) {
			continue
		}
		effect := resetEffect(&o, d.Reason == limiter.Banned)
		effect.Subject = a.subject(req.Domain, leadingTo(req, &o))
		effects = append(effects, effect)
	}
	return effects
}

func resetEffect(o *limiter.Outcome, isBanned bool) wire.Effect {
	ofCapacity := func(n int64, what string) string { return fmt.Sprintf("%d of %d %s", n, o.Limit.Capacity(), what) }
	effect := wire.Effect{Limit: o.Limit.Label, Before: ofCapacity(o.Remaining, "left"), After: ofCapacity(o.Limit.Capacity(), "left")}
	var notes []string
	if countsSlots(o.Limit) {
		effect.Before, effect.After = ofCapacity(o.Spent, "in use"), ofCapacity(0, "in use")
		notes = append(notes, "frees the slots, also of requests that still run")
	} else if o.Limit.Settled {
		notes = append(notes, "forgets the estimates, so requests that still run are charged what they use")
	}
	if o.Remaining < 0 || o.Degraded {
		effect.Before = "unknown"
	} else if debt := debtOf(o); debt > 0 {
		effect.Before = fmt.Sprintf("a debt of %d", debt)
	}
	if isBanned {
		notes = append(notes, "the client's ban stays until it is lifted")
	}
	effect.Note = strings.Join(notes, "; ")
	return effect
}

func (a *api) grant(ctx context.Context, c call, in wire.GrantRequest) (wire.Entries, error) {
	if err := checkReason(in.Reason, in.Caution); err != nil {
		return wire.Entries{}, err
	}
	if in.Tokens < 1 {
		return wire.Entries{}, invalid("`tokens` must be 1 or more")
	}
	req, d, err := a.inspect(ctx, in.Client, in.Limit)
	if err != nil {
		return wire.Entries{}, err
	}
	var grants []control.Entry
	found := requestObjections(req, d, in.Ref != "")
	for i, o := range d.Outcomes {
		// Grants add up, so a bucket that is met twice must get only one.
		sameBucket := func(other limiter.Outcome) bool { return other.Key == o.Key && other.Limit.Label == o.Limit.Label }
		if whyNoGrant(o.Limit, in.Limit) != "" || slices.ContainsFunc(d.Outcomes[:i], sameBucket) {
			continue
		}
		e := control.Entry{
			ID: newID, Kind: control.Grant, Domain: req.Domain, Limit: o.Limit.Label, Period: o.Limit.Period, Extra: in.Tokens,
			Entries: bucketEntries(d.Domain, req.Descriptors[o.Descriptor].Entries, o.Limit),
		}
		if countsSlots(o.Limit) {
			e.Period = 0
		}
		if e.Expires, err = grantExpiry(in.TTL, d, &o); err != nil {
			return wire.Entries{}, err
		}
		found.doubt(o.Descriptor, shortGrantDoubts(&o, in.Tokens)...)
		// One grant reaches all the limits of a node that share a label and a period.
		set := a.Limiter.Rules()
		if !slices.ContainsFunc(grants, func(g control.Entry) bool { return control.TargetOf(set, &g) == control.TargetOf(set, &e) }) {
			grants = append(grants, e)
		}
	}
	if len(grants) == 0 {
		reasons := each(d.Outcomes, func(o limiter.Outcome) string { return whyNoGrant(o.Limit, in.Limit) })
		return wire.Entries{}, invalid("%s", strings.Join(slices.Compact(slices.Sorted(slices.Values(reasons))), "; "))
	}
	r := a.newReview(ctx)
	check := control.NewChecker(r.rules)
	for _, e := range grants {
		if err := check(e); err != nil {
			return wire.Entries{}, invalid("%v", err)
		}
	}
	found.doubt(0, a.missedRefusals(ctx, req, d)...)
	return a.conclude(ctx, c, r, control.Change{Add: grants, Reason: in.Reason}, found, in.Caution)
}

// whyNoGrant is empty if a limit takes a grant for the named limit, or with no name for all.
// A number that was meant as tokens would be far too many slots, so those must be singled out.
func whyNoGrant(l *rules.Limit, named string) string {
	switch {
	case l.Shadow || l.Count == 0:
		return "a shadow limit or a limit of 0 takes no grant"
	case countsSlots(l) && sharesLabelWithRate(l):
		return fmt.Sprintf("the concurrent limit %s takes no grant while a rate has the same label, so give it a `name` of its own", quoted(l.Label))
	case countsSlots(l) && named == "":
		return fmt.Sprintf("a grant gives slots only if it names the limit, so give %s as `limit`", quoted(l.Label))
	}
	return ""
}

// bucketEntries are those that name a limit's bucket. An inserted tier and a plan are
// left out where the bucket does without them, so that a grant outlives a change of either.
func bucketEntries(d *rules.Domain, sent []rules.Entry, l *rules.Limit) []rules.Entry {
	t := d.Trace(sent)
	entries := t.Entries
	for _, met := range t.Limits {
		if met.Limit.Position == l.Position && met.Limit.Label == l.Label {
			entries = t.Entries[:met.Depth]
		}
	}
	inserted := rules.Entry{Key: "tier", Value: t.Tier}
	entries = where(entries, func(e rules.Entry) bool { return t.Tier == "" || e != inserted || e == entries[len(entries)-1] })
	if naming := where(entries, func(e rules.Entry) bool { return !d.Keys[e.Key].NotInBucket }); len(naming) > 0 {
		return naming
	}
	return entries // a grant must be for someone
}

// grantLifetime ends a grant with its window, so that the next one does not get it again.
func grantLifetime(o limiter.Outcome) time.Duration {
	if countsSlots(o.Limit) {
		return overrideLifetime // slots have no period, and max_hold would be over before the client has heard
	}
	if o.Limit.Algorithm != bucket.FixedWindow {
		return o.Limit.Period
	}
	now := bucket.InstantOf(time.Now())
	// An untouched bucket has no window yet, so this asks when a first request's would end.
	return cmp.Or(o.FullAfter, o.Limit.FullAt(o.Limit.Spend(o.Limit.Advance(bucket.State{}, now, false), now, 1), now).Sub(now))
}
