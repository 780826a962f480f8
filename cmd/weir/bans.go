package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newBansCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "bans",
		Short:   "List the bans in force",
		Example: "  weir bans",
	}).withDomainFilter().withRows(100).withRefs()
	return report(r, "/bans", func(p *terminal.Page, answer *wire.Bans) {
		r.layBans(p, answer.Bans, r.orNoMatch("no bans"))
		r.layRest(p, len(answer.Bans), answer.Total)
	})
}

func (r *remote) layBans(p *terminal.Page, bans []wire.Ban, none string) {
	terminal.Table(p, r.heading("BAN DOMAIN CLIENT LIMIT UNTIL LEVEL"), none, bans, func(b wire.Ban) []any {
		return []any{b.ID, b.Domain, b.Client, b.Limit, b.Until, b.Level, b.Ref}
	})
}
