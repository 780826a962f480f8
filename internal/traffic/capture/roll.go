package capture

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/traffic/recording"
)

// A roll is what the collector knows of the replicas, and so of what the recording lacks.
type roll struct {
	started  time.Time
	expected []string
	latest   map[string]label // by replica
	received int64
	replaced int64 // calls that were sampled before their replica lost the order and found it again
	restarts map[string]bool
}

func newRoll(expected []string, started time.Time) roll {
	return roll{started: started, expected: expected, latest: map[string]label{}, restarts: map[string]bool{}}
}

func (r *roll) note(l label) {
	if before, ok := r.latest[l.Replica]; ok && !before.Since.Equal(l.Since) {
		r.replaced += before.Sampled
		r.restarts[l.Replica] = true
	}
	r.latest[l.Replica] = l
}

// isComplete reports whether every replica has sent its last chunk. It does not wait for
// one that has sent nothing so long into the recording, which must be gone or of an older release.
func (r *roll) isComplete() bool {
	for _, name := range r.expected {
		if _, ok := r.latest[name]; !ok && time.Since(r.started) < time.Second {
			return false
		}
	}
	for _, l := range r.latest {
		if !l.Last {
			return false
		}
	}
	return true
}

func (r *roll) status(isFinal bool) recording.Status {
	const mostGaps = 20
	s := recording.Status{Replicas: len(r.latest), Calls: r.received, Dropped: r.replaced - r.received}
	for _, l := range r.latest {
		s.Dropped += l.Sampled
		s.SampledBy = append(s.SampledBy, l.SampledBy...)
	}
	slices.Sort(s.SampledBy)
	s.SampledBy = slices.Compact(s.SampledBy)
	s.Gaps = r.gaps(isFinal)
	if more := len(s.Gaps) - mostGaps; more > 0 {
		s.Gaps = append(s.Gaps[:mostGaps], fmt.Sprintf("%d more replicas have gaps", more))
	}
	return s
}

func (r *roll) gaps(isFinal bool) (gaps []string) {
	for _, name := range r.expected {
		l, ok := r.latest[name]
		switch delay := l.Since.Sub(r.started); {
		case !ok && (isFinal || time.Since(r.started) > closingPatience):
			gaps = append(gaps, fmt.Sprintf("replica %s sent nothing; it may have stopped, or be of an older release", name))
		case ok && delay > time.Second && !r.restarts[name]:
			gaps = append(gaps, fmt.Sprintf("replica %s began %v late by its clock", name, delay.Round(100*time.Millisecond)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.latest)) {
		if r.restarts[name] {
			gaps = append(gaps, fmt.Sprintf("replica %s lost sight of the recording for a while, and its calls of that time are not counted", name))
		}
		if isFinal && !r.latest[name].Last {
			gaps = append(gaps, fmt.Sprintf("replica %s fell silent, and its last calls are not counted", name))
		}
	}
	return gaps
}
