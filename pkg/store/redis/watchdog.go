package redis

import (
	"sync"
	"time"
)

const (
	ticksPerPeriod = 4
	// lateTicks leaves out a period's last tick, which can lose the race with the answer.
	lateTicks = ticksPerPeriod - 1
	barkTicks = 2 * ticksPerPeriod
)

// A watchdog barks when Redis has been silent for two periods during which this
// process ran. It counts ticks, so a pause of any length counts as one. Were it
// one deadline, a paused process would wake to find it past, with Redis's answer still unread.
type watchdog struct {
	overdue func()

	mu    sync.Mutex
	timer *time.Timer
	tick  time.Duration
	due   time.Time // zero while disarmed
	ticks int
}

func (w *watchdog) arm(period time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tick, w.ticks = period/ticksPerPeriod, 0
	if w.due = time.Now().Add(w.tick); w.timer == nil {
		w.timer = time.AfterFunc(w.tick, w.check)
	} else {
		w.timer.Reset(w.tick)
	}
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.due.IsZero() || time.Now().Before(w.due) || w.ticks == barkTicks {
		return // a leftover of an earlier wait
	}
	if w.ticks++; w.ticks == barkTicks {
		w.overdue()
		return
	}
	w.due = time.Now().Add(w.tick)
	w.timer.Reset(w.tick)
}

// disarm returns for how many ticks Redis was silent.
func (w *watchdog) disarm() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = time.Time{}
	w.timer.Stop()
	return w.ticks
}
