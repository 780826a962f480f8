package suggest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/quantity"
	"github.com/weir-ratelimit/weir/internal/tools/replay"
)

const (
	// An outlier asks for at least so many times what the next bucket below it does.
	outlierGap = 3
	// leastOutlier keeps three requests from passing for abuse beside one.
	leastOutlier = 20
	// After mostTries, every limit fits all its buckets.
	mostTries = 12
)

// sparing is how many of its busiest buckets a limit need not fit. One client may have buckets in
// several limits, and one bucket many clients, so only a replay can tell whether that keeps to the budget.
type sparing struct {
	spare    int
	outliers int
	result   replay.LimitResult // of the last replay
	// outliersHurt is the fewest clients that the limit has refused while it spared all its outliers.
	outliersHurt int
}

func (l *limit) startSparing(share int) {
	l.outliers = countOutliers(l.sorted(inWindow))
	l.spare = max(share, l.outliers)
}

// countOutliers counts the highest peaks that stand far above all others. They are at most a tenth of all, or one.
func countOutliers(peaks []int64) int {
	for count := max(len(peaks)/10, 1); count > 0 && len(peaks) > 2; count-- {
		if lowest := len(peaks) - count; peaks[lowest] >= max(outlierGap*peaks[lowest-1], leastOutlier) {
			return count
		}
	}
	return 0
}

func (l *limit) noteResult(results []replay.LimitResult) {
	l.result = replay.LimitResult{}
	if at := slices.IndexFunc(results, func(r replay.LimitResult) bool { return r.Limit == l.name }); at >= 0 {
		l.result = results[at]
	}
	if l.spare >= l.outliers {
		l.outliersHurt = l.result.Hurt
	}
}

// spareFewer gives up ordinary buckets before it gives up outliers.
func (l *limit) spareFewer(budget int) {
	switch {
	case l.spare > l.outliers:
		l.spare = max(l.spare/2, l.outliers)
	case l.spare > budget:
		l.spare = budget
	default:
		l.spare /= 2
	}
}

// loosen changes only the limits that are to blame, so that a shared address does not cost the limit per key its edge.
// It reports false if no limit can be looser.
func (j *job) loosen(tries int) bool {
	budget := j.budget(j.check.Clients)
	tight := slices.DeleteFunc(slices.Clone(j.limits), func(l *limit) bool { return l.spare == 0 })
	where := func(test func(*limit) bool) []*limit {
		return slices.DeleteFunc(slices.Clone(tight), func(l *limit) bool { return !test(l) })
	}
	blamed := where(func(l *limit) bool { return l.result.Hurt > budget })
	if len(blamed) == 0 {
		blamed = where(func(l *limit) bool { return l.result.Hurt > 0 && l.spare > l.outliers })
	}
	if len(blamed) == 0 && len(tight) > 0 {
		blamed = []*limit{slices.MaxFunc(tight, func(a, b *limit) int { return cmp.Compare(a.result.Hurt, b.result.Hurt) })}
	}
	for _, l := range blamed {
		l.spareFewer(budget)
	}
	for _, l := range tight {
		if tries >= mostTries {
			l.spare = 0
		}
	}
	return len(tight) > 0
}

// warnings tell of outliers that the budget has made a limit fit.
func (j *job) warnings() (warnings []string) {
	needed := 0
	for _, l := range j.limits {
		if !l.hasSharedOutliers() {
			needed += l.outliersHurt
		}
	}
	percent := math.Ceil(100 * float64(max(needed, j.budget(j.check.Clients)+1)) / float64(j.check.Clients))
	for _, l := range j.limits {
		text := fmt.Sprintf("%s is far looser than most clients need, so as to fit %s with many times the usual traffic. ", l.name, quantity.Counted(l.outliers, "bucket"))
		switch {
		case l.spare >= l.outliers:
		case l.hasSharedOutliers():
			warnings = append(warnings, text+fmt.Sprintf("Behind that are %d clients (by %s), as behind a shared address. If they are one abuser, give --client-key %s.",
				l.outliersHurt, strings.Join(j.check.CountedBy, ", "), l.key.name))
		default:
			warnings = append(warnings, text+fmt.Sprintf("If that is abuse, give --refuse-clients %.0f%%.", min(percent, 100)))
		}
	}
	return warnings
}

func (l *limit) hasSharedOutliers() bool { return l.outliersHurt > 2*l.outliers+2 }
