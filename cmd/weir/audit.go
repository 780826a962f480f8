package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newAuditCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "audit",
		Short:   "Show who changed what, and why",
		Example: "  weir audit\n  weir audit --search '#3fa91c'",
	}).withRows(20)
	r.cmd.AddCommand(newAuditShowCommand())
	return report(r, "/audit", func(p *terminal.Page, answer *wire.Audit) {
		terminal.Table(p, "ID TIME AUTHOR ACTION WHAT REASON", r.orNoMatch("no changes"), answer.Records, func(a wire.AuditRecord) []any {
			return []any{a.ID, a.Time, a.Author, a.Action, whatOf(a), a.Reason}
		})
		r.layRest(p, len(answer.Records), answer.Total)
		if slices.ContainsFunc(answer.Records, func(a wire.AuditRecord) bool { return a.Count > mostItemsInRow }) {
			p.Linef("weir audit show ID lists all that a change touched")
		}
		if answer.Unnamed > 0 {
			p.Linef("the log does not name %d items of its changes, so the search could not look at those", answer.Unnamed)
		}
	})
}

const mostItemsInRow = 3

// whatOf keeps the row of a bulk change short, and after a search shows the items that were found.
func whatOf(a wire.AuditRecord) string {
	if a.Count <= mostItemsInRow {
		return a.What
	}
	var parts []string
	for _, item := range a.Items[:min(len(a.Items), mostItemsInRow)] {
		parts = append(parts, strings.TrimSpace(item.Client+" "+item.What))
	}
	return strings.Join(append(parts, fmt.Sprintf("and %d more", a.Count-len(parts))), "; ")
}

func newAuditShowCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "show ID",
		Short:   "List all that one change touched",
		Example: "  weir audit show 5f2c9a1e07b3",
		Args:    cobra.ExactArgs(1),
	}).withRows(100).withRefs()
	return r.run(func(args []string) error {
		query := r.query()
		query.Set("record", args[0])
		answer, err := get[wire.AuditItems](r, "/audit/items", query)
		if err != nil {
			return err
		}
		return r.print(answer, func(p *terminal.Page) {
			terminal.Table(p, r.heading("CLIENT WHAT"), r.orNoMatch("the record names nothing"), answer.Items, func(item wire.AuditItem) []any {
				return []any{item.Client, item.What, item.Ref}
			})
			r.layRest(p, len(answer.Items), answer.Total)
			if answer.Unnamed > 0 {
				p.Linef("the change touched %d more, which the log does not name", answer.Unnamed)
			}
		})
	})
}
