package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/compat"
)

// endOfFlags marks what follows as no concern of Weir's, not even -h.
const endOfFlags = "--"

func newCompatCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "compat",
		Short: "Take the place of envoyproxy/ratelimit",
		Long: `Take the place of envoyproxy/ratelimit, with its environment variables, ports,
ways of counting, answers and metrics. The binary does this by itself when it
is started under the name ratelimit.

The WEIR_ variables of "weir serve" work too, and win where they are set.
Arguments have no effect, as on envoyproxy/ratelimit. The log names them.

To go on to "weir serve" and keep the counters, give it --compat-counting.`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] == endOfFlags {
				args = args[1:]
			} else if slices.Contains(args, "-h") || slices.Contains(args, "--help") {
				return cmd.Help()
			}
			settings, err := compat.Read(os.Environ())
			if err != nil {
				return err
			}
			flags := pflag.NewFlagSet("compat", pflag.ContinueOnError)
			o := addServeFlags(flags)
			o.drain, *o.logging = 0, logFlags{settings.LogLevel, settings.LogFormat}
			if err := settings.Apply(&o.cfg); err != nil {
				return err
			}
			if err := applyVariables(flags, "WEIR_"); err != nil {
				return err
			}
			o.cfg.Log = o.logging.logger()
			if err := settings.Finish(&o.cfg); err != nil {
				return err
			}
			compat.LogArguments(o.cfg.Log, args, func(flag string) string {
				if flags.Lookup(flag) == nil {
					return ""
				}
				return variableName("WEIR_", flag)
			})
			return serve(cmd.Context(), o.cfg, o.drain)
		},
	}
}

// arguments turns a start as ratelimit into `weir compat`. That name comes
// second where a container's command follows the image's entry point.
// envoyproxy/ratelimit starts whatever its arguments are, so none may end in help.
func arguments(argv []string) []string {
	for i, arg := range argv[:min(len(argv), 2)] {
		if filepath.Base(arg) == "ratelimit" {
			return append([]string{"compat", endOfFlags}, argv[i+1:]...)
		}
	}
	return argv[min(len(argv), 1):]
}
