package redis

import (
	"slices"
	"sync/atomic"

	"github.com/weir-ratelimit/weir/pkg/store"
)

// The states of a job.
const (
	waiting int32 = iota
	finished
	abandoned
)

// A job is the part of a request that lies in one slot. Its node works on a
// copy of the buckets, so the caller is free to stop waiting.
type job struct {
	// The caller's alone.
	request int
	targets []*store.Bucket
	addr    string
	hops    int

	// The node's, from enqueue until finish.
	buckets []store.Bucket
	slot    int
	asking  bool // the slot is being imported by this node
	alone   bool // it shares its script call with no other job
	err     error

	state atomic.Int32
	alarm *alarm // of the caller
}

func (j *job) reset(request, slot int) {
	j.request, j.targets, j.hops = request, j.targets[:0], 0
	j.buckets, j.slot, j.asking, j.alone = j.buckets[:0], slot, false, false
}

func (j *job) add(b *store.Bucket) {
	j.targets, j.buckets = append(j.targets, b), append(j.buckets, *b)
}

// finish gives the job back, if its caller still waits for it.
func (j *job) finish(err error) {
	if j.err = err; j.state.CompareAndSwap(waiting, finished) {
		j.alarm.ring()
	}
}

func (j *job) finished() bool { return j.state.Load() == finished }

// abandon leaves the job to its node, unless it has just finished.
func (j *job) abandon() bool { return j.state.CompareAndSwap(waiting, abandoned) }

// pointless reports whether the request was decided without this job, and
// nothing in it applies regardless.
func (j *job) pointless() bool {
	return j.state.Load() == abandoned &&
		slices.ContainsFunc(j.buckets, func(b store.Bucket) bool { return b.Cost >= 0 && !b.Always })
}

func (j *job) fail(err error) {
	for _, b := range j.targets {
		b.Result = store.Result{Err: err}
	}
}
