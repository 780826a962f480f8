package redisstore

import (
	"slices"
	"sync/atomic"

	"github.com/weir-ratelimit/weir/pkg/store"
)

// The states of a job.
const (
	queued    int32 = iota // it waits at its node
	sent                   // it is on a round trip
	finished               // its caller has it back
	withdrawn              // its caller stopped waiting before it was sent, and it never will be
	abandoned              // its caller has stopped waiting, and it may land all the same
)

// A job is the part of a request that one call of the script can decide. Its node works on a
// copy of the buckets, so the caller is free to stop waiting.
type job struct {
	// Only the caller uses these.
	targets []*store.Bucket // the caller's own buckets
	node    *node           // that it was last sent to
	hops    int

	// The node owns these from enqueue until finish.
	part   store.Request
	slot   int
	asking bool // the slot is being imported by this node
	alone  bool // it shares its script call with no other job
	err    error

	state atomic.Int32
	alarm *alarm // of the caller
	stray *stray // set before it is abandoned
}

func (j *job) reset(slot int, alreadyRefused bool) {
	j.targets = j.targets[:0]
	j.hops = 0
	j.part = store.Request{Buckets: j.part.Buckets[:0], AlreadyRefused: alreadyRefused}
	j.slot = slot
	j.asking, j.alone = false, false
}

func (j *job) add(b *store.Bucket) {
	j.targets = append(j.targets, b)
	j.part.Buckets = append(j.part.Buckets, *b)
}

func (j *job) firstKey() store.Key { return j.part.Buckets[0].Key }

func (j *job) hasSeveralKeys() bool {
	for i := range j.part.Buckets {
		if j.part.Buckets[i].Key != j.firstKey() {
			return true
		}
	}
	return false
}

// finish gives the job back, if its caller still waits for it.
func (j *job) finish(err error) {
	j.err = err
	awaited := j.state.CompareAndSwap(sent, finished) || j.state.CompareAndSwap(queued, finished)
	switch {
	case awaited:
		j.alarm.ring()
	case err == nil:
		j.stray.land()
	}
}

func (j *job) finished() bool { return j.state.Load() == finished }

// board is called as a round trip takes the job. It reports false if the job has been withdrawn.
func (j *job) board() bool {
	return j.state.CompareAndSwap(queued, sent) || j.state.Load() == abandoned
}

// giveUp leaves the job to its node, and fails its buckets. It reports false if the job has just finished.
func (j *job) giveUp(cause error, onOverpaid func(store.Bucket)) bool {
	if j.dependsOnVerdict() && j.state.CompareAndSwap(queued, withdrawn) {
		j.fail(neverRan{cause})
		return true
	}
	j.stray = &stray{part: j.part, onOverpaid: onOverpaid}
	if !j.state.CompareAndSwap(queued, abandoned) && !j.state.CompareAndSwap(sent, abandoned) {
		return false
	}
	for i, b := range j.targets {
		b.Result = store.Result{Err: unanswered{cause, j.stray, i}}
	}
	return true
}

// dependsOnVerdict reports whether the job is pointless once its request has been decided without it.
func (j *job) dependsOnVerdict() bool {
	return slices.ContainsFunc(j.targets, func(b *store.Bucket) bool { return !b.Terms().PaidIfExceeded })
}

func (j *job) onlyUndoes() bool {
	for i := range j.part.Buckets {
		if b := &j.part.Buckets[i]; b.Kind() != store.Undo && b.PaidAt == 0 {
			return false
		}
	}
	return true
}

func (j *job) deliver() {
	for i, b := range j.targets {
		b.Result = j.part.Buckets[i].Result
	}
}

func (j *job) fail(err error) {
	for _, b := range j.targets {
		b.Result = store.Result{Err: err}
	}
}
