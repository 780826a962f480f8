package server

import (
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

// openCheckup prepares the probing of Redis, if there is one. It needs the limiter and the control store.
func (s *Server) openCheckup(cfg Config) {
	if s.engine.Redis() == nil {
		return
	}
	s.checkup = checkup.NewMonitor(checkup.Config{
		Redis: s.engine.Redis(),
		Uses: func() checkup.Uses {
			return checkup.Uses{
				Timeout: s.engine.Patience(),
				Bans:    s.engine.Bans().Shared(), ReplicaCount: cfg.Limiter.FairShare,
				Holds:   s.limiter.Rules().FirstThatHolds() != nil,
				Changes: cfg.ControlDB == "", HasChanges: s.control.Status().Entries > 0,
			}
		},
		Jobs: []checkup.Job{
			{Loss: "bans are not shared", Err: s.engine.Bans().Err},
			{Loss: "replicas cannot be counted for --fallback-share fair", Err: s.engine.CensusErr},
			{Loss: "other replicas do not hear of resets and refunds", Err: s.engine.RefundLogErr},
			{Loss: "what was admitted in an outage is not written back", Err: s.engine.WriteBackErr},
		},
		Troubled: func() bool {
			return slices.ContainsFunc(s.engine.Shards(), func(shard redis.Shard) bool { return shard.Err != nil })
		},
		Log: s.log, Now: time.Now,
	})
	s.metrics.Registry.MustRegister(s.checkup)
}
