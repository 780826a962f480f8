package admin

import (
	"fmt"

	"github.com/weir-ratelimit/weir/internal/observe/insight"
)

// Some holds always lapse, as when a client leaves during Envoy's call to Weir. They
// are a problem only beyond these two bounds, which the alert WeirHoldsLapse has too.
const (
	fewestOverdueHolds = 3
	overdueHoldsShare  = 0.05
)

const maxHoldProblems = 10

func oftenOverdue(c insight.HoldCounts) bool {
	return c.Overdue() >= fewestOverdueHolds && float64(c.Overdue()) > overdueHoldsShare*float64(c.Taken)
}

// holdProblems has a sentence for each limit whose holds often outlive max_hold, the worst first.
func holdProblems(view insight.View) []string {
	troubled := where(view.Holds, func(h insight.RuleHolds) bool { return oftenOverdue(h.HoldCounts) })
	return each(troubled[:min(len(troubled), maxHoldProblems)], func(h insight.RuleHolds) string {
		return fmt.Sprintf("holds of %s (%s) outlive max_hold: lately %d taken, %d lapsed, %d reported late; %s",
			h.Limit, h.Position, h.Taken, h.Lapsed, h.Late, likelyCause(h.HoldCounts))
	})
}

// likelyCause goes by what has become of the reports of the overdue holds.
func likelyCause(c insight.HoldCounts) string {
	switch {
	case 2*c.Late >= c.Overdue():
		return "requests probably take longer than that, so keep max_hold above the route's timeout and its max_stream_duration, which alone bounds a slow upload"
	case 2*c.Unheld >= c.Overdue():
		return "reports probably reach another bucket or store than their requests did, so compare their entries with weir check --envoy, and see that all replicas share one Redis"
	case c.Ended == 0:
		return "no report ends any, so Envoy probably sends none, or with other entries; run weir check --envoy"
	}
	return "some reports never come, so look for a route that sends none, calls to Weir that time out, and Envoys that stop"
}
