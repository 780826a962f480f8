package recording

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/quantity"
)

// A Summary is what a whole reading has shown of a recording.
type Summary struct {
	Calls int64     `json:"calls"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	// Late counts the calls that stood too far down the file to be put in order. They got the time of the call before.
	Late int64 `json:"late,omitempty"`
	// Status is nil unless `weir record` wrote the file. Of several recordings in one file it is their sum.
	Status *Status `json:"status,omitempty"`
}

// Span is the time from the first call to the last.
func (s Summary) Span() time.Duration { return s.To.Sub(s.From) }

// RoundedSpan is Span as it is shown.
func (s Summary) RoundedSpan() time.Duration {
	if s.Span() < 10*time.Second {
		return s.Span().Round(time.Millisecond)
	}
	return s.Span().Round(time.Second)
}

// Caveats say in sentences how the recording differs from the traffic.
func (s Summary) Caveats() (caveats []string) {
	if s.Late > 0 {
		caveats = append(caveats, fmt.Sprintf("%d calls stood too far down the file to be put in order, and count as later than they were.", s.Late))
	}
	if s.Status == nil {
		return caveats
	}
	if s.Status.Ended == "" {
		caveats = append(caveats, "The recording lacks its last line, so it may be cut short.")
	}
	if s.Status.Pseudonyms {
		caveats = append(caveats, "Secret values are stand-ins. They meet the patterns and lists that were in force at the recording, and no new ones.")
	}
	return append(caveats, s.Status.Caveats()...)
}

// Caveats say in sentences what the recording lacks.
func (s Status) Caveats() (caveats []string) {
	if s.Sample > 0 && s.Sample < 1 {
		by := ""
		if len(s.SampledBy) > 0 {
			by = ", by " + strings.Join(s.SampledBy, " or ")
		}
		caveats = append(caveats, fmt.Sprintf("This is a sample of %.4g%% of the clients%s. It undercounts every limit that clients share.", 100*s.Sample, by))
	}
	if s.Dropped > 0 {
		caveats = append(caveats, fmt.Sprintf("The recording has dropped %s, so clients seem quieter than they were. Unless the control store failed meanwhile, a smaller --sample avoids that.", quantity.Counted(s.Dropped, "call")))
	}
	if s.Ended != "" && s.Ended != EndedOnTime {
		caveats = append(caveats, "The recording ended early: "+s.Ended+".")
	}
	for _, gap := range s.Gaps {
		caveats = append(caveats, "While recording, "+gap+".")
	}
	return caveats
}
