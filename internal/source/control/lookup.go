package control

import (
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/normalize"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Entries returns the entries that have not expired, oldest first, from memory. It copies them all.
func (s *Store) Entries() []Entry { return s.Select(func(*Entry) bool { return true }) }

// Select is Entries that copies only those that keep accepts. keep must not change or keep its argument, nor call the Store.
func (s *Store) Select(keep func(*Entry) bool) (selected []Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.cfg.Now()
	for h := range s.state.entries.all {
		if !h.expired(now) && keep(h.Entry) {
			selected = append(selected, *h.Entry)
		}
	}
	return selected
}

// NewestFirst yields the entries that have not expired. It copies a few at a time, so changes
// do not wait for a slow caller, which may call the Store. An entry is valid only until the next.
func (s *Store) NewestFirst(yield func(*Entry) bool) {
	piece := make([]Entry, 0, pieceRows)
	for from, more := int64(math.MaxInt64), true; more; {
		piece, from, more = s.copyPiece(piece[:0], from)
		for i := range piece {
			if !yield(&piece[i]) {
				return
			}
		}
	}
}

// copyPiece fills piece to its capacity, from a rank downwards. If there are more entries, next is the rank of the first.
func (s *Store) copyPiece(piece []Entry, from int64) (_ []Entry, next int64, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.cfg.Now()
	s.state.entries.byRank.DescendLessOrEqual(&held{rank: from}, func(h *held) bool {
		next, more = h.rank, len(piece) == cap(piece)
		if !more && !h.expired(now) {
			piece = append(piece, *h.Entry)
		}
		return !more
	})
	return piece, next, more
}

// Entry returns the entry with an id, unless it has expired. It visits no other.
func (s *Store) Entry(id string) (Entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.state.entries.byID[id]; h != nil && !h.expired(s.cfg.Now()) {
		return *h.Entry, true
	}
	return Entry{}, false
}

// WithTargetOf returns the entries that are about the same as e, oldest first, and visits no others.
// They have its kind, domain, key, limit and period, and its value or descriptor entries in any spelling.
func (s *Store) WithTargetOf(e Entry) (same []Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, now := &s.inForce, s.cfg.Now()
	if c.base == nil {
		return nil
	}
	wanted := TargetOf(c.base, &e)
	for _, h := range slices.SortedFunc(slices.Values(c.byTarget.get(wanted)), byRank) {
		if !h.expired(now) && TargetOf(c.base, h.Entry) == wanted {
			same = append(same, *h.Entry)
		}
	}
	return same
}

// A Target is what an entry is about, as the rules read it.
type Target struct {
	kind                               Kind
	domain, key, value, entries, limit string
	period                             time.Duration
}

// TargetOf is the same for entries that replace each other, however their values are spelled.
func TargetOf(set *rules.Set, e *Entry) Target {
	value, entries := e.Value, e.Entries
	if d := set.Domain(e.Domain); d != nil {
		value, entries = ItemAsRead(d.Keys[e.Key], value), descriptor.Normalize(d.Keys, entries)
	}
	return Target{e.Kind, e.Domain, e.Key, value, descriptor.Format(entries), e.Limit, e.Period}
}

// ItemAsRead returns an item of a list or a tier in the one spelling in which the rules keep it.
func ItemAsRead(options rules.KeyOptions, item string) string {
	if lower := strings.ToLower(item); strings.HasPrefix(lower, "sha256:") {
		return lower
	}
	return normalize.Steps{Path: options.Path, Lowercase: options.Lowercase}.Written(item).Text
}

// A targetIndex files entries under a hash of their target, which takes far less memory than the target.
type targetIndex struct {
	seed   maphash.Seed
	byHash map[uint64][]*held
}

func newTargetIndex() targetIndex { return targetIndex{maphash.MakeSeed(), map[uint64][]*held{}} }

// get may also return entries with another target.
func (x targetIndex) get(t Target) []*held { return x.byHash[maphash.Comparable(x.seed, t)] }

func (x targetIndex) add(t Target, h *held) {
	hash := maphash.Comparable(x.seed, t)
	x.byHash[hash] = append(x.byHash[hash], h)
}

func (x targetIndex) remove(t Target, h *held) {
	hash := maphash.Comparable(x.seed, t)
	x.byHash[hash] = slices.DeleteFunc(x.byHash[hash], func(other *held) bool { return other == h })
	if len(x.byHash[hash]) == 0 {
		delete(x.byHash, hash)
	}
}
