package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newExportCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "export",
		Short:   "Print the run-time lists and tiers as a rule file, to move into git",
		Example: "  weir export",
	}).withDomainFilter()
	return report(r, "/entries/export", func(p *terminal.Page, answer *wire.Export) {
		p.Text(answer.YAML)
		// The file usually goes straight to disk, where nobody reads its comments.
		for _, group := range answer.LeftOut {
			r.note("%d not exported: %s", group.Count, group.Why)
		}
		if answer.Stale {
			r.note(entriesStale)
		}
	})
}
