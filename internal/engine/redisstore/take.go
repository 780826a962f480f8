package redisstore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	// maxBuckets keeps a request within what Lua can pass to one command. A bucket with holds counts twice.
	maxBuckets = 4096
	// maxHops bounds the redirections of one job.
	maxHops = 5
	// forever stands for no deadline.
	forever = 24 * time.Hour
)

var (
	errTooManyBuckets = fmt.Errorf("a request has more than %d buckets", maxBuckets)
)

// A take is one call of Take: the jobs that it waits for, and how long it may wait (wait.go).
type take struct {
	*Store
	began, deadline time.Time
	alarm           *alarm
	jobs            []*job
	spare           []*job  // finished jobs, kept for their memory
	unnudged        []*node // have been given jobs, and may be asleep
}

// Take sends all the slots of all the requests side by side. While Redis answers
// in time, it waits until shortly before ctx's deadline, and otherwise for the timeout.
// It does so even if ctx is cancelled, so that a client cannot dodge a charge by hanging up.
func (s *Store) Take(ctx context.Context, batch []store.Request) {
	t := s.takes.Get().(*take)
	t.begin(ctx)
	for _, req := range batch {
		t.start(req)
	}
	t.collect()
	t.nudgeNodes()
	s.takes.Put(t)
}

// start sends one job for each slot of a request, or for each key where keys lie apart.
func (t *take) start(req store.Request) {
	first, keysApart := len(t.jobs), t.redis.Placement() == redisconn.Apart
	tooLarge := isTooLarge(req)
	for i := range req.Buckets {
		b := &req.Buckets[i]
		if tooLarge {
			b.Result = store.Result{Err: errTooManyBuckets}
			continue
		}
		slot := t.slotOf(b)
		at := slices.IndexFunc(t.jobs[first:], func(j *job) bool { return j.slot == slot && (!keysApart || j.firstKey() == b.Key) })
		if at < 0 {
			t.newJob(slot, req.AlreadyRefused).add(b)
		} else {
			t.jobs[first+at].add(b)
		}
	}
	for _, j := range t.jobs[first:] {
		t.send(j, "")
	}
}

func isTooLarge(req store.Request) bool {
	keys := len(req.Buckets)
	for i := range req.Buckets {
		if req.Buckets[i].Holder != nil {
			keys++
		}
	}
	return keys > maxBuckets
}

func (t *take) newJob(slot int, alreadyRefused bool) *job {
	var j *job
	if last := len(t.spare) - 1; last >= 0 {
		j = t.spare[last]
		t.spare = t.spare[:last]
	} else {
		j = &job{alarm: t.alarm}
	}
	j.reset(slot, alreadyRefused)
	t.jobs = append(t.jobs, j)
	return j
}

// send queues j at the node with that address, or without one at the node of its slot.
func (t *take) send(j *job, addr string) {
	j.state.Store(queued)
	n, err := t.nodeFor(j, addr)
	if err == nil {
		j.node = n
		err = t.enqueue(j)
	}
	if err != nil {
		j.finish(neverRan{err})
	}
}

func (t *take) nodeFor(j *job, addr string) (*node, error) {
	switch {
	case addr != "":
		return t.router.referredTo(addr)
	case !t.router.isReady() && !t.awaitRouter():
		return nil, errTimeout
	}
	return t.router.owner(j.slot)
}

// collect waits for every job, and hands its results to the caller's buckets.
func (t *take) collect() {
	for i := 0; i < len(t.jobs); i++ { // a job that is split adds more
		j := t.jobs[i]
		returned := t.follow(j)
		if returned {
			t.spare = append(t.spare, j)
		}
	}
	clear(t.jobs)
	t.jobs = t.jobs[:0]
}

// follow waits for j, through any redirections. It reports false if j was abandoned
// to its node, which may still be using its memory.
func (t *take) follow(j *job) (returned bool) {
	for ; ; j.hops++ {
		if !t.await(j) && j.giveUp(t.whyNoAnswer(j.node), t.opts.OnOverpaid) {
			return false
		}
		if j.err == nil {
			j.deliver()
			return true
		}
		addr, again := t.redirection(j)
		switch {
		case !again || j.hops == maxHops:
			j.fail(j.err)
			return true
		case mustSplit(j.err):
			t.split(j)
			return true
		}
		t.send(j, addr)
	}
}

// split sends j's buckets one by one, because only a single key is sure to lie in one
// place: while a slot migrates between two nodes, and behind a proxy.
func (t *take) split(j *job) {
	for _, b := range j.targets {
		single := t.newJob(j.slot, j.part.AlreadyRefused)
		single.alone = true
		single.hops = j.hops + 1
		single.add(b)
		t.send(single, "")
	}
}
