package server

import (
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

const storeErrorInterval = 10 * time.Second

// storeErrorLog logs the store's errors, at most one in each storeErrorInterval.
type storeErrorLog struct {
	log      logrus.FieldLogger
	uptime   func() time.Duration
	nextLine atomic.Int64 // the uptime from which it may log again
	unlogged atomic.Int64
}

func newStoreErrorLog(log logrus.FieldLogger) *storeErrorLog {
	start := time.Now()
	return &storeErrorLog{log: log, uptime: func() time.Duration { return time.Since(start) }}
}

func (l *storeErrorLog) Observe(_ *limiter.Request, d *limiter.Decision, _ time.Duration) {
	if d.Err == nil {
		return
	}
	l.unlogged.Add(1)
	now, next := l.uptime(), l.nextLine.Load()
	if int64(now) >= next && l.nextLine.CompareAndSwap(next, int64(now+storeErrorInterval)) {
		l.log.WithError(d.Err).WithField("requests", l.unlogged.Swap(0)).Error("the store could not answer")
	}
}
