// Package server assembles the Weir process: rules, limiter, metrics and listeners.
package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/engine"
	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/internal/network/rawconn"
	"github.com/weir-ratelimit/weir/internal/observe/metrics"
	"github.com/weir-ratelimit/weir/internal/observe/tracing"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/source/xds"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	// shutdownGrace is how long running calls get to finish.
	shutdownGrace = 5 * time.Second
	// sweepInterval is short because each sweep covers only a part of a large table.
	sweepInterval = time.Second
)

// Config describes a process.
type Config struct {
	Rules       string     // a file or a folder
	XDS         xds.Config // with a Server, it takes the place of Rules
	Source      RuleSource // if set, it takes the place of both
	RuleOptions rules.Options
	ObserveOnly bool // requests are decided and counted, and then all pass
	Limiter     engine.Config
	ControlDB   string // a PostgreSQL URL for run-time changes
	TenantKey   string // the descriptor key by which usage is summed
	Version     string // of the binary
	Listen      Addresses
	GRPC        GRPCConfig
	Admin       AdminConfig
	Fleet       FleetConfig
	Tracing     tracing.Config
	Log         *logrus.Logger
	Compat      *Compat // nil, except in envoyproxy/ratelimit's place
}

// Addresses has one address for each listener: HOST:PORT or unix:///path.
type Addresses struct {
	GRPC, HTTP, Admin string
	Metrics           string // may be empty
}

// A Server is a Weir process.
type Server struct {
	observed
	log       *logrus.Logger
	engine    *engine.Engine
	limiter   *limiter.Limiter // in front of engine
	control   *control.Store
	metrics   *metrics.Metrics
	unmatched *metrics.Unmatched
	source    RuleSource
	hasRules  atomic.Bool
	tracer    *tracing.Tracer
	bound     Addresses
	ports     []port
	grpc      *envoy.GRPCServer
	draining  atomic.Bool
	stopping  chan struct{} // closed when the shutdown begins
	compat    *Compat
	exchange  exchange

	observeOnly bool
}

// New loads the rules and binds the listeners. Run serves, and releases them.
func New(cfg Config) (*Server, error) {
	s := &Server{log: cfg.Log, compat: cfg.Compat, metrics: metrics.New(), observeOnly: cfg.ObserveOnly, stopping: make(chan struct{})}
	s.unmatched = metrics.NewUnmatched(s.metrics.Registry, s.logUnmatched)
	set, err := s.loadRules(cfg)
	if err != nil {
		return nil, err
	}
	cfg.Limiter.Redis.OnTrip, cfg.Limiter.Redis.OnBreaker = s.metrics.Trips.Observe, s.breakerListener()
	if err := s.exchange.hook(cfg.Fleet, &cfg.Limiter); err != nil {
		return nil, err
	}
	cfg.Limiter.WrapConn = rawconn.Wrap
	if s.engine, err = engine.Open(cfg.Limiter); err != nil {
		return nil, err
	}
	s.limiter = limiter.New(s.engine)
	if err := s.openControl(cfg, set); err != nil {
		return nil, errors.Join(err, s.limiter.Close())
	}
	s.openCheckup(cfg)
	s.openInsight(cfg)
	s.metrics.WatchStores(s.limiter.Stats)
	s.startTracing(cfg.Tracing)
	if err = s.openExchange(cfg); err == nil {
		err = s.bind(cfg.Listen, cfg.Admin, cfg.GRPC)
	}
	if err != nil {
		s.stopTracing(context.Background())
		return nil, errors.Join(err, s.close())
	}
	if s.exchange.port != nil {
		s.ports = append(s.ports, *s.exchange.port)
	}
	s.announceObserveOnly()
	logStore(s.log, s.engine.Redis())
	if set != nil {
		s.updateRules(set, nil)
	}
	return s, nil
}

// Addresses returns where the server listens, with any port 0 filled in.
func (s *Server) Addresses() Addresses { return s.bound }

// Reload makes the running server read its rules again.
func (s *Server) Reload() { s.source.Request() }

// Drain fails /readyz and gRPC health, so that clients move to other replicas.
// Their calls are still answered.
func (s *Server) Drain() {
	s.draining.Store(true)
	s.grpc.Health.Shutdown()
}

// Run serves until ctx ends or a listener fails, and then lets running calls finish.
func (s *Server) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer s.compat.startBackground(ctx)()
	stopExchange := s.exchange.start()
	var running sync.WaitGroup
	running.Go(func() { s.source.Watch(ctx, s.updateRules) })
	running.Go(func() { s.sweep(ctx) })
	running.Go(func() { s.insight.Run(ctx) })
	running.Go(func() { s.checkup.Run(ctx) })
	running.Go(func() { s.history.Run(ctx) })
	running.Go(func() { s.control.Run(ctx) })
	// The tap outlasts the listeners, so that a recording has the last calls too.
	tapping, stopTap := context.WithCancel(context.WithoutCancel(ctx))
	running.Go(func() { s.tap.Run(tapping) })
	failures := make([]error, len(s.ports))
	for i, p := range s.ports {
		running.Go(func() {
			if err := p.server.Serve(p.listener); err != nil && ctx.Err() == nil {
				failures[i] = fmt.Errorf("serve on %s: %w", addressOf(p.listener), err)
				cancel()
			}
		})
	}
	s.log.WithFields(logrus.Fields{"grpc": s.bound.GRPC, "http": s.bound.HTTP, "admin": s.bound.Admin}).Info("listening")

	<-ctx.Done()
	s.log.Info("stopping")
	close(s.stopping)
	s.shutdown(context.WithoutCancel(ctx))
	stopTap()
	running.Wait()
	stopExchange()
	return errors.Join(append(failures, s.close())...)
}

func (s *Server) close() error {
	s.exchange.close()
	s.control.Close()
	err := s.limiter.Close()
	lost := s.engine.Stats().WriteBack
	if lost.Pending > 0 {
		s.log.WithField("buckets", lost.Pending).Warn("what was admitted without Redis could not be written back, and can be spent again")
	}
	if lost.Reports > 0 {
		s.log.WithField("reports", lost.Reports).Warn("reports could not be sent to Redis, so their slots stay taken until max_hold, and their estimates stand")
	}
	return err
}

// sweep frees expired buckets, which an idle process would otherwise keep.
func (s *Server) sweep(ctx context.Context) {
	for ticks := time.Tick(sweepInterval); ; {
		select {
		case <-ticks:
			s.engine.Sweep()
		case <-ctx.Done():
			return
		}
	}
}

// shutdown stops gRPC first, so that /readyz and /metrics answer while its calls finish.
func (s *Server) shutdown(ctx context.Context) {
	s.Drain()
	for _, p := range s.ports {
		grace, cancel := context.WithTimeout(ctx, shutdownGrace)
		p.server.Shutdown(grace)
		cancel()
	}
	s.stopTracing(ctx)
}
