package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/quantity"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// notes says what the replay cannot know: first what is particular to this one.
func (r *run) notes(summary recording.Summary) (notes []string) {
	requests := summary.Calls - r.reports
	for _, t := range r.allTrials() {
		notes = append(notes, t.notes(requests, summary.Span())...)
	}
	if len(r.ClientKeys) > 0 && len(r.countedBy) == 0 {
		notes = append(notes, "No request has a key that --client-key names, so all count as one client.")
	}
	if s := summary.Status; s != nil && s.Changes > 0 {
		notes = append(notes, fmt.Sprintf("The service had run-time entries (%d) that rule files lack. `weir export` writes those of lists and tiers as rules. "+
			"Overrides and grants cannot be replayed, so compare with --against, not with the recorded verdicts.", s.Changes))
	}
	if s := summary.Status; s != nil && s.DropIn && r.Dialect == nil {
		notes = append(notes, "The service counted as drop-in mode does, and this replay does not; add --compat.")
	}
	return append(append(notes, summary.Caveats()...),
		"Every bucket starts full, so what clients had spent before the recording is not counted.",
		"Clients send the same calls whatever they are told. Refused ones would have slowed down, retried or left.")
}

func (t *trial) notes(requests int64, span time.Duration) (notes []string) {
	note := func(count int64, text string) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %s (%s) %s.", t.Name, quantity.Counted(count, "request"), percent(count, requests), text))
		}
	}
	note(t.noDomain, "are for a domain that these rules lack, and pass")
	note(t.noLimit, "meet no limit; `weir explain` says why")
	note(t.unreportedHolds, "hold something, but the recording has no report of their end, so each holds it for all of max_hold")

	var longer []string
	for _, l := range t.limits {
		if l.limit.Period > span && l.limit.Algorithm != bucket.Concurrent {
			longer = append(longer, l.limit.Label)
		}
	}
	slices.Sort(longer)
	longer = slices.Compact(longer)
	if more := len(longer) - 3; more > 0 {
		longer = append(longer[:3], fmt.Sprintf("and %d more", more))
	}
	if len(longer) > 0 {
		notes = append(notes, fmt.Sprintf("%s: the recording is shorter than the period of some limits, so it says little about them: %s.", t.Name, strings.Join(longer, "; ")))
	}
	return notes
}

// percent never shows a few as none, or nearly all as all.
func percent[N int | int64](part, whole N) string {
	switch share := 100 * float64(part) / float64(max(whole, 1)); {
	case part > 0 && share < 0.01:
		return "<0.01%"
	case part < whole && share > 99.9:
		return ">99.9%"
	case share > 0 && share < 1:
		return fmt.Sprintf("%.2f%%", share)
	default:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", share), ".0") + "%"
	}
}
