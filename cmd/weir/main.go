// Weir is a rate-limit service for Envoy.
package main

import (
	"fmt"
	"os"
	_ "time/tzdata" // rules name time zones, and a small image has no zone files

	"github.com/spf13/cobra"
)

func main() {
	root := newRootCommand()
	root.SetArgs(arguments(os.Args))
	os.Exit(exitCode(os.Stderr, root.Execute()))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "weir",
		Short:             "Weir is a rate-limit service for Envoy",
		Version:           versionLine(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) },
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Run:", newServeCommand(), newCompatCommand(), newImportCommand(), newAskCommand())
	group("Write rules:", newInitCommand(), newCheckCommand(), newTestCommand(), newExplainCommand(), newDiffCommand(), newSchemaCommand())
	group("Choose limits:", newRecordCommand(), newReplayCommand(), newSuggestCommand())
	group("Help or stop a client:", newInspectCommand(), newRevealCommand(), newResetCommand(), newGrantCommand(), newOverrideCommand(),
		newWhitelistCommand(), newBlacklistCommand(), newTierCommand(), newExportCommand(), newBansCommand(), newLiftCommand())
	group("Watch traffic:", newTrafficCommand(), newTopCommand(), newTenantsCommand(), newRefusalsCommand(), newShadowCommand(), newUnmatchedCommand())
	group("Manage the fleet:", newStatusCommand(), newRulesCommand(), newVersionsCommand(), newRollbackCommand(), newAuditCommand())
	root.AddCommand(newVersionCommand(), newOpenAPICommand())
	addCompletions(root)
	return root
}
