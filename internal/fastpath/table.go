package fastpath

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/weir-ratelimit/weir/pkg/store"
)

// A table has a fixed number of entries, about 4 MB, so no flood of keys can
// grow it. A bucket that finds no place is decided by the shared store.
type table [4096]set

// A set is the entries among which a key may have its own.
type set struct {
	sync.Mutex
	entries [4]entry
}

// lock returns key's set, locked.
func (t *table) lock(key *store.Key) *set {
	s := &t[binary.LittleEndian.Uint32(key[:])%uint32(len(t))]
	s.Lock()
	return s
}

func (s *set) find(key *store.Key) *entry {
	for i := range s.entries {
		if e := &s.entries[i]; e.key == *key {
			return e
		}
	}
	return nil
}

// claim returns key's entry. If there is none it takes the least busy one that can be spared.
func (s *set) claim(key *store.Key, now time.Duration) *entry {
	if e := s.find(key); e != nil {
		return e
	}
	var spare *entry
	var least int64
	for i := range s.entries {
		e := &s.entries[i]
		e.demand.roll(now)
		if calls := e.demand.calls[0] + e.demand.calls[1]; e.dispensable() && (spare == nil || calls < least) {
			spare, least = e, calls
		}
	}
	if spare != nil {
		// The counters go on, so that an answer for the old tenant matches nothing.
		*spare = entry{key: *key, version: spare.version + 1, lease: lease{id: spare.lease.id + 1}}
	}
	return spare
}
