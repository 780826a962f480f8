package server

import (
	"sync/atomic"
	"time"
)

const logInterval = time.Minute

// A throttle lets an event that clients can repeat be logged once in each logInterval.
type throttle struct {
	uptime   func() time.Duration
	nextLine atomic.Int64 // the uptime from which it may log again
	unlogged atomic.Int64
}

func newThrottle() *throttle {
	start := time.Now()
	return &throttle{uptime: func() time.Duration { return time.Since(start) }}
}

// note counts an event. If a line is due, it returns how many events that stands for.
func (t *throttle) note() (events int64, due bool) {
	t.unlogged.Add(1)
	now, next := t.uptime(), t.nextLine.Load()
	if int64(now) < next || !t.nextLine.CompareAndSwap(next, int64(now+logInterval)) {
		return 0, false
	}
	return t.unlogged.Swap(0), true
}
