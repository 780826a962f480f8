package replay

import (
	"math"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A Peak is the most that a bucket was asked for in any one window.
type Peak struct {
	Most           int64
	window, inThis int64
}

// Add counts a cost in a window, which is named by its number. Windows must come in order.
func (p *Peak) Add(window, cost int64) {
	if window != p.window {
		p.window, p.inThis = window, 0
	}
	p.inThis = min(max(p.inThis+min(cost, bucket.MaxCount), 0), bucket.MaxCount)
	p.Most = max(p.Most, p.inThis)
}

// A Spread describes many clients' peaks.
type Spread struct {
	Median  int64 `json:"median"`
	P90     int64 `json:"p90"`
	P99     int64 `json:"p99"`
	Highest int64 `json:"highest"`
}

// SpreadOf takes peaks in rising order.
func SpreadOf(sorted []int64) Spread {
	return Spread{atShare(sorted, 0.5), atShare(sorted, 0.9), atShare(sorted, 0.99), atShare(sorted, 1)}
}

// atShare is the lowest value that so large a share of all does not exceed.
func atShare(sorted []int64, share float64) int64 {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[max(int(math.Ceil(share*float64(len(sorted))))-1, 0)]
}

// A timeline counts events in steps of time. It doubles its step when it runs out, as the end is not known in advance.
type timeline struct {
	start  time.Time
	step   time.Duration
	counts []int64
}

func (l *timeline) add(at time.Time, count int64) {
	const mostSteps = 120
	if l.step == 0 {
		l.start, l.step = at, time.Second
	}
	for at.Sub(l.start)/l.step >= mostSteps {
		halved := make([]int64, (len(l.counts)+1)/2, mostSteps)
		for i, n := range l.counts {
			halved[i/2] += n
		}
		l.counts, l.step = halved, 2*l.step
	}
	i := int(at.Sub(l.start) / l.step)
	for len(l.counts) <= i {
		l.counts = append(l.counts, 0)
	}
	l.counts[i] += count
}

// RoundUp returns the next number that a person would write, such as 3, 15, 40 or 250. It is at least 1.
func RoundUp(n float64) float64 {
	for scale := 1.0; ; scale *= 10 {
		for _, digits := range []float64{1, 1.5, 2, 2.5, 3, 4, 5, 6, 8} {
			if round := digits * scale; round >= n && round == math.Trunc(round) {
				return round
			}
		}
	}
}
