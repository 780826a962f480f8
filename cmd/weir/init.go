package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/tools/starter"
)

func newInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write starter rules, their tests and the matching Envoy config",
		Long: `Write starter rules, their tests and an Envoy config that runs as it is into DIR,
or into the current folder. The rules limit each API key and each client address.

If one of the files is already there, nothing is written.`,
		Example: "  weir init --domain shop ratelimit",
		Args:    cobra.MaximumNArgs(1),
	}
	domain := cmd.Flags().String("domain", starter.DefaultDomain, "`name` of the domain, in the rules and in Envoy's filter")
	concurrent := cmd.Flags().Bool("concurrent", false, "also limit each key's requests in flight, and have Envoy report their end")
	settled := cmd.Flags().Bool("settled", false, "also give each key a budget, and have Envoy settle each estimate with what was used")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := "."
		if len(args) > 0 {
			dir = args[0]
		}
		var additions []starter.Addition
		if *concurrent {
			additions = append(additions, starter.Concurrent)
		}
		if *settled {
			additions = append(additions, starter.Settled)
		}
		paths, err := starter.Write(dir, *domain, additions)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), `Wrote:
  %s

Next, edit the limits, then check, test and serve them:
  weir check --strict --envoy %[3]s %[2]s
  weir test %[2]s
  weir serve --rules %[2]s

Then start Envoy. It listens on 127.0.0.1:10000, and expects your service on port 8000:
  envoy -c %[3]s
`, strings.Join(paths, "\n  "), pathArgument(dir, starter.RulesFolder), pathArgument(dir, starter.EnvoyFile))
		return err
	}
	return cmd
}

// pathArgument writes a path so that it can be pasted into a shell as one argument.
func pathArgument(dir, name string) string {
	path := filepath.Join(dir, name)
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if strings.ContainsAny(path, " \t\n'\"\\$`&|;<>()[]{}*?!#~=^") {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}
