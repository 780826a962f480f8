package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
	"github.com/weir-ratelimit/weir/internal/tools/rulediff"
)

func newVersionsCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "versions",
		Short:   "List recent versions of the rules, and compare them",
		Example: "  weir versions",
	})
	r.cmd.AddCommand(newVersionsDiffCommand())
	return report(r, "/versions", r.layVersions)
}

func (r *remote) layVersions(p *terminal.Page, answer *wire.Versions) {
	yes := map[bool]string{true: "yes"}
	terminal.Table(p, "VERSION LOADED IN-FORCE ON-DISK", "no versions", answer.Versions, func(v wire.Version) []any {
		return []any{v.Hash, v.Loaded, yes[v.InForce], yes[v.OnDisk]}
	})
	if e := answer.Rollback; e != nil {
		p.Gap()
		p.Linef("rolled back by %s, until the files next change: %s", e.Author, e.Reason)
	}
}

func newVersionsDiffCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "diff",
		Short:   "Show how two versions differ in effect",
		Example: "  weir versions diff",
	}).withRows(100)
	r.cmd.Flags().String("from", "", "`hash` of the older version, or its start (default: the one before --to)")
	r.cmd.Flags().String("to", "", "`hash` of the newer version, or its start (default: the one in force)")
	return report(r, "/versions/diff", func(p *terminal.Page, answer *wire.Diff) {
		p.Linef("from %s to %s", answer.From, answer.To)
		if len(answer.Changes) == 0 {
			p.Linef("%s", r.orNoMatch("no changes"))
			r.layRest(p, 0, answer.Total)
			return
		}
		var text strings.Builder
		changes := make([]rulediff.Change, len(answer.Changes))
		for i, c := range answer.Changes {
			changes[i] = c.Change
		}
		printChanges(&text, changes)
		p.Text(text.String())
		r.layRest(p, len(answer.Changes), answer.Total)
	})
}
