package memory

import (
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
)

func (s *Store) holdsKept() (n int) {
	for i := range s.shards {
		n += len(s.shards[i].holds.byTicket)
	}
	return n
}

func TestAFloodOfHoldsIsBoundedAndFreesNoBusyClient(t *testing.T) {
	const room = 100
	clock := storetest.NewClock()
	s, busy := New(Options{MaxBuckets: room * bucketsPerHold, Now: clock.Now}), storetest.Slots(3)
	for range 3 {
		storetest.Take(t, s, storetest.Holding(1, busy))
	}
	for range 20 * room {
		storetest.Take(t, s, storetest.Holding(1, storetest.Slots(3)))
	}
	if kept, evictions := s.holdsKept(), s.Stats().Evictions; kept != room+1 || evictions != 20*room+3-uint64(kept) {
		t.Errorf("%d holds are kept after %d evictions, want %d", kept, evictions, room+1)
	}
	if !storetest.Take(t, s, storetest.Holding(1, busy)).Refused() {
		t.Error("the flood has freed a slot of the busy client")
	}
	clock.Advance(2 * busy.Limit.Period)
	s.Stats()
	if kept, left := s.holdsKept(), s.holdRoom.Load(); kept != 0 || left != room+1 {
		t.Errorf("after they have expired %d holds are kept, with room for %d", kept, left)
	}
}
