package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/pkg/bucket"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Answer Envoy's rate-limit calls",
		Long: `Answer Envoy's rate-limit calls.

The rules are reloaded when they change, and on SIGHUP. SIGTERM and SIGINT let
running calls finish, then exit.

Every flag is also an environment variable: --redis-timeout is
WEIR_REDIS_TIMEOUT. A flag wins over its variable.`,
		Args: cobra.NoArgs,
	}
	var cfg server.Config
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&cfg.Rules, "rules", "rules", "`path` of a rule file, or of a folder of them")
	flags.Var(parsed(&cfg.RuleOptions.DefaultAlgorithm, "name", bucket.ParseAlgorithm), "default-algorithm", "algorithm of limits that name none")
	addStoreFlags(flags, &cfg.Limiter)
	flags.StringVar(&cfg.Listen.GRPC, "grpc", "127.0.0.1:8081", "`address` for Envoy's calls: HOST:PORT or unix:///path")
	flags.StringVar(&cfg.Listen.HTTP, "http", "127.0.0.1:8080", "`address` for /healthz, /readyz, /metrics and /json")
	flags.StringVar(&cfg.Listen.Admin, "admin", "127.0.0.1:6070", "`address` for /debug/pprof/")
	logging := addLogFlags(flags)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg.Log = logging.logger()
		quietRedisClient(cfg.Log)
		return serve(cmd.Context(), cfg)
	}
	return cmd
}

func serve(ctx context.Context, cfg server.Config) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	s, err := server.New(cfg)
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- s.Run(ctx) }()
	for {
		select {
		case <-hangups:
			s.Reload()
		case err := <-done:
			return err
		}
	}
}
