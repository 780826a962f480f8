package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/compat"
)

func newCompatCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "compat",
		Short: "Take the place of envoyproxy/ratelimit",
		Long: `Take the place of envoyproxy/ratelimit, with its environment variables, ports,
ways of counting, answers and metrics. The binary does this by itself when it
is started under the name ratelimit.

The WEIR_ variables of "weir serve" work too, and win where they are set.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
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
			return serve(cmd.Context(), o.cfg, o.drain)
		},
	}
}

// arguments turns a start as ratelimit into `weir compat`. That name comes
// second where a container's command follows the image's entry point.
func arguments(argv []string) []string {
	for i, arg := range argv[:min(len(argv), 2)] {
		if filepath.Base(arg) == "ratelimit" {
			return append([]string{"compat"}, argv[i+1:]...)
		}
	}
	return argv[min(len(argv), 1):]
}
