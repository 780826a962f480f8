package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newTopCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "top",
		Short:   "Show the clients that spend most, are refused most, or are closest to their limit",
		Example: "  weir top --by refused --refs",
	}).withDomainFilter().withRows(20).withRefs()
	by := r.cmd.Flags().String("by", "consumed", "`order`: consumed, refused or closest")
	return report(r, "/top", func(p *terminal.Page, answer *wire.Ranking) {
		r.layRanking(p, answer)
		if *by == "consumed" && len(answer.Rows) > 0 {
			p.Linef("the counts cover all of a client's requests; LIMIT and USED are those of its fullest bucket")
		}
	})
}

func (r *remote) layRanking(p *terminal.Page, ranking *wire.Ranking) {
	p.Linef("%s", describeCoverage(ranking.Coverage))
	r.layUsage(p, ranking.Rows, r.orNoMatch("nobody"))
	r.layRest(p, len(ranking.Rows), ranking.Total)
	if ranking.Truncated && r.search != "" {
		p.Linef("only the highest are kept, so a client that is missing here may still have traffic; weir inspect shows any")
	}
}

func (r *remote) layUsage(p *terminal.Page, rows []wire.Usage, none string) {
	terminal.Table(p, r.heading("DOMAIN CLIENT LIMIT ALLOWED REFUSED USED"), none, rows, func(u wire.Usage) []any {
		return []any{u.Domain, u.Client, u.Limit, u.Allowed, u.Refused, fmt.Sprintf("%.0f%%", 100*u.Utilization), u.Ref}
	})
}
