package penalty

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	shards = 64
	// perShard is the most bans that a shard keeps, and also the most suspects.
	perShard = 1024
	// evictionCandidates is how many items makeRoom compares.
	evictionCandidates = 8
)

// ErrNoBan says that there is nothing to lift.
var ErrNoBan = errors.New("there is no such ban")

// A Ban is a Term together with the bucket that it applies to.
type Ban struct {
	Key store.Key `json:"-"`
	Term
	Subject
	// Ref is the subject's entries, whole and sealed. Release ea51e58 writes none, and ignores it.
	Ref string `json:"ref,omitempty"`
}

// A suspect is a bucket that has refused lately, but not often enough for a ban.
type suspect struct {
	Subject
	whole  []byte // its entries, packed; sealing is slow, so it waits for a ban
	rule   *rules.Penalty
	own    tally // the refusals that this replica gave
	unsent tally // those of them that it has not yet reported to Redis
}

// A Keeper counts refusals and holds bans. It is safe for concurrent use.
type Keeper struct {
	clock   func() time.Time
	skew    atomic.Int64  // how far Redis's clock is ahead of this one
	started atomic.Uint64 // the bans that this process has decided
	link    *link         // nil without Redis
	seal    Sealer        // nil if bans get no refs
	shards  [shards]shard
}

// A shard holds a part of the buckets under its own lock, so that requests seldom wait for each other.
type shard struct {
	// latestEnd is a time by which every ban in the shard has ended. After it,
	// and so nearly always, Banned can answer without the lock.
	latestEnd atomic.Int64

	mu       sync.RWMutex
	bans     map[store.Key]Ban
	suspects map[store.Key]*suspect
	// These are the keys in bans and in suspects that have changes to send to Redis.
	unsentBans, unsentSuspects map[store.Key]bool
}

// New returns a keeper that does not use Redis, so its bans hold in this process only.
func New(clock func() time.Time) *Keeper { return &Keeper{clock: clock} }

// SealWith makes the keeper give each ban a ref. Call it before the first refusal.
func (k *Keeper) SealWith(seal Sealer) { k.seal = seal }

// now is the time by Redis's clock, if there is one, so that replicas agree on when a ban ends.
func (k *Keeper) now() int64 { return k.clock().UnixMilli() + k.skew.Load() }

func (k *Keeper) shard(key store.Key) *shard { return &k.shards[key[0]%shards] }

// lock locks s for writing, and makes its maps if it has none. They are made this
// late so that a keeper takes no memory for them while no limit has a penalty.
func (s *shard) lock() {
	s.mu.Lock()
	if s.bans == nil {
		s.bans, s.suspects = map[store.Key]Ban{}, map[store.Key]*suspect{}
		s.unsentBans, s.unsentSuspects = map[store.Key]bool{}, map[store.Key]bool{}
	}
}

// Banned returns the present time, and how much longer the bucket stays banned.
// Both are zero if it is not banned.
func (k *Keeper) Banned(key store.Key) (at time.Time, left time.Duration) {
	s := k.shard(key)
	latestEnd := s.latestEnd.Load()
	if latestEnd == 0 {
		return at, 0 // without the cost of reading the clock
	}
	now := k.now()
	if now >= latestEnd {
		return at, 0
	}
	s.mu.RLock()
	term := s.bans[key].Term
	s.mu.RUnlock()
	if !term.holds(now) {
		return at, 0
	}
	return time.UnixMilli(now), time.Duration(term.Until-now) * time.Millisecond
}

// Refused counts a refusal, and returns the length of the ban that it earns, or 0.
// Who's entries leave the process only masked or sealed.
func (k *Keeper) Refused(key store.Key, rule *rules.Penalty, who Subject) time.Duration {
	s := k.shard(key)
	now := k.now()
	s.lock()
	defer s.mu.Unlock()
	term := s.bans[key].Term
	if term.holds(now) {
		return 0
	}
	// This replica's idea of Redis's clock may be a little behind a lifting that it
	// has already learned of. Redis would not count a refusal dated before that.
	now = max(now, term.Until)
	sus := s.suspects[key]
	if sus == nil {
		makeRoom(s.suspects, s.unsentSuspects, func(other *suspect) int64 { return other.weight(now) })
		sus = &suspect{Subject: who.masked()}
		if k.seal != nil {
			sus.whole = who.packEntries()
		}
		s.suspects[key] = sus
	}
	within := rule.Within.Milliseconds()
	sus.rule = rule
	sus.own = sus.own.add(now, within)
	if sus.own.total() >= rule.After {
		earned := k.ban(s, key, sus, now)
		return time.Duration(earned.Until-now) * time.Millisecond
	}
	if k.link != nil {
		sus.unsent = sus.unsent.add(now, within)
		s.unsentSuspects[key] = true
	}
	return 0
}

// weight says how much the suspect is worth keeping. It is its count of refusals,
// or 0 once they have all left the window.
func (sus *suspect) weight(now int64) int64 {
	newest := sus.own[len(sus.own)-1]
	if newest.first <= now-sus.rule.Within.Milliseconds() {
		return 0
	}
	return sus.own.total()
}

// ban starts the suspect's next term. s must be locked.
func (k *Keeper) ban(s *shard, key store.Key, sus *suspect, now int64) Term {
	term := s.bans[key].next(sus.rule, now)
	b := Ban{Key: key, Term: term, Subject: sus.Subject}
	if sus.whole != nil {
		b.Ref = k.seal(sus.Domain, packed.Entries(sus.whole))
	}
	s.put(b)
	if k.link != nil {
		s.unsentBans[key] = true
	}
	k.started.Add(1)
	return term
}

// put records a ban or a lifting, and forgets the bucket's refusals. s must be locked.
func (s *shard) put(b Ban) {
	if _, known := s.bans[b.Key]; !known {
		makeRoom(s.bans, s.unsentBans, func(other Ban) int64 { return other.Until })
	}
	s.bans[b.Key] = b
	s.latestEnd.Store(max(s.latestEnd.Load(), b.Until))
	delete(s.suspects, b.Key)
	delete(s.unsentSuspects, b.Key)
}

// makeRoom drops one item if the map is full. It compares only a few, which Go's
// map order picks at random, and drops the one with the least weight.
func makeRoom[V any](items map[store.Key]V, unsent map[store.Key]bool, weight func(V) int64) {
	if len(items) < perShard {
		return
	}
	var lightest store.Key
	var least, seen int64
	for key, item := range items {
		if w := weight(item); seen == 0 || w < least {
			lightest = key
			least = w
		}
		seen++
		if seen == evictionCandidates {
			break
		}
	}
	delete(items, lightest)
	delete(unsent, lightest)
}

// Active returns the bans in force. On its way it drops the terms that are
// forgotten, and the suspects whose refusals have all left the window.
func (k *Keeper) Active() (active []Ban) {
	now := k.now()
	for i := range k.shards {
		s := &k.shards[i]
		s.mu.Lock()
		var latestEnd int64
		for key, b := range s.bans {
			if b.holds(now) {
				active = append(active, b)
				latestEnd = max(latestEnd, b.Until)
			} else if now >= b.Forget {
				delete(s.bans, key)
				delete(s.unsentBans, key)
			}
		}
		s.latestEnd.Store(latestEnd)
		for key, sus := range s.suspects {
			if sus.weight(now) == 0 {
				delete(s.suspects, key)
				delete(s.unsentSuspects, key)
			}
		}
		s.mu.Unlock()
	}
	return active
}

// Started counts the bans that this process has decided.
func (k *Keeper) Started() uint64 { return k.started.Load() }

// Lift ends a bucket's ban, and forgets its refusals and earlier bans.
func (k *Keeper) Lift(ctx context.Context, key store.Key) error {
	if k.link != nil {
		return k.link.lift(ctx, key)
	}
	s := k.shard(key)
	s.lock()
	defer s.mu.Unlock()
	if !s.bans[key].holds(k.now()) {
		return ErrNoBan
	}
	delete(s.bans, key)
	return nil
}

// SetWanted says whether any limit has a penalty. Only then does the keeper
// talk to Redis or remember anything.
func (k *Keeper) SetWanted(wanted bool) {
	if k.link != nil {
		k.link.setRunning(wanted)
	}
	if wanted {
		return
	}
	for i := range k.shards {
		s := &k.shards[i]
		s.mu.Lock()
		s.bans, s.suspects, s.unsentBans, s.unsentSuspects = nil, nil, nil, nil
		s.latestEnd.Store(0)
		s.mu.Unlock()
	}
}

// Close ends the exchange with Redis for good.
func (k *Keeper) Close() {
	if k.link != nil {
		k.link.close()
	}
}
