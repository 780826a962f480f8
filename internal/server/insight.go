package server

import (
	"cmp"
	"crypto/rand"
	"os"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/internal/observe/insight"
	"github.com/weir-ratelimit/weir/internal/source/history"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/internal/traffic/capture"
)

// observed is what a process knows about its traffic, its store and its past rules.
type observed struct {
	name       string // of this replica
	names      *naming.Namer
	breakers   insight.Breakers
	insight    *insight.Insight
	storeProbe *insight.StoreProbe
	checkup    *checkup.Monitor // nil without Redis
	history    *history.History
	tap        *capture.Tap
}

// openInsight needs the limiter and the control store.
func (s *Server) openInsight(cfg Config) {
	s.name, s.names = replicaName(), naming.New(s.control.Secret, s.limiter.Rules)
	s.engine.Bans().SealWith(s.names.Ref)
	s.insight = insight.New(insight.Config{
		Name: s.name, Version: cfg.Version, TenantKey: cfg.TenantKey, ObserveOnly: cfg.ObserveOnly,
		Board: s.control, Names: s.names, Breakers: &s.breakers, Unmatched: s.unmatched.Shapes, Findings: s.checkup.Last,
		Rules: s.limiter.Rules, Log: s.log, Now: time.Now,
	})
	s.storeProbe = insight.NewStoreProbe(s.engine.Redis(), s.limiter.Stats)
	s.history = history.New(s.control, cfg.RuleOptions, s.log)
	s.tap = capture.NewTap(s.name, s.control, s.log)
	s.metrics.Registry.MustRegister(insight.Collector{Insight: s.insight, Store: s.storeProbe})
	s.metrics.Registry.MustRegister(s.control.Metrics()...)
}

// breakerListener returns what the Redis store tells of its breakers.
func (s *Server) breakerListener() func(shard string, err error) {
	log := newBreakerLog(s.log)
	return func(shard string, err error) {
		s.breakers.Changed(shard, err)
		log.changed(shard, err)
	}
}

// replicaName has a random end, because a host may run several replicas.
func replicaName() string {
	host, _ := os.Hostname() // the end alone will do
	return cmp.Or(host, "weir") + "-" + strings.ToLower(rand.Text()[:5])
}
