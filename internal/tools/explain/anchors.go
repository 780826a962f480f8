package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const anchorForms = "a date such as 2026-03-31, an RFC 3339 time, or Unix seconds"

// A Window is the one that a first request would open on a limit with `align: anchor`. Its times are in the domain's zone.
type Window struct {
	Anchor time.Time `json:"anchor,omitzero"`  // as it was read; zero if it is missing or malformed
	Months int       `json:"months,omitempty"` // its length, if that is in months of the calendar
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
}

// windowAt is nil for a limit that takes no anchor.
func windowAt(l *rules.Limit, now time.Time) *Window {
	if l.Align != bucket.Anchored {
		return nil
	}
	inZone := func(at bucket.Instant) time.Time { return time.UnixMicro(int64(at)).In(cmp.Or(l.Zone, time.UTC)) }
	start, end := l.CalendarWindow(bucket.InstantOf(now))
	w := &Window{Months: l.Months, Start: inZone(start), End: inZone(end)}
	if l.Anchor != 0 {
		w.Anchor = inZone(l.Anchor)
	}
	return w
}

func (w *Window) text() string {
	span := fmt.Sprintf("the window is now %s to %s", w.Start.Format(time.RFC3339), w.End.Format(time.RFC3339))
	if w.Anchor.IsZero() {
		return "with no anchor " + span + ", unless one is already running"
	}
	return "by the anchor " + w.Anchor.Format(time.RFC3339) + " " + span
}

// anchorHints says why a descriptor's anchor is of no use to the limits that apply, or that they lack one.
func anchorHints(sent []rules.Entry, applied []*rules.Limit) []string {
	isSent := slices.ContainsFunc(sent, func(e rules.Entry) bool { return e.Key == rules.AnchorKey && e.Value != "" })
	i := slices.IndexFunc(applied, func(l *rules.Limit) bool { return l.Align == bucket.Anchored })
	switch {
	case i < 0 && isSent && len(applied) > 0:
		return []string{rules.AnchorKey + " does nothing here, since none of these limits has `align: anchor`"}
	case i < 0 || applied[i].Anchor != 0:
		return nil
	case isSent:
		return []string{rules.AnchorKey + " is malformed, and ignored; send " + anchorForms}
	}
	return []string{rules.AnchorKey + " is missing; send it as an entry, with " + anchorForms}
}

// isAnchoredCopy reports whether a limit differs from one of its node's only by its anchor.
func isAnchoredCopy(l *rules.Limit) bool {
	bare := l.Limit
	bare.Anchor = 0
	return l.Align == bucket.Anchored && slices.ContainsFunc(l.Node().Limits, func(own *rules.Limit) bool { return own.Limit == bare })
}
