package limiter

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/penalty"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// ErrNoBan is Lift's error for an ID that names no ban in force.
var ErrNoBan = penalty.ErrNoBan

// A Ban is a bucket that its limit's penalty has closed.
type Ban struct {
	ID      string // the bucket's Outcome.Key, in hex
	Domain  string
	Limit   string        // the limit's label
	Entries []rules.Entry // those that lead to the limit, masked
	Until   time.Time
	Repeat  int // 1 for a first ban

	// Ref is the entries whole and encrypted, if a Weir server gave the ban.
	//
	// Deprecated: exported only for Weir's own packages.
	Ref string
}

// Bans returns the bans in force, from memory, those that end last first.
func (l *Limiter) Bans() []Ban {
	var bans []Ban
	for _, b := range l.engine.Bans().Active() {
		bans = append(bans, Ban{penalty.ID(b.Key), b.Domain, b.Limit, slices.Clone(b.Entries), time.UnixMilli(b.Until), b.Repeat, b.Ref})
	}
	slices.SortFunc(bans, func(a, b Ban) int { return cmp.Or(b.Until.Compare(a.Until), cmp.Compare(a.ID, b.ID)) })
	return bans
}

// Lift ends a ban, on every replica within a second, and forgets the bucket's
// refusals and earlier bans. It does not fill the bucket; Reset does. After an
// error other than ErrNoBan the ban may still hold.
func (l *Limiter) Lift(ctx context.Context, id string) error {
	key, ok := penalty.ParseID(id)
	if !ok {
		return ErrNoBan
	}
	return l.engine.Bans().Lift(ctx, key)
}
