package suggest

import (
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/tools/replay"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// longestWindow is the time over which a client's rate is taken, if the recording is as long.
const longestWindow = 10 * time.Minute

// A demand is what one bucket was asked for.
type demand struct {
	second, minute, window replay.Peak

	// At the chosen rate: the tokens that have not been earned back, as of a time, and the most that they ever were.
	owed, mostOwed float64
	at             time.Duration
}

func (j *job) window() time.Duration { return min(j.summary.Span(), longestWindow) }

// eachCharge has the engine sort the requests into the tree's buckets, under limits that refuse nothing.
// The time that it passes on is that since the recording began.
func (j *job) eachCharge(purpose string, visit func(l *limit, d *demand, at time.Duration, cost int64)) error {
	set, err := j.parse(boundless)
	if err != nil {
		return err
	}
	byName := map[string]*limit{}
	for _, l := range j.limits {
		byName[l.name] = l
	}
	player, start := replay.NewPlayer(set), j.summary.From
	defer player.Close()
	return j.read(purpose, func(c *recording.Call) {
		var outcomes []limiter.Outcome
		decision := player.Play(c)
		if decision != nil {
			outcomes = decision.Outcomes
		}
		for i, o := range outcomes {
			// A request that brings its own limit is not held to the rule's.
			if l := byName[o.Limit.Name]; l != nil && c.Descriptors[o.Descriptor].Override == nil && !replay.IsRepeat(decision, i) {
				visit(l, l.demandOf(o.Key), c.Time.Sub(start), o.Cost)
			}
		}
	})
}

func (l *limit) demandOf(bucket store.Key) *demand {
	if l.demands == nil {
		l.demands = map[store.Key]*demand{}
	}
	if l.demands[bucket] == nil {
		l.demands[bucket] = &demand{}
	}
	return l.demands[bucket]
}

func (j *job) measurePeaks() error {
	window := j.window() + 1 // so that the last call is still in a window that is the whole recording
	return j.eachCharge("measuring peaks", func(l *limit, d *demand, at time.Duration, cost int64) {
		l.requests++
		l.hasCosts = l.hasCosts || cost != 1
		d.second.Add(int64(at/time.Second), cost)
		d.minute.Add(int64(at/time.Minute), cost)
		d.window.Add(int64(at/window), cost)
	})
}

// measureBursts finds the burst with which each bucket would refuse nothing at its limit's rate.
func (j *job) measureBursts() error {
	for _, l := range j.limits {
		for _, d := range l.demands {
			d.owed, d.mostOwed, d.at = 0, 0, 0
		}
	}
	return j.eachCharge("measuring bursts", func(l *limit, d *demand, at time.Duration, cost int64) {
		d.owed = max(max(d.owed-l.perMinute*(at-d.at).Minutes(), 0)+float64(cost), 0)
		d.mostOwed, d.at = max(d.mostOwed, d.owed), at
	})
}

// sorted returns one measure of each of the limit's buckets, in rising order.
func (l *limit) sorted(measure func(*demand) int64) []int64 {
	all := make([]int64, 0, len(l.demands))
	for _, d := range l.demands {
		all = append(all, measure(d))
	}
	slices.Sort(all)
	return all
}

func inWindow(d *demand) int64 { return d.window.Most }
