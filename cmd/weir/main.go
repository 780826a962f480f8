// Weir is a rate-limit service for Envoy.
package main

import (
	"fmt"
	"os"
	_ "time/tzdata" // rules name time zones, and a small image has no zone files

	"github.com/spf13/cobra"
)

func main() {
	os.Exit(exitCode(os.Stderr, newRootCommand().Execute()))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "weir",
		Short:             "Weir is a rate-limit service for Envoy",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(newServeCommand(), newCheckCommand(), newDiffCommand(), newVersionCommand())
	root.AddCommand(newTestCommand(), newExplainCommand(), newAskCommand())
	addCompletions(root)
	root.AddCommand(newSchemaCommand())
	return root
}
