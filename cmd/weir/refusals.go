package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newRefusalsCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "refusals",
		Short:   "Show a sample of recent refusals",
		Example: "  weir refusals",
	}).withDomainFilter().withRows(20).withRefs()
	return report(r, "/refusals", func(p *terminal.Page, answer *wire.Refusals) {
		layPartial(p, answer.Partial)
		terminal.Table(p, r.heading("TIME DOMAIN CLIENT LIMIT REASON REPLICA"), r.orNoMatch("no refusals"), answer.Refusals, func(f wire.Refusal) []any {
			return []any{f.Time, f.Domain, f.Client, f.Limit, f.Reason, f.Replica, f.Ref}
		})
		r.layRest(p, len(answer.Refusals), answer.Total)
	})
}
