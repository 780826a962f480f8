package recording

import (
	"container/heap"
	"errors"
	"fmt"
	"time"
)

// A call is put in its place if it stands at most so far after it. The second bound is for calls with long values.
const (
	orderLines = 100_000
	orderBytes = 64 << 20
)

// A sorter puts calls in the order of their times, with a bounded number of them in memory.
type sorter struct {
	emit    func(*Call)
	waiting waitingCalls
	bytes   int
	summary Summary
	veryOld int64 // late by more than a second
	example int   // the line of the first of those
}

func (s *sorter) add(c *Call) {
	size := sizeOf(c)
	heap.Push(&s.waiting, waitingCall{c.Time.UnixNano(), size, c})
	s.bytes += size
	for len(s.waiting) > orderLines || s.bytes > orderBytes {
		s.emitFirst()
	}
}

func sizeOf(c *Call) (bytes int) {
	const perItem = 64
	for _, d := range c.Descriptors {
		bytes += perItem
		for _, e := range d.Entries {
			bytes += perItem + len(e.Key) + len(e.Value)
		}
	}
	return bytes + len(c.Domain) + len(c.Ticket)
}

func (s *sorter) emitFirst() {
	c := heap.Pop(&s.waiting).(waitingCall)
	s.bytes -= c.size
	if s.summary.Calls++; s.summary.Calls == 1 {
		s.summary.From = c.Time
	}
	if c.Time.Before(s.summary.To) {
		s.summary.Late++
		if s.summary.To.Sub(c.Time) > time.Second {
			if s.veryOld++; s.veryOld == 1 {
				s.example = c.Line
			}
		}
		c.Time = s.summary.To
	}
	s.summary.To = c.Time
	s.emit(c.Call)
}

// finish refuses a file with much disorder. Its late calls would all come at one moment, and be refused for that.
func (s *sorter) finish() (Summary, error) {
	for len(s.waiting) > 0 {
		s.emitFirst()
	}
	switch {
	case s.summary.Calls == 0:
		return s.summary, errors.New("it holds no calls")
	case s.veryOld > s.summary.Calls/100:
		return s.summary, fmt.Errorf("line %d: this call and %d more stand far behind later ones, as when files are joined; sort the lines by `time`", s.example, s.veryOld-1)
	}
	return s.summary, nil
}

type waitingCall struct {
	at   int64 // beside the call, so that comparing two seldom leaves the cache
	size int
	*Call
}

// waitingCalls is a heap. Calls of one moment keep the order of their lines.
type waitingCalls []waitingCall

func (w waitingCalls) Len() int      { return len(w) }
func (w waitingCalls) Swap(i, j int) { w[i], w[j] = w[j], w[i] }
func (w waitingCalls) Less(i, j int) bool {
	return w[i].at < w[j].at || w[i].at == w[j].at && w[i].Line < w[j].Line
}
func (w *waitingCalls) Push(c any) { *w = append(*w, c.(waitingCall)) }

func (w *waitingCalls) Pop() any {
	last := (*w)[len(*w)-1]
	*w = (*w)[:len(*w)-1]
	return last
}
