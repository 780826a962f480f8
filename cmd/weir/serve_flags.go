package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// serveOptions are the settings that `weir serve` and `weir compat` share.
type serveOptions struct {
	cfg     server.Config
	drain   time.Duration
	logging *logFlags
}

func addServeFlags(flags *pflag.FlagSet) *serveOptions {
	o := &serveOptions{drain: 5 * time.Second}
	cfg := &o.cfg
	*cfg = server.Config{Version: version(), GRPC: server.GRPCConfig{Server: server.DirectServer, MaxConnectionAge: 5 * time.Minute}}
	flags.SortFlags = false
	addGroup(flags, "Rules", func(flags *pflag.FlagSet) {
		flags.StringVar(&cfg.Rules, "rules", "rules", "`path` of a rule file, or of a folder of them")
		flags.Var(parsed(&cfg.RuleOptions.DefaultAlgorithm, "name", bucket.ParseAlgorithm), "default-algorithm", "algorithm of limits that name none")
		flags.BoolVar(&cfg.ObserveOnly, "observe-only", false, "count and show refusals, but let every request pass with its answer untouched")
	})
	addGroup(flags, "Rules from xDS", func(flags *pflag.FlagSet) { addXDSFlags(flags, &cfg.XDS) })
	addGroup(flags, "Redis and buckets", func(flags *pflag.FlagSet) { addStoreFlags(flags, &cfg.Limiter) })
	addGroup(flags, "Gossip and regions", func(flags *pflag.FlagSet) { addFleetFlags(flags, &cfg.Fleet) })
	addGroup(flags, "Serving Envoy", func(flags *pflag.FlagSet) {
		flags.StringVar(&cfg.Listen.GRPC, "grpc", "127.0.0.1:8081", "`address` for Envoy's calls: HOST:PORT or unix:///path")
		flags.StringVar(&cfg.Listen.HTTP, "http", "127.0.0.1:8080", "`address` for /healthz, /readyz, /metrics, /json and /usage")
		flags.StringVar(&cfg.Listen.Metrics, "metrics", "", "a further `address`, with only /metrics, /healthz and /readyz, so that a scraper need not reach /json")
		flags.Var(parsed(&cfg.GRPC.Server, "name", parseGRPCServer), "grpc-server", "what serves --grpc: direct, or grpc-go, which costs more")
		flags.StringVar(&cfg.GRPC.Cert, "grpc-cert", "", "`file` of the certificate that turns TLS on for gRPC; reloaded when it changes")
		flags.StringVar(&cfg.GRPC.Key, "grpc-key", "", "`file` of that certificate's key")
		flags.StringVar(&cfg.GRPC.ClientCA, "grpc-client-ca", "", "`file` of the only authorities to trust; gRPC clients must then have a certificate")
		flags.Var(parsed(&cfg.GRPC.MaxConnectionAge, "duration", durationOrZero), "max-connection-age", "age at which a gRPC client is asked to reconnect; 0 for never")
		flags.Var(parsed(&o.drain, "duration", durationOrZero), "drain", "time to keep serving after SIGTERM, with failing health checks")
	})
	addGroup(flags, "Admin API and console", func(flags *pflag.FlagSet) {
		flags.StringVar(&cfg.Listen.Admin, "admin", "127.0.0.1:6070", "`address` for the admin API, the console and /debug/pprof/")
		flags.StringVar(&cfg.Admin.Tokens, "admin-tokens", "", "`file` with lines of NAME read-only|read-write|proxy TOKEN; without it, --admin must be on loopback")
		flags.StringSliceVar(&cfg.Admin.SignIn.Writers, "admin-writers", nil, "those `people` signed in by a proxy who may make changes: names, group:NAME, or * for all")
		flags.StringVar(&cfg.Admin.SignIn.UserHeader, "admin-user-header", "X-Forwarded-User", "`header` in which a proxy names the person, unless it sends them as the Basic user")
		flags.StringVar(&cfg.Admin.SignIn.GroupsHeader, "admin-groups-header", "X-Forwarded-Groups", "`header` in which a proxy lists the person's groups")
		flags.StringVar(&cfg.Admin.Cert, "admin-cert", "", "`file` of the certificate that turns TLS on for --admin; reloaded when it changes")
		flags.StringVar(&cfg.Admin.Key, "admin-key", "", "`file` of that certificate's key")
		flags.StringVar(&cfg.ControlDB, "control-db", "", "`URL` of PostgreSQL for run-time changes; without it they are kept with the buckets")
		flags.StringVar(&cfg.TenantKey, "tenant-key", "tenant", "descriptor `key` by which usage per tenant is summed; without it, the domain's shard_by")
	})
	addGroup(flags, "Log", func(flags *pflag.FlagSet) { o.logging = addLogFlags(flags) })
	return o
}

func parseGRPCServer(name string) (string, error) {
	if name != server.DirectServer && name != server.GRPCGoServer {
		return "", errors.New("use direct or grpc-go")
	}
	return name, nil
}

func durationOrZero(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not 0 or a duration such as 5s", text)
	}
	return d, nil
}
