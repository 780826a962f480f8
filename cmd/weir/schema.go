package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/schema"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of rule files, for editors",
		Example: "  weir schema > rules.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), schema.Rules())
			return err
		},
	}
}
