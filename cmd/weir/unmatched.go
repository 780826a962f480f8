package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newUnmatchedCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "unmatched",
		Short:   "Show the shapes of descriptors that met no rule, and values that are no address",
		Example: "  weir unmatched",
	}).withDomainFilter().withRows(20)
	return report(r, "/unmatched", func(p *terminal.Page, answer *wire.Unmatched) {
		layPartial(p, answer.Partial)
		var surprising, expected []wire.Shape
		for _, s := range answer.Shapes {
			if s.Expected {
				expected = append(expected, s)
			} else {
				surprising = append(surprising, s)
			}
		}
		cells := func(s wire.Shape) []any { return []any{s.Domain, s.Shape, s.Since, s.Count} }
		none := "every descriptor met a rule"
		if len(expected) > 0 {
			none = "every descriptor had keys that the rules know"
		}
		terminal.Table(p, "DOMAIN SHAPE SINCE COUNT", r.orNoMatch(none), surprising, cells)
		terminal.Table(p, "DOMAIN EXPECTED-SHAPE SINCE COUNT", "", expected, cells)
		r.layRest(p, len(answer.Shapes), answer.Total)
		if len(expected) > 0 {
			p.Linef("the rules know these keys, and do not limit all of their values")
		}
		terminal.Table(p, "DOMAIN KEY NOT-ADDRESSES SINCE", "", answer.NonAddresses, func(n wire.NonAddress) []any {
			return []any{n.Domain, n.Key, n.Count, n.Since}
		})
		if len(answer.NonAddresses) > 0 {
			p.Linef("ranges and prefixes miss these values; %s", answer.NonAddresses[0].Hint)
		}
	})
}
