package admin

import (
	"context"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/observe/insight"
)

func (a *api) traffic(ctx context.Context, _ call) (wire.Traffic, error) {
	view := a.View(ctx)
	out := wire.Traffic{StepSeconds: 1, WindowSeconds: float64(len(view.Traffic)), Partial: view.Partial, Points: each(view.Traffic, func(s insight.Second) wire.Point {
		return wire.Point{Time: time.Unix(s.Unix, 0).UTC(), Allowed: uint64(s.Allowed), Refused: uint64(s.Refused)}
	})}
	for _, p := range out.Points {
		out.Allowed, out.Refused = out.Allowed+p.Allowed, out.Refused+p.Refused
	}
	return out, nil
}

func (a *api) top(ctx context.Context, c call) (wire.Ranking, error) {
	view := a.View(ctx)
	switch c.Get("by") {
	case "", "consumed":
		return ranking(c, view, view.Spenders, view.Truncated.Spenders), nil
	case "refused":
		return ranking(c, view, view.Refused, view.Truncated.Refused), nil
	case "closest":
		return ranking(c, view, view.Closest, view.Truncated.Closest), nil
	}
	return wire.Ranking{}, invalid("`by` must be consumed, refused or closest")
}

func (a *api) tenants(ctx context.Context, c call) (wire.Ranking, error) {
	view := a.View(ctx)
	return ranking(c, view, view.Tenants, view.Truncated.Tenants), nil
}

func ranking(c call, view insight.View, clients []insight.Client, truncated bool) wire.Ranking {
	clients = where(clients, func(row insight.Client) bool { return c.finds(row.Subject, row.Limit) })
	coverage := coverageOf(view)
	coverage.Sampled = view.Sampled || view.Crowded
	return wire.Ranking{Coverage: coverage, Rows: page(c, clients, usageOf), Total: len(clients), Truncated: truncated}
}

// finds reports whether the call asks for a row about this client, with these other texts.
func (c call) finds(s insight.Subject, texts ...string) bool {
	return c.inDomain(s.Domain) && c.search.FindsText(append(texts, s.Descriptor)...)
}

func coverageOf(view insight.View) wire.Coverage {
	return wire.Coverage{WindowSeconds: view.Covered.Seconds(), Sampled: view.Sampled, Partial: view.Partial}
}

func usageOf(row insight.Client) wire.Usage {
	allowed, refused := split(row.Counts)
	return wire.Usage{Subject: subjectOf(row.Subject), Limit: row.Limit, Allowed: allowed, Refused: refused, Utilization: row.Utilization}
}

func split(n insight.Counts) (allowed, refused uint64) {
	return uint64(max(n.Requests-n.Refused, 0)), uint64(n.Refused)
}

func subjectOf(s insight.Subject) wire.Subject {
	return wire.Subject{Domain: s.Domain, Client: s.Descriptor, Ref: s.Ref}
}

func (a *api) shadow(ctx context.Context, c call) (wire.Shadow, error) {
	view := a.View(ctx)
	var limits []wire.ShadowLimit
	truncated := view.Truncated.Shadow
	for _, r := range where(view.Rules, func(r insight.RuleHits) bool { return r.Shadow && c.inDomain(r.Domain) }) {
		clients := where(view.Shadow, func(row insight.Client) bool {
			return row.Domain == r.Domain && row.Limit == r.Limit && c.finds(row.Subject, row.Limit)
		})
		if len(clients) > 0 || c.search.FindsText(r.Limit) {
			truncated = truncated || len(clients) > c.rows
			limits = append(limits, wire.ShadowLimit{
				Domain: r.Domain, Limit: r.Limit, Checked: uint64(r.Requests), WouldRefuse: uint64(r.Refused),
				Clients: each(clients[:min(len(clients), c.rows)], usageOf),
			})
		}
	}
	return wire.Shadow{Coverage: coverageOf(view), Limits: page(c, limits, same), Total: len(limits), Truncated: truncated}, nil
}

func (a *api) refusals(ctx context.Context, c call) (wire.Refusals, error) {
	view := a.View(ctx)
	sample := where(view.Refusals, func(r insight.Refusal) bool { return c.finds(r.Subject, r.Limit, r.Reason, r.Replica) })
	return wire.Refusals{Partial: view.Partial, Total: len(sample), Refusals: page(c, sample, func(r insight.Refusal) wire.Refusal {
		return wire.Refusal{Time: r.Time, Subject: subjectOf(r.Subject), Limit: r.Limit, Reason: r.Reason, Replica: r.Replica}
	})}, nil
}
