package limiter

import (
	"github.com/weir-ratelimit/weir/pkg/store/memory"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

// Stats describe the stores of a Limiter that Open made.
type Stats struct {
	Memory   memory.Stats  // the embedded store, or with Redis the buckets kept for an outage
	Shards   []redis.Shard // empty without Redis
	Replicas int           // under FairShare, else 0
	FastPath FastPathStats

	WriteBack          WriteBackStats
	RefundLogOverflows uint64 // times that word of resets or refunds between replicas was lost

	ActiveBans  int    // in force, whichever replica decided them
	StartedBans uint64 // decided by this process
}

// FastPathStats count what the fast path has done.
type FastPathStats struct {
	Local, Forwarded uint64 // requests decided without and with Redis
	Leased, Unused   uint64 // tokens paid for in advance, and those of them not spent
}

// WriteBackStats say what became of the tokens that were admitted without Redis.
type WriteBackStats struct {
	Pending int    // buckets that wait to be written back
	Written uint64 // tokens that were written back
	Unknown uint64 // tokens that were left out, because Redis may already have them
	Dropped uint64 // tokens that were forgotten to make room

	Reports        int    // of ended requests, that wait to be sent
	DroppedReports uint64 // for lack of room
}

// Stats returns the counts. Like [memory.Store.Stats], it frees some expired buckets on the way.
func (l *Limiter) Stats() Stats {
	layers, bans := l.engine.Stats(), l.engine.Bans()
	return Stats{
		Memory: layers.Memory, Shards: layers.Shards, Replicas: layers.Replicas, FastPath: FastPathStats(layers.FastPath),
		WriteBack: WriteBackStats(layers.WriteBack), RefundLogOverflows: layers.RefundLogOverflows,
		ActiveBans: len(bans.Active()), StartedBans: bans.Started(),
	}
}
