package failover

import (
	"container/list"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/redisstore"
	"github.com/weir-ratelimit/weir/internal/engine/refunds"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// candidates is how many accounts a full ledger compares, to find one to drop.
const candidates = 4

// A ledger holds the accounts that wait to be written back, in the order of their turns.
type ledger struct {
	room int
	now  func() bucket.Instant // by Redis's clock
	size atomic.Int64          // so that checks need no lock while it is empty
	wake chan struct{}         // gets a signal when there is something new to write back

	mu       sync.Mutex
	accounts map[store.Key]*list.Element
	turns    list.List // of *account
	stats    Stats
}

// Stats count the tokens that were admitted without Redis, by what became of them.
type Stats struct {
	Pending int    // buckets that wait to be written back
	Written uint64 // tokens that were written back
	Unknown uint64 // tokens that were left out, because Redis may already have them
	Dropped uint64 // tokens that were forgotten to make room

	Reports        int    // that wait to be sent
	DroppedReports uint64 // for lack of room
}

func newLedger(room int, now func() bucket.Instant) *ledger {
	return &ledger{room: room, now: now, wake: make(chan struct{}, 1), accounts: map[store.Key]*list.Element{}}
}

func neverRan(b *store.Bucket) bool { return errors.Is(b.Err, redisstore.ErrNeverRan) }

// tokensOf bounds a cost for the counts, which a few absurd ones would otherwise overflow.
func tokensOf(cost int64, limit *bucket.Limit) uint64 {
	return uint64(min(max(cost, 0), limit.Capacity()))
}

// enter notes a charge that was paid or given back without an answer from Redis.
func (l *ledger) enter(b *store.Bucket) {
	certain, now := neverRan(b), l.now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !certain {
		l.stats.Unknown += tokensOf(b.Cost, b.Limit)
		return
	}
	turn := l.accounts[b.Key]
	if turn == nil {
		turn = l.open(b.Key, now)
	}
	turn.Value.(*account).enter(b, now)
}

func (l *ledger) open(key store.Key, now bucket.Instant) *list.Element {
	if len(l.accounts) >= l.room {
		l.dropOne(now)
	}
	turn := l.turns.PushBack(&account{key: key})
	l.accounts[key] = turn
	l.size.Add(1)
	l.wakeUp()
	return turn
}

func (l *ledger) wakeUp() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// dropOne forgets, of a few accounts, the one that owes the least part of its
// limit. So a flood of invented keys does not push out a client who spent much.
func (l *ledger) dropOne(now bucket.Instant) {
	part := func(a *account) float64 { return float64(a.owedTokens()) / float64(max(a.limit.Capacity(), 1)) }
	var least *account
	compared := 0
	for _, turn := range l.accounts { // a map's order is random
		a := turn.Value.(*account)
		if a.sending {
			continue
		}
		a.advance(now)
		if least == nil || part(a) < part(least) {
			least = a
		}
		compared++
		if compared == candidates {
			break
		}
	}
	if least != nil {
		l.stats.Dropped += tokensOf(least.owedTokens(), &least.limit)
		l.remove(least)
	}
}

func (l *ledger) remove(a *account) {
	l.turns.Remove(l.accounts[a.key])
	delete(l.accounts, a.key)
	l.size.Add(-1)
	if len(l.accounts) == 0 {
		l.accounts = map[store.Key]*list.Element{} // a map never shrinks
	}
}

// hurry gives a bucket the next turn, because Redis is deciding it without
// knowing all that it has spent. A check does not wait for the lock: a busy bucket soon comes again.
func (l *ledger) hurry(key *store.Key) {
	if l.size.Load() == 0 || !l.mu.TryLock() {
		return
	}
	defer l.mu.Unlock()
	if turn := l.accounts[*key]; turn != nil {
		l.turns.MoveToFront(turn)
	}
}

func (l *ledger) hear(n refunds.Notice) {
	if l.size.Load() == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if turn := l.accounts[n.Key]; turn != nil {
		turn.Value.(*account).hear(n, l.now())
	}
}

// nextProbes returns a probe for each account whose turn it is, enough for about
// so many charges. Those accounts go to the back, and any that have faded are closed.
func (l *ledger) nextProbes(charges int) (probes []store.Bucket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	for left := l.turns.Len(); left > 0 && charges > 0; left-- {
		turn := l.turns.Front()
		a := turn.Value.(*account)
		a.advance(now)
		charges -= max(len(a.owed.Log), 1)
		if a.isEmpty() {
			l.remove(a)
			continue
		}
		l.turns.MoveToBack(turn)
		probes = append(probes, a.probe())
	}
	return probes
}

// draw returns the charges of the accounts whose probes were answered, if their
// shards have been answering for at least so long. Each charge must then go to settle.
func (l *ledger) draw(probes []store.Bucket, answeringFor time.Duration, clock time.Time) (charges []store.Bucket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	for i := range probes {
		turn := l.accounts[probes[i].Key]
		if turn == nil {
			continue
		}
		a := turn.Value.(*account)
		if probes[i].Err != nil {
			a.answeredAt = time.Time{}
			continue
		}
		if a.answeredAt.IsZero() {
			a.answeredAt = clock
		}
		if clock.Sub(a.answeredAt) >= answeringFor {
			drawn := a.draw(now)
			a.sending, a.wasReset = len(drawn) > 0, false
			charges = append(charges, drawn...)
		}
	}
	return charges
}

// settle takes the outcomes of drawn charges. Only one that certainly never ran goes back into its account.
func (l *ledger) settle(charges []store.Bucket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	for i := range charges {
		b := &charges[i]
		a := l.accounts[b.Key].Value.(*account)
		switch {
		case b.Err == nil:
			l.stats.Written += tokensOf(b.Cost, b.Limit)
		case !neverRan(b):
			l.stats.Unknown += tokensOf(b.Cost, b.Limit)
		case !a.wasReset:
			a.restore(b, now)
		}
		if lastOfAccount := i == len(charges)-1 || charges[i+1].Key != b.Key; lastOfAccount {
			a.sending = false
			if a.isEmpty() {
				l.remove(a)
			}
		}
	}
}

func (l *ledger) readStats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	stats := l.stats
	stats.Pending = len(l.accounts)
	return stats
}
