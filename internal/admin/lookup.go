package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/engine/penalty"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/internal/tools/explain"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// An inspection is what one imagined request would meet.
type inspection struct {
	request limiter.Request
	limiter.Decision
	traces []*rules.Trace // of each descriptor
}

func (a *api) inspectRequest(ctx context.Context, req limiter.Request) inspection {
	in := inspection{request: req, Decision: a.readBuckets(ctx, req)}
	if in.Domain != nil { // a reload may just have removed it
		in.traces = each(req.Descriptors, func(sent limiter.Descriptor) *rules.Trace { return in.Domain.Trace(sent.Entries) })
	}
	return in
}

func (a *api) lookUp(ctx context.Context, _ call, in wire.LookupRequest) (wire.Lookup, error) {
	who, err := a.unmask(ctx, in.Client)
	if err != nil {
		return wire.Lookup{}, err
	}
	req, err := a.request(who)
	if err != nil {
		return wire.Lookup{}, err
	}
	req.Cost = in.Cost
	freshness := a.freshness() // first, as the entries may arrive during the look-up
	asked := a.inspectRequest(ctx, req)
	others, unseen := a.inspectOtherRequests(ctx, asked)
	out := wire.Lookup{
		Domain: req.Domain, Allowed: asked.Allowed(), Reason: asked.Reason.String(),
		Descriptors: each(req.Descriptors, func(sent limiter.Descriptor) wire.Subject { return a.subject(req.Domain, sent.Entries) }),
		Parts:       a.partsOf(req), Explanation: a.explain(ctx, asked), Unseen: each(unseen, same),
		Buckets: []wire.Bucket{}, OtherBuckets: []wire.Bucket{}, Bans: []wire.Ban{},
		Entries: a.entriesBearingOn(a.newReview(ctx), asked, others),
		Doubts:  lookupDoubts(asked.Domain, in.Descriptors), Freshness: freshness,
	}
	listed := listedBuckets{}
	for i := range asked.Outcomes {
		listed.add(&asked.Outcomes[i])
		out.Buckets = append(out.Buckets, a.bucketOf(asked, &asked.Outcomes[i]))
	}
	elsewhere := a.addOtherBuckets(&out, others, listed)
	out.Unseen = append(out.Unseen, unknownOfPlans(asked, others, slices.Concat(out.Buckets, out.OtherBuckets))...)
	out.Summary = summary(&out, &asked.Decision, elsewhere)
	if slices.ContainsFunc(slices.Concat(out.Buckets, out.OtherBuckets), func(b wire.Bucket) bool { return b.Degraded }) {
		out.Unseen = append(out.Unseen, "The bans of other replicas are unknown while Redis fails.")
	}
	out.Bans = a.bansOf(append([]inspection{asked}, others...))
	return out, nil
}

func (a *api) explain(ctx context.Context, in inspection) *explain.Explanation {
	domain := in.request.Domain
	explained := explain.Explainer{Mask: a.ruleStyle(domain, nil).Show}.Request(ctx, a.Limiter.Rules(), in.request)
	for i := range explained.Descriptors {
		sent := in.request.Descriptors[i].Entries
		seen := sent
		if i < len(in.traces) {
			seen = in.traces[i].Entries
		}
		explained.Descriptors[i].Sent, explained.Descriptors[i].Seen = a.Names.Text(domain, sent), a.Names.Text(domain, seen)
		if !slices.ContainsFunc(sent, isAnchor) { // the operator has left it out, which says nothing of what Envoy sends
			explained.Descriptors[i].Hints = slices.DeleteFunc(explained.Descriptors[i].Hints, func(hint string) bool { return strings.HasPrefix(hint, rules.AnchorKey) })
		}
	}
	return explained
}

func (a *api) partsOf(req limiter.Request) (parts []wire.Part) {
	for _, sent := range req.Descriptors {
		for _, e := range withoutReserved(sent.Entries) {
			part := wire.Part{Subject: a.subject(req.Domain, []rules.Entry{e}), Key: e.Key, Masked: a.Names.Value(req.Domain, e.Key, e.Value) != e.Value}
			if !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// bansOf names each ban by the request that meets it, as a ban may have kept only masked values.
func (a *api) bansOf(inspections []inspection) []wire.Ban {
	clients := map[string]wire.Subject{} // by the id that a ban would have
	for _, in := range inspections {
		for i := range in.Outcomes {
			clients[penalty.ID(in.Outcomes[i].Key)] = a.subject(in.request.Domain, leadingTo(in.request, &in.Outcomes[i]))
		}
	}
	bans := []wire.Ban{}
	for _, b := range a.Limiter.Bans() {
		if who, ok := clients[b.ID]; ok {
			ban := a.banOf(b)
			ban.Subject = who
			bans = append(bans, ban)
		}
	}
	return bans
}

// leadingTo returns the entries that lead to an outcome's limit. An anchor that the limit has
// used comes last, so that a grant by the bucket's ref knows the window.
func leadingTo(req limiter.Request, o *limiter.Outcome) []rules.Entry {
	entries := req.Descriptors[o.Descriptor].Entries
	leading := withoutReserved(entries[:min(o.Depth, len(entries))])
	if i := slices.IndexFunc(entries, isAnchor); i >= 0 && o.Limit.Anchor != 0 {
		leading = append(leading, entries[i])
	}
	return leading
}

func (a *api) bucketOf(in inspection, o *limiter.Outcome) wire.Bucket {
	l := o.Limit
	b := wire.Bucket{
		Subject: a.subject(in.request.Domain, leadingTo(in.request, o)), Binding: o == in.Binding,
		Descriptor: o.Descriptor, Limit: l.Label, Rate: ruletext.Rate(l), Algorithm: l.Algorithm.String(),
		Position: l.Position.String(), Capacity: l.Capacity(), Remaining: o.Remaining, Debt: debtOf(o),
		Exceeded: o.Exceeded, Banned: o.Banned, Shadow: l.Shadow, Degraded: o.Degraded, Overrides: each(l.Overrides, same),
		RetryAfterSeconds: o.RetryAfter.Seconds(), FullAfterSeconds: o.FullAfter.Seconds(),
		Settled: l.Settled, MaxHoldSeconds: l.MaxHold().Seconds(),
		PlanTerms: planTermsOf(l), RenewsAt: renewalOf(in.Decision, o), Warns: o.Warns,
	}
	if countsSlots(l) && o.Remaining >= 0 {
		b.InUse = new(o.Spent)
	}
	if o.RetryAfter == bucket.Never {
		b.RetryAfterSeconds = -1
	}
	return b
}

func debtOf(o *limiter.Outcome) int64 {
	if countsSlots(o.Limit) {
		return 0 // more may be in use than a lowered limit has, but nothing is to be earned back
	}
	return max(o.Spent-o.Limit.Capacity(), 0)
}

// lookupDoubts are those that a change would raise about the same text. They stop nothing, as a client may really send such a value.
func lookupDoubts(d *rules.Domain, typed []string) (doubts []string) {
	if d == nil {
		return nil
	}
	for _, text := range typed {
		entries, _ := descriptor.Parse(text) // what does not parse was found among the known clients
		for _, e := range slices.DeleteFunc(entries, isStandIn) {
			if naming.Tidy(e.Key) != e.Key && !slices.Contains(keysInRules(d), e.Key) {
				doubts = append(doubts, fmt.Sprintf("The key %s has a quote, an invisible character or another mark that a paste leaves; type it again.", quoted(e.Key)))
			}
			for _, doubt := range typingDoubts(d, e) {
				doubts = append(doubts, fmt.Sprintf("For %s, %s.", quoted(e.Key), doubt))
			}
		}
	}
	return doubts
}

// summary leads with the worst that is known. It starts with "Allowed" only if nothing speaks against that.
func summary(out *wire.Lookup, d *limiter.Decision, elsewhere string) string {
	var text string
	switch {
	case !d.Allowed() && elsewhere != "":
		text = "Refused: " + cause(d) + ". Also, " + elsewhere
	case !d.Allowed():
		text = "Refused: " + cause(d) + "."
	case elsewhere != "":
		text = "Partly refused: " + elsewhere + " The request as given would pass: " + cause(d) + "."
	case out.Unread:
		return "Unknown: " + entriesUnread + ", so others may refuse this client. Here it would pass: " + cause(d) + "."
	case len(out.Doubts) > 0:
		text = "In doubt: this may not be the client that you mean. As typed, it would pass: " + cause(d) + "."
	default:
		text = "Allowed: " + cause(d) + "."
	}
	if out.Unread {
		text += " Others may answer differently, as " + entriesUnread + "."
	}
	return text
}

func cause(d *limiter.Decision) string {
	switch d.Reason {
	case limiter.NoLimit:
		return "no enforced limit applies"
	case limiter.Whitelisted:
		return "it is on the whitelist"
	case limiter.Blacklisted:
		return "it is on the blacklist"
	}
	o := d.Binding
	limit := fmt.Sprintf("%s (%s)", o.Limit.Label, ruletext.Rate(o.Limit))
	if o.Limit.Settled {
		limit = fmt.Sprintf("%s (%s, estimates included)", o.Limit.Label, ruletext.Rate(o.Limit))
	}
	wait, helps := d.RetryAfter()
	wait = (wait + time.Second - 1).Truncate(time.Second)
	switch {
	case d.Reason == limiter.Banned:
		return fmt.Sprintf("banned for %v more, after too many refusals by %s", wait, limit)
	case d.Reason == limiter.Unavailable:
		return fmt.Sprintf("the store does not answer, and %s then denies", limit)
	case d.Allowed() && o.Remaining < 0:
		return fmt.Sprintf("the store does not answer, and %s then allows", limit)
	case countsSlots(o.Limit):
		return slotsCause(o)
	case d.Allowed():
		return fmt.Sprintf("%d of %d left in %s", o.Remaining, o.Limit.Capacity(), limit)
	case helps && debtOf(o) > 0:
		return fmt.Sprintf("over the limit %s, with a debt of %d; a retry passes in %v", limit, debtOf(o), wait)
	case helps:
		return fmt.Sprintf("over the limit %s; a retry passes in %v", limit, wait)
	}
	return fmt.Sprintf("the cost is more than %s ever allows", limit)
}
