package failover

import (
	"context"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	// A round sends about so many charges, which is a quarter of what one round trip may carry.
	roundCharges = 128
	// The pause between rounds leaves Redis to the checks. It is longer after one that wrote nothing.
	pause, idlePause = 5 * time.Millisecond, 20 * time.Millisecond

	// A round waits so long to hear of the latest resets. If it cannot, an account
	// is held back for holdForResets, and then goes all the same: on a Cluster
	// the log's shard may be down while the account's is well.
	resetsTimeout, holdForResets = 100 * time.Millisecond, 2 * time.Second

	// lastChance is how long Close goes on writing back.
	lastChance = 2 * time.Second
)

// waiting counts the accounts and the reports that Redis has yet to hear of.
func (s *Store) waiting() int64 { return s.ledger.size.Load() + s.reports.size.Load() }

// writeBackInBackground sleeps while nothing waits.
func (s *Store) writeBackInBackground(ctx context.Context) {
	defer close(s.done)
	for {
		var again <-chan time.Time
		wake := s.ledger.wake
		if s.waiting() > 0 {
			wait := idlePause
			if s.writeBackSome(ctx, holdForResets).written > 0 {
				wait = pause
			}
			again, wake = time.After(wait), nil
		}
		select {
		case <-again:
		case <-wake:
		case <-ctx.Done():
			return
		}
	}
}

// writeBackAtLast does not give up on an open breaker, which may be about to close.
func (s *Store) writeBackAtLast() {
	ctx, cancel := context.WithTimeout(context.Background(), lastChance)
	defer cancel()
	for s.writeBackAll(ctx); s.waiting() > 0 && ctx.Err() == nil; s.writeBackAll(ctx) {
		time.Sleep(idlePause)
	}
}

// writeBackAll goes on until the ledger is empty, or every account that is left has failed, or ctx ends.
func (s *Store) writeBackAll(ctx context.Context) {
	for failed := 0; int64(failed) < s.waiting() && ctx.Err() == nil; {
		round := s.writeBackSome(ctx, 0)
		failed += round.tried
		if round.written > 0 {
			failed = 0
		}
	}
}

// A round counts the accounts and reports that had their turn, and the charges that Redis took.
type round struct{ tried, written int }

// writeBackSome gives some reports or accounts their turn. hold is as holdForResets.
//
// Reports go first. They take estimates back, and so make room for what was really used.
func (s *Store) writeBackSome(ctx context.Context, hold time.Duration) round {
	reports := s.sendSomeReports(ctx)
	if reports.written > 0 {
		return reports
	}
	accounts := s.writeBackAccounts(ctx, hold)
	return round{tried: reports.tried + accounts.tried, written: accounts.written}
}

// writeBackAccounts first asks for each bucket at no cost. A charge that is sent to a shard in
// trouble may be left with an unknown outcome, and would be lost.
func (s *Store) writeBackAccounts(ctx context.Context, hold time.Duration) round {
	probes := s.ledger.nextProbes(roundCharges)
	r := round{tried: len(probes)}
	if len(probes) == 0 {
		return r
	}
	s.next.Take(ctx, allornothing.EachAlone(nil, probes))
	answered := slices.ContainsFunc(probes, func(b store.Bucket) bool { return b.Err == nil })
	if answered && s.hearOfResets(ctx) == nil {
		hold = 0
	}
	charges := s.ledger.draw(probes, hold, s.mirror.now())
	if len(charges) > 0 {
		s.next.Take(ctx, allornothing.EachAlone(nil, charges))
		s.ledger.settle(charges)
	}
	r.written = s.learnWritten(charges)
	s.noteFailure(slices.Concat(charges, probes))
	return r
}

// learnWritten takes in the answers to the charges that Redis took, and counts those.
func (s *Store) learnWritten(charges []store.Bucket) (written int) {
	for i := range charges {
		if b := &charges[i]; b.Err == nil {
			s.learn(b)
			written++
		}
	}
	return written
}

// hearOfResets keeps a write-back from undoing a reset that this replica missed in the outage.
func (s *Store) hearOfResets(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, resetsTimeout)
	defer cancel()
	return s.peers.CatchUp(ctx)
}

func (s *Store) noteFailure(sent []store.Bucket) {
	var err error
	if i := slices.IndexFunc(sent, func(b store.Bucket) bool { return b.Err != nil }); i >= 0 {
		err = sent[i].Err
	}
	s.lastErr.Store(&err)
}

// Err says why the last round of writing back failed, as long as something waits.
func (s *Store) Err() error {
	if err := s.lastErr.Load(); err != nil && s.waiting() > 0 {
		return *err
	}
	return nil
}

// Stats returns the counts.
func (s *Store) Stats() Stats {
	stats := s.ledger.readStats()
	stats.Reports, stats.DroppedReports = s.reports.count()
	return stats
}
