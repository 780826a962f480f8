package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-ratelimit/weir/internal/engine/penalty"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// missedRefusals doubts a reset or a grant that reaches no bucket that refuses, while another of the client's does.
func (a *api) missedRefusals(ctx context.Context, req limiter.Request, reached limiter.Decision) (doubts []string) {
	const mostNamed = 3
	if slices.ContainsFunc(reached.Outcomes, func(o limiter.Outcome) bool { return o.Degraded || refusesForNow(&o) }) {
		return nil
	}
	asked, listed := a.inspectRequest(ctx, req), listedBuckets{}
	others, _ := a.inspectOtherRequests(ctx, asked)
	for _, in := range append([]inspection{asked}, others...) {
		for i := range in.Outcomes {
			if o := &in.Outcomes[i]; !in.Allowed() && refusesForNow(o) && listed.add(o) && len(doubts) < mostNamed {
				doubts = append(doubts, a.missedRefusal(in.request, o))
			}
		}
	}
	return doubts
}

// refusesForNow leaves out a limit of 0, which a client meets for good, and is no sign of a change aimed wrongly.
func refusesForNow(o *limiter.Outcome) bool {
	return o.Exceeded && !o.Limit.Shadow && !o.Degraded && o.RetryAfter != bucket.Never
}

func (a *api) missedRefusal(req limiter.Request, o *limiter.Outcome) string {
	const start = "this reaches only buckets that have room, while"
	who, limit := a.subject(req.Domain, leadingTo(req, o)), quoted(o.Limit.Label)
	if o.Banned {
		return fmt.Sprintf("%s %s stays banned by the limit %s; lift the ban %s", start, who.Client, limit, penalty.ID(o.Key))
	}
	return fmt.Sprintf("%s the limit %s goes on refusing %s; name that limit, with that descriptor's values whole or with the ref %s", start, limit, who.Client, who.Ref)
}
