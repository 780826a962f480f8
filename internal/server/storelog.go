package server

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/redisconn"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

const storeErrorInterval = time.Minute

func logStore(log logrus.FieldLogger, redisURL string) {
	if redisURL == "" {
		log.Info("buckets are in memory, so limits hold per process; use --redis to share them")
	} else if target, err := redisconn.Parse(redisURL, redisconn.Files{}); err == nil {
		log.WithField("redis", target.String()).Info("buckets are in Redis")
	}
}

// breakerLog logs outages and their ends. Of a breaker that flaps it logs a few a minute.
type breakerLog struct {
	log    logrus.FieldLogger
	mu     sync.Mutex
	since  time.Time
	opened int             // lines since then
	logged map[string]bool // the shards whose outage has been logged, and its end not yet
}

func newBreakerLog(log logrus.FieldLogger) *breakerLog {
	return &breakerLog{log: log, logged: map[string]bool{}}
}

func (l *breakerLog) changed(shard string, err error) {
	const linesPerInterval = 10
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > storeErrorInterval {
		l.since, l.opened = time.Now(), 0
	}
	switch {
	case err == nil && l.logged[shard]:
		delete(l.logged, shard)
		l.log.WithField("shard", shard).Info("Redis answers again: limits are exact")
	case err != nil && l.opened < linesPerInterval:
		l.logged[shard] = true
		l.opened++
		l.log.WithField("shard", shard).WithError(err).Error("Redis is unavailable: on_failure decides")
	}
}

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
