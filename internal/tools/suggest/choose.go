package suggest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/tools/replay"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	// Tomorrow's clients are not quite today's, so both numbers get room before they are rounded up.
	rateRoom  = 1.25
	burstRoom = 1.5
	// An outlier asks for at least so many times what the next client below it does.
	outlierGap = 3
	// largest keeps a number within what a rule may say.
	largest = 1e12
)

// A limit is one that is proposed, with its evidence.
type limit struct {
	name     string
	family   []*limit // those for each value of its kind, such as each tier, itself among them
	requests int64
	demands  map[store.Key]*demand

	spare            int // how many of the busiest buckets the numbers need not fit
	perMinute, burst float64
	raisedTo         *limit // whose numbers it has, for want of evidence of its own
}

// outliers counts the busiest buckets that stand far above all others. They are at most a tenth of all, and one of ten.
func (l *limit) outliers() int {
	peaks := l.sorted(inWindow)
	for count := len(peaks) / 10; count > 0; count-- {
		if lowest := len(peaks) - count; peaks[lowest] >= outlierGap*max(peaks[lowest-1], 1) && peaks[lowest] >= leastOutlier {
			return count
		}
	}
	return 0
}

// leastOutlier keeps three requests from passing for abuse beside one.
const leastOutlier = 20

// attempts returns, from the tightest on, how many buckets each limit may leave out.
// One client may have buckets in several limits, so only a replay can tell which attempt keeps to the budget.
// The last leaves out none, and so refuses nobody.
func (j *job) attempts() (attempts [][]int) {
	for _, spare := range []func(share, outliers int) int{
		func(share, outliers int) int { return max(share, outliers) },
		func(_, outliers int) int { return outliers },
		func(share, _ int) int { return share },
		func(share, _ int) int { return share / 2 },
		func(int, int) int { return 0 },
	} {
		var attempt []int
		for _, l := range j.limits {
			attempt = append(attempt, spare(j.budget(len(l.demands)), l.outliers()))
		}
		if !slices.ContainsFunc(attempts, func(earlier []int) bool { return slices.Equal(earlier, attempt) }) {
			attempts = append(attempts, attempt)
		}
	}
	return attempts
}

// fitted is the highest measure among the buckets that the limit is to fit.
func (l *limit) fitted(measure func(*demand) int64) float64 {
	all := l.sorted(measure)
	if len(all) == 0 {
		return 0
	}
	return float64(all[max(len(all)-1-l.spare, 0)])
}

func (l *limit) chooseRate(spare int, window time.Duration) {
	l.spare, l.raisedTo = spare, nil
	l.perMinute = min(rateRoom*l.fitted(inWindow)/window.Minutes(), largest)
	if l.perMinute > 600 {
		l.perMinute = 60 * replay.RoundUp(l.perMinute/60)
	} else {
		l.perMinute = replay.RoundUp(l.perMinute)
	}
}

// chooseBurst gives at least ten seconds of the rate, since even steady clients' requests bunch up on the way.
func (l *limit) chooseBurst() {
	needed := l.fitted(func(d *demand) int64 { return int64(math.Ceil(min(d.mostOwed, largest))) })
	l.burst = replay.RoundUp(max(burstRoom*needed, l.perMinute/6, 5))
}

// matchSiblings keeps a value with few clients, or one that was never seen, from getting a tight limit by chance.
func (l *limit) matchSiblings() {
	if len(l.demands) >= leastClients {
		return
	}
	for _, other := range l.family {
		isEvidence := len(other.demands) >= leastClients || len(l.demands) == 0 && len(other.demands) > 0
		if isEvidence && other.raisedTo == nil && (other.perMinute > l.perMinute || len(l.demands) == 0 && l.raisedTo == nil) {
			l.perMinute, l.burst, l.raisedTo = other.perMinute, max(l.burst, other.burst), other
		}
	}
}

func (l *limit) rate() string {
	if l.perMinute > 600 {
		return fmt.Sprintf("%.0f/second", l.perMinute/60)
	}
	return fmt.Sprintf("%.0f/minute", l.perMinute)
}

// warnings tell of outliers that the budget made a limit fit.
func (j *job) warnings() (warnings []string) {
	all := 0
	for _, l := range j.limits {
		all += l.outliers()
	}
	for _, l := range j.limits {
		if outliers := l.outliers(); outliers > l.spare {
			warnings = append(warnings, fmt.Sprintf("%s is far looser than most clients need: %d ask for many times as much as the rest, and only %d may be refused. "+
				"If they are abusers, give --refuse-clients %.0f%%.", l.name, outliers, j.budget(j.check.Clients), math.Ceil(100*float64(all)/float64(j.check.Clients))))
		}
	}
	return warnings
}
