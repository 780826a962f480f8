package redis

import (
	"sync"
	"time"
)

// barkAfter is how many silent periods make an outage.
const barkAfter = 2

// A watchdog barks when Redis has been silent for two periods during which this
// process ran. Were it one deadline, a paused process would wake to find it
// past, with Redis's answer still unread.
type watchdog struct {
	overdue func()

	mu     sync.Mutex
	timer  *time.Timer
	period time.Duration
	due    time.Time // zero while disarmed
	rounds int
}

func (w *watchdog) arm(period time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.period, w.due, w.rounds = period, time.Now().Add(period), 0
	if w.timer == nil {
		w.timer = time.AfterFunc(period, w.check)
	} else {
		w.timer.Reset(period)
	}
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	late := time.Since(w.due)
	if w.due.IsZero() || late < 0 || w.rounds == barkAfter {
		return // a leftover of an earlier wait
	}
	if late < max(stall, w.period/2) {
		w.rounds++
	}
	if w.rounds == barkAfter {
		w.overdue()
		return
	}
	w.due = time.Now().Add(w.period)
	w.timer.Reset(w.period)
}

// disarm returns how many periods Redis was silent while this process ran.
func (w *watchdog) disarm() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = time.Time{}
	w.timer.Stop()
	return w.rounds
}
