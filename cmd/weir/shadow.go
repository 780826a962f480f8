package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newShadowCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "shadow",
		Short:   "Show what each shadow limit would have refused",
		Example: "  weir shadow",
	}).withDomainFilter().withRows(20).withRefs()
	return report(r, "/shadow", func(p *terminal.Page, answer *wire.Shadow) {
		p.Linef("%s", describeCoverage(answer.Coverage))
		terminal.Table(p, "DOMAIN LIMIT CHECKED WOULD-REFUSE", r.orNoMatch("no request has met a shadow limit"), answer.Limits, func(l wire.ShadowLimit) []any {
			return []any{l.Domain, l.Limit, l.Checked, l.WouldRefuse}
		})
		r.layRest(p, len(answer.Limits), answer.Total)
		var clients []wire.Usage
		for _, l := range answer.Limits {
			clients = append(clients, l.Clients...)
		}
		r.layUsage(p, clients, "")
		if answer.Truncated {
			p.Linef("more clients would have been refused than are listed")
		}
	})
}
