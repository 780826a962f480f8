package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/internal/observe/insight"
	"github.com/weir-ratelimit/weir/internal/text/outage"
)

func (a *api) replicas(ctx context.Context, _ call) (wire.Replicas, error) {
	view := a.View(ctx)
	return wire.Replicas{Partial: view.Partial, Replicas: replicasOf(view.Replicas), HoldProblems: holdProblems(view)}, nil
}

// replicasOf gives a replica of an older release, which reports no digest, that of a replica with the same files.
func replicasOf(replicas []insight.Replica) []wire.Replica {
	digests := map[string]string{} // by hash
	for _, r := range replicas {
		if r.RulesDigest != "" {
			digests[r.RulesHash] = r.RulesDigest
		}
	}
	return each(replicas, func(r insight.Replica) wire.Replica {
		return wire.Replica{
			Name: r.Name, Self: r.Self, Hash: r.RulesHash, Digest: cmp.Or(r.RulesDigest, digests[r.RulesHash]),
			ReloadError: r.ReloadError, Started: r.Started, Seen: r.Reported, RedisProblems: redisProblems(r), ObserveOnly: r.ObserveOnly,
			Silent: r.Silent, Version: r.Version,
		}
	})
}

// redisProblems are those that a replica has reported. The checkup explains most open breakers better than they do.
func redisProblems(r insight.Replica) []string {
	problems := where(r.Findings, func(f checkup.Finding) bool { return f.Level == checkup.Problem })
	lines := each(problems, func(f checkup.Finding) string {
		f.Text = outage.Reword(f.Text)
		return f.String()
	})
	for _, open := range r.OpenBreakers {
		if !slices.ContainsFunc(problems, func(f checkup.Finding) bool { return f.Shard == open.Shard && f.Cause.StopsCharges() }) {
			lines = append(lines, "Redis at "+open.Shard+": "+outage.Reword(open.Error))
		}
	}
	return lines
}

func findingOf(f checkup.Finding) wire.Finding {
	return wire.Finding{Level: string(f.Level), Cause: string(f.Cause), Shard: f.Shard, Text: outage.Reword(f.Text), Cure: f.Cure}
}

func (a *api) store(ctx context.Context, _ call) (wire.Store, error) {
	state, memory, status := a.Store(ctx), a.Limiter.Stats().Memory, a.Control.Status()
	gossip, regions := a.peers()
	return wire.Store{
		Gossip: gossip, Regions: regions, Findings: each(a.Checkup(ctx), findingOf),
		Kind: state.Kind, Buckets: memory.Buckets, Evictions: memory.Evictions, Shards: each(state.Shards, shardOf),
		Control: wire.Control{
			Kind: status.Backend, Entries: status.Entries, Misfits: status.Misfits, Unread: status.Synced.IsZero(),
			NearlyFull: status.NearlyFull, UnseenByOlder: status.UnseenByOlder, Error: outage.Reword(status.Error),
		},
	}, nil
}

func shardOf(s insight.Shard) wire.Shard {
	out := wire.Shard{
		Address: s.Addr, Breaker: "closed", Error: outage.Reword(s.Error), Keys: s.Keys, MemoryBytes: s.MemoryBytes, MaxMemoryBytes: s.MaxMemoryBytes,
		EvictedKeys: s.Evictions, Replicas: s.Replicas, ReplicationLagBytes: s.LagBytes, ReplicationLagSeconds: float64(s.LagSeconds),
	}
	if s.BreakerOpen {
		out.Breaker = "open"
	}
	return out
}
