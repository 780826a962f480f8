package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
)

func newTierCommand() *cobra.Command {
	const short = "Move clients into a tier"
	r := newRemote(&cobra.Command{
		Use:     "add --tier NAME VALUE...",
		Short:   short,
		Long:    short + ".\n\nEach value is one of the key that the domain's tiers are taken from.",
		Example: "  weir tier add --tier pro k1 k2 --reason upgraded",
	})
	like := &wire.NewEntry{Kind: wire.KindTier}
	r.cmd.Flags().StringVar(&like.Tier, "tier", "", "`name` of the tier (required)")
	r.cmd.Flags().StringVar(&like.TTL, "ttl", "", lastingTTLUsage)
	add := addEntries(r, like, func(e *wire.NewEntry, text string) error {
		e.Value = text
		return nil
	})
	return newEntriesCommand("tier", short, add, wire.KindTier)
}
