package limiter

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

// ErrNeverFits is the error of Wait for a cost that is more than its limit can ever hold.
var ErrNeverFits = errors.New("the cost is more than the limit can ever hold")

// Any request's report may make room, so a wait for a limit that holds looks again after a pause that doubles.
const firstPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond

// Wait is Take, but blocks until all of the demands fit. It is for a program that must keep within somebody else's limit.
// Waiters are served in no particular order, and one that waits has been charged nothing.
//
// The error is nil only if the Decision allows. Otherwise it is ctx's, or ErrNeverFits, or that of Take.
func (l *Limiter) Wait(ctx context.Context, demands ...Demand) (Decision, error) {
	d := Decision{Reason: Unavailable}
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		var err error
		d, err = l.Take(ctx, demands...)
		if err != nil || d.Allowed() {
			return d, err
		}
		wait, helps := d.RetryAfter()
		if !helps {
			return d, ErrNeverFits
		}
		if slices.ContainsFunc(d.Outcomes, func(o Outcome) bool { return o.Exceeded && o.Limit.Holds() }) {
			wait = min(wait, pause/2+rand.N(pause/2))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return d, ctx.Err()
}
