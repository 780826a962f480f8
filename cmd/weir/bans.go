package main

import (
	"errors"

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
	return r.run(func([]string) error {
		answer, err := get[wire.Bans](r, "/bans", r.query())
		switch {
		case err != nil:
			return err
		case answer.Partial && answer.Total == 0:
			return r.unknownList(answer, errors.New("the bans are unknown while Redis fails: this replica finds none, but others may have some"))
		case answer.Partial:
			r.note("at least %d: the bans of other replicas are unknown while Redis fails", answer.Total)
		}
		return r.print(answer, func(p *terminal.Page) {
			r.layBans(p, answer.Bans, r.orNoMatch("no bans"))
			r.layRest(p, len(answer.Bans), answer.Total)
		})
	})
}

func (r *remote) layBans(p *terminal.Page, bans []wire.Ban, none string) {
	terminal.Table(p, r.heading("BAN DOMAIN CLIENT LIMIT UNTIL LEVEL"), none, bans, func(b wire.Ban) []any {
		return []any{b.ID, b.Domain, b.Client, b.Limit, b.Until, b.Level, b.Ref}
	})
}
