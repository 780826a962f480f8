package main

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/observe/tracing"
	"github.com/weir-ratelimit/weir/internal/server"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Answer Envoy's rate-limit calls",
		Long: `Answer Envoy's rate-limit calls.

The rules are reloaded when they change, and on SIGHUP. SIGTERM fails the
health checks, keeps serving for --drain, lets running calls finish, then exits.
SIGINT or a second signal skips the drain.

After "weir compat", add --compat-counting, or every quota starts afresh.

Every flag is also an environment variable: --redis-timeout is
WEIR_REDIS_TIMEOUT. A flag wins over its variable.`,
		Args: cobra.NoArgs,
	}
	o := addServeFlags(cmd.Flags())
	var compatCounting bool
	addGroup(cmd.Flags(), "Coming from drop-in mode", func(flags *pflag.FlagSet) {
		flags.BoolVar(&compatCounting, "compat-counting", false, "count as drop-in mode does, and so keep its counters; without this, quotas start afresh")
	})
	cmd.SetUsageFunc(printGroupedUsage)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg := o.cfg
		cfg.Tracing = tracing.FromEnvironment(os.Environ())
		cfg.Log = o.logging.logger()
		if on, _ := strconv.ParseBool(os.Getenv("WEIR_COMPAT")); on {
			cfg.Log.Warn("WEIR_COMPAT is for check, diff, explain, import and test, and has no effect here; drop-in mode is `weir compat`")
		}
		if !compatCounting {
			warnOfFreshCounters(cmd.Flags(), &cfg)
		} else if err := countAsDropIn(cmd.Flags(), &cfg); err != nil {
			return err
		}
		return serve(cmd.Context(), cfg, o.drain)
	}
	return cmd
}

func serve(ctx context.Context, cfg server.Config, drain time.Duration) error {
	stops, hangups := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	signal.Notify(stops, syscall.SIGTERM, os.Interrupt)
	defer signal.Stop(stops)

	quietRedisClient(cfg.Log)
	fitMemory(&cfg.Limiter)
	s, err := server.New(cfg)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- s.Run(ctx) }()
	var drained <-chan time.Time
	for {
		select {
		case <-hangups:
			s.Reload()
		case sig := <-stops:
			if sig == syscall.SIGTERM && drained == nil {
				s.Drain()
				cfg.Log.WithField("for", drain.String()).Info("draining")
				drained = time.After(drain)
			} else {
				signal.Stop(stops) // a further signal ends the process at once
				stop()
			}
		case <-drained:
			stop()
		case err := <-done:
			return err
		}
	}
}
