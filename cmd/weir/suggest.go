package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/text/terminal"
	"github.com/weir-ratelimit/weir/internal/tools/suggest"
)

func newSuggestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suggest RECORDING",
		Short: "Print rules that fit the clients of a recording",
		Long: `Print a rule file that fits the clients of a recording, with the evidence in its
comments. RECORDING is a file, gzipped or not, or - for standard input. A replay
has checked the rules before they are printed.

Exits with 1 and prints no rules if there is too little traffic.`,
		Example: "  weir suggest traffic.jsonl --shadow > rules/api.yaml",
		Args:    cobra.MaximumNArgs(1),
	}
	options := suggest.Options{RefuseClients: 0.01}
	cmd.Flags().Var((*percentFlag)(&options.RefuseClients), "refuse-clients", "largest share of the recorded clients that the rules may refuse")
	cmd.Flags().StringArrayVar((*[]string)(&options.ClientKeys), "client-key", nil, "`key` by which those clients are counted; it may be repeated (default: those that the limits are for)")
	cmd.Flags().BoolVar(&options.Shadow, "shadow", false, "write shadow limits, which count but refuse nobody")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in, err := openRecording(cmd, args)
		if err != nil {
			return err
		}
		options.Open = in.rewind
		proposal, err := suggest.Rules(options)
		switch err = in.close(err); {
		case errors.Is(err, suggest.ErrTooLittle):
			fmt.Fprintln(cmd.ErrOrStderr(), terminal.EscapeLines(err.Error()))
			return errFindings
		case err != nil:
			return err
		}
		for _, warning := range proposal.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", terminal.Escape(warning))
		}
		_, err = cmd.OutOrStdout().Write(proposal.Text)
		return err
	}
	return cmd
}
