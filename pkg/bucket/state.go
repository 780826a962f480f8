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
//	fixed window    the window's end   in the window  if Anchored and not untouched, the window's start
//	sliding counter the window's end   in the window  spent in the window before
//	sliding log     the newest entry   in the log     unused
//	concurrent      unused             slots in use   unused
type State struct {
	At    Instant
	Spent float64
	Carry float64
	Log   []LogEntry // oldest first
}

// Untouched reports whether the bucket is as if nothing had ever been spent.
// A store need not keep such a state.
func (s State) Untouched() bool { return s.Spent == 0 && s.Carry == 0 }

const (
	// maxSpent bounds what a token bucket can have spent, as a multiple of its
	// capacity: one capacity empties it, and ten more are the largest debt.
	maxSpent = 11
	// horizon is the longest wait for a refill, in microseconds. A longer one is
	// cut to it, so that the time of its end is still exact as a float64.
	horizon = float64(100 * Year / time.Microsecond)
)

// micros is the period in microseconds.
func (l *Limit) micros() Instant { return Instant(l.Period / time.Microsecond) }

// Advance returns s as it stands at now. Call it first: the other methods
// expect a state that is up to date. A clock that goes back earns no tokens.
//
// More than the capacity may have been spent, as when a limit has been cut.
// With mayOwe the excess stays as a debt. Without it the bucket is just empty.
func (l *Limit) Advance(s State, now Instant, mayOwe bool) State {
	capacity := float64(l.Capacity())
	if !mayOwe && l.Algorithm != SlidingWindowLog && l.Algorithm != Concurrent {
		s.Spent = min(s.Spent, capacity)
	}
	switch l.Algorithm {
	case TokenBucket:
		return l.refill(s, now, capacity)
	case FixedWindow:
		if now >= s.At || s.Spent == 0 || l.opensLater(s, now) {
			return State{At: l.windowEnd(now)}
		}
		return s
	case SlidingWindowCounter:
		return l.slide(s, now, capacity)
	case Concurrent:
		return s // a store counts the slots from its holds
	default:
		s = l.dropOld(s, now)
		if !mayOwe && s.Spent > capacity {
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

// Spare is how many of the wanted tokens a replica may lease, which is to pay
// for them now and spend them later. It is at most a sixteenth of what is left,
// so that many replicas together do not drain the bucket. It is 0 if that would
// not serve four requests of the given cost.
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
		if l.Align == Anchored && s.Spent == 0 {
			start, _ := l.anchoredWindow(now)
			s.Carry = float64(start)
		}
		// A window's debt stops at MaxCost, so that one refund can always clear it.
		s.Spent = min(s.Spent+float64(cost), MaxCost)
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
		// What this window had not spent comes off the window before.
		return State{At: s.At, Carry: max(s.Carry+s.Spent, 0)}
	}
	return State{At: s.At}
}

// FullAt is when the bucket will be untouched again, if nothing more is spent.
// From then on a store may forget it.
func (l *Limit) FullAt(s State, now Instant) Instant {
	switch {
	case s.Untouched():
		return now
	case l.Algorithm == TokenBucket:
		return l.refilledAt(s, s.Spent)
	case l.Algorithm == Concurrent:
		return now + l.micros() // at the latest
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
	missing := float64(cost) - l.room(s, now)
	var at Instant
	switch l.Algorithm {
	case TokenBucket:
		at = l.refilledAt(s, missing)
	case FixedWindow:
		at = s.At
	case SlidingWindowCounter:
		at = l.slidEnoughAt(s, float64(cost))
	case Concurrent:
		return slotRetry
	default:
		at = s.Log[lastToExpire(s.Log, missing)].At + l.micros()
	}
	// Products beyond 2^53 are rounded, which can leave the estimate a little
	// early. A client that waits so long must pass, so move the estimate on until
	// the cost fits, by about two milliseconds at most.
	for step := Instant(1); step <= 1<<10; step *= 2 {
		if l.Fits(l.Advance(s, at, true), at, cost) {
			break
		}
		at += step
	}
	return at.Sub(now)
}

// refill adds the whole tokens earned since s.At, and carries the fraction.
//
// The float64 conversions around products look idle, but must stay. Without
// them the compiler may fuse a multiplication and an addition, and round once
// where Lua rounds twice.
func (l *Limit) refill(s State, now Instant, capacity float64) State {
	s.Spent = min(s.Spent, float64(maxSpent*capacity))
	if now > s.At {
		period := float64(l.micros())
		progress := float64(float64(now-s.At)*l.Count) + s.Carry
		earned := math.Floor(progress / period)
		carry := max(progress-float64(earned*period), 0)
		s = State{At: now, Spent: s.Spent - earned, Carry: carry}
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
