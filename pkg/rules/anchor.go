package rules

import (
	"strconv"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// Unix seconds are believed from 1973 to the year 5138. A smaller number is more likely
// a day of the month or a date such as 20260131, and a larger one is in milliseconds.
const earliestUnixAnchor, latestUnixAnchor = 1e8, 1e11

// ApplyAnchor replaces each of the match's limits that has `align: anchor` with a copy that has the
// descriptor's anchor. Call it last. Without a well-formed anchor, the limits' Anchor stays 0.
func (m *Match) ApplyAnchor() {
	if m.anchor == "" {
		return
	}
	for i, met := range m.Limits {
		if met.Limit.Align == bucket.Anchored {
			anchored := *met.Limit
			anchored.Anchor = parseAnchor(m.anchor, anchored.Zone)
			m.Limits[i].Limit = &anchored
		}
	}
}

// parseAnchor reads a date in a zone, an RFC 3339 time, or Unix seconds. It returns 0 for anything else.
func parseAnchor(text string, zone *time.Location) bucket.Instant {
	text = strings.TrimSpace(text)
	switch isDate := len(text) >= len(time.DateOnly) && text[len("2006")] == '-'; {
	case isDate && len(text) == len(time.DateOnly):
		if date, err := time.Parse(time.DateOnly, text); err == nil {
			return bucket.StartOfDay(date.Year(), date.Month(), date.Day(), zone)
		}
	case isDate:
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			return bucket.InstantOf(at)
		}
	default:
		// Envoy may write a token's number with a fraction or an exponent.
		if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= earliestUnixAnchor && seconds <= latestUnixAnchor {
			return bucket.InstantOf(time.Unix(int64(seconds), 0))
		}
	}
	return 0
}
