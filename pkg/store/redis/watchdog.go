package redis

import (
	"sync"
	"time"
)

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
	barked bool
}

func (w *watchdog) arm(period time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.period, w.due, w.rounds, w.barked = period, time.Now().Add(period), 0, false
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
	if w.due.IsZero() || late < 0 {
		return // a leftover of an earlier wait
	}
	if late < max(stall, w.period/2) {
		w.rounds++
	}
	if w.barked = w.rounds == 2; w.barked {
		w.overdue()
		return
	}
	w.due = time.Now().Add(w.period)
	w.timer.Reset(w.period)
}

// disarm reports whether the watchdog has barked.
func (w *watchdog) disarm() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = time.Time{}
	w.timer.Stop()
	return w.barked
}
