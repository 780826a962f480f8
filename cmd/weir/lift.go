package main

import (
	"github.com/spf13/cobra"
)

func newLiftCommand() *cobra.Command {
	return removeByID(newRemote(&cobra.Command{
		Use:     "lift BAN...",
		Short:   "Lift bans, by the ids that bans and inspect show",
		Example: "  weir lift 5f2c9a1e --reason 'the customer fixed their retry loop'",
	}), "/bans/lift", "lifted", nil)
}
