package bucket

import (
	"math"
	"time"
)

// An Instant is a time in microseconds since 1970, the grain of Redis's clock.
type Instant int64

// InstantOf converts t.
func InstantOf(t time.Time) Instant { return Instant(t.UnixMicro()) }

// Add returns the instant d later.
func (t Instant) Add(d time.Duration) Instant { return t + Instant(d.Microseconds()) }

// Sub returns the time from u to t.
func (t Instant) Sub(u Instant) time.Duration { return time.Duration(t-u) * time.Microsecond }

// A State is what a bucket has spent. It holds no count or burst, so what is
// spent stays spent when the limit changes.
//
//	algorithm       At                 Spent          Carry
//	token bucket    the last refill    whole tokens   progress to the next one, in tokens × µs
//	fixed window    the window's end   in the window  unused
//	sliding counter the window's end   in the window  spent in the window before
//	sliding log     the newest entry   in the log     unused
type State struct {
	At    Instant
	Spent float64
	Carry float64
	Log   []LogEntry // oldest first
}

// Untouched reports whether the state says nothing, and need not be kept.
func (s State) Untouched() bool { return s.Spent == 0 && s.Carry == 0 }

const (
	// maxSpent, times the capacity, is an empty bucket plus the largest debt.
	maxSpent = 11
	// horizon keeps far-off times within a float64's whole numbers.
	horizon = float64(100 * Year / time.Microsecond)
)

func (l *Limit) micros() Instant { return Instant(l.Period / time.Microsecond) }

// Advance returns s as it stands at now. The other methods take its result.
// A clock that goes back earns nothing. Unless the bucket mayOwe, it is at
// worst empty, even if more was spent under an earlier limit.
func (l *Limit) Advance(s State, now Instant, mayOwe bool) State {
	capacity := float64(l.Capacity())
	if !mayOwe && l.Algorithm != SlidingWindowLog {
		s.Spent = min(s.Spent, capacity)
	}
	switch l.Algorithm {
	case TokenBucket:
		return l.refill(s, now, capacity)
	case FixedWindow:
		if now >= s.At || s.Spent == 0 {
			return State{At: l.windowEnd(now)}
		}
		return s
	case SlidingWindowCounter:
		return l.slide(s, now, capacity)
	default:
		if s = l.dropOld(s, now); !mayOwe && s.Spent > capacity {
			s = trim(s, capacity)
		}
		return s
	}
}

// room is the whole tokens left, negative in debt.
func (l *Limit) room(s State, now Instant) float64 {
	room := float64(l.Capacity()) - s.Spent
	if l.Algorithm == SlidingWindowCounter {
		room -= l.overlap(s, now)
	}
	return room
}

// Remaining is the whole tokens left.
func (l *Limit) Remaining(s State, now Instant) int64 { return int64(max(l.room(s, now), 0)) }

// Fits reports whether there is room for cost. A cost of 0 needs one token.
func (l *Limit) Fits(s State, now Instant, cost int64) bool {
	return max(cost, 1) <= l.Remaining(s, now)
}

// Spare is how many of the wanted tokens can be leased for requests of that
// cost: at most a sixteenth of what is left, so that many replicas together do
// not drain the bucket, and nothing when that would not serve a few requests.
func (l *Limit) Spare(s State, now Instant, wanted, cost int64) int64 {
	if spare := min(wanted, l.Remaining(s, now)/16); spare/4 >= cost {
		return spare
	}
	return 0
}

// Spend charges a positive cost, whether it fits or not. It may reuse s.Log.
func (l *Limit) Spend(s State, now Instant, cost int64) State {
	most := float64(maxSpent * float64(l.Capacity()))
	switch l.Algorithm {
	case TokenBucket:
		s.Spent = min(s.Spent+float64(cost), most)
	case SlidingWindowLog:
		s = l.record(s, now, min(float64(cost), most))
	default:
		s.Spent = min(s.Spent+float64(cost), MaxCost) // so that one refund can clear it
	}
	return s
}

// Refund gives back a positive amount, never beyond full. It may reuse s.Log.
func (l *Limit) Refund(s State, amount int64) State {
	if l.Algorithm == SlidingWindowLog {
		return unrecord(s, float64(amount))
	}
	s.Spent -= float64(amount)
	if s.Spent > 0 {
		return s
	}
	if l.Algorithm == SlidingWindowCounter {
		return State{At: s.At, Carry: max(s.Carry+s.Spent, 0)}
	}
	return State{At: s.At}
}

// FullAt is when the state will say nothing, if nothing more is spent.
func (l *Limit) FullAt(s State, now Instant) Instant {
	switch {
	case s.Untouched():
		return now
	case l.Algorithm == TokenBucket:
		return l.refilledAt(s, s.Spent)
	case l.Algorithm == FixedWindow || s.Spent == 0:
		return s.At
	default:
		return s.At + l.micros()
	}
}

// Wait is how long until cost fits, if nothing more is spent: 0 if it fits
// now, and Never if it is more than the capacity.
func (l *Limit) Wait(s State, now Instant, cost int64) time.Duration {
	cost = max(cost, 1)
	if cost > l.Capacity() {
		return Never
	}
	if l.Fits(s, now, cost) {
		return 0
	}
	short := float64(cost) - l.room(s, now)
	var at Instant
	switch l.Algorithm {
	case TokenBucket:
		at = l.refilledAt(s, short)
	case FixedWindow:
		at = s.At
	case SlidingWindowCounter:
		at = l.slidEnoughAt(s, float64(cost))
	default:
		at = s.Log[freeing(s.Log, short)].At + l.micros()
	}
	// Products beyond 2^53 are rounded, which can leave the estimate a little early.
	for step := Instant(1); step <= 1<<10 && !l.Fits(l.Advance(s, at, true), at, cost); step *= 2 {
		at += step
	}
	return at.Sub(now)
}

// refill adds the whole tokens earned since s.At, and carries the fraction.
// The conversions stop the compiler from fusing operations, which Lua does not do.
func (l *Limit) refill(s State, now Instant, capacity float64) State {
	s.Spent = min(s.Spent, float64(maxSpent*capacity))
	if now > s.At {
		period := float64(l.micros())
		progress := float64(float64(now-s.At)*l.Count) + s.Carry
		earned := math.Floor(progress / period)
		s = State{At: now, Spent: s.Spent - earned, Carry: max(progress-float64(earned*period), 0)}
	}
	if s.Spent <= 0 {
		return State{At: s.At}
	}
	return s
}

// refilledAt is when a token bucket will have earned so many tokens.
func (l *Limit) refilledAt(s State, tokens float64) Instant {
	wait := math.Ceil((float64(tokens*float64(l.micros())) - s.Carry) / l.Count)
	return s.At + Instant(max(min(wait, horizon), 1))
}
