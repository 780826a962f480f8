package ask

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// An Answer is the service's verdict.
type Answer struct {
	Allowed     bool              `json:"allowed"`
	Reason      string            `json:"reason,omitempty"`
	Ticket      string            `json:"ticket,omitempty"`  // of a request that holds something
	Warning     string            `json:"warning,omitempty"` // the limit that has reached its warn_at
	Shadow      string            `json:"shadow,omitempty"`  // a limit in shadow mode that would have refused
	Descriptors []Status          `json:"descriptors"`
	Headers     map[string]string `json:"headers"`
	Body        string            `json:"body,omitempty"`
}

// A Status is the verdict on one descriptor.
type Status struct {
	Sent      string `json:"sent"`
	Allowed   bool   `json:"allowed"`
	Unlimited bool   `json:"unlimited"`
	Limit     *Limit `json:"limit"`
	// SlotsLeft stands in place of Limit for a concurrent limit, of which the protocol tells no more.
	SlotsLeft *uint32 `json:"slots_left,omitempty"`
	Report    bool    `json:"report,omitempty"`
}

// A Limit is the one that matters most to a descriptor.
type Limit struct {
	Name         string `json:"name,omitempty"`
	Rate         string `json:"rate"`
	Remaining    uint32 `json:"remaining"`
	ResetSeconds int64  `json:"reset_seconds"`
}

func decode(req limiter.Request, response *rls.RateLimitResponse) *Answer {
	metadata := response.GetDynamicMetadata().GetFields()
	a := &Answer{
		Allowed: response.GetOverallCode() == rls.RateLimitResponse_OK,
		Reason:  metadata["reason"].GetStringValue(),
		Ticket:  metadata["ticket"].GetStringValue(),
		Warning: metadata["warning"].GetStringValue(),
		Shadow:  metadata["shadow"].GetStringValue(),
		Headers: map[string]string{},
		Body:    string(response.GetRawBody()),
	}
	for _, h := range response.GetResponseHeadersToAdd() {
		a.Headers[h.GetKey()] = h.GetValue()
	}
	for i, s := range response.GetStatuses() {
		out := Status{Sent: descriptor.Format(req.Descriptors[i].Entries), Allowed: s.GetCode() == rls.RateLimitResponse_OK}
		out.Report = descriptor.IsReport(req.Descriptors[i].Entries)
		switch l, left := s.GetCurrentLimit(), s.GetLimitRemaining(); {
		case l != nil:
			unit := strings.ToLower(l.GetUnit().String())
			if times := l.GetUnitMultiplier().GetValue(); times > 1 {
				unit = fmt.Sprintf("%d %ss", times, unit)
			}
			out.Limit = &Limit{l.GetName(), fmt.Sprintf("%d/%s", l.GetRequestsPerUnit(), unit), left, s.GetDurationUntilReset().GetSeconds()}
		case left == math.MaxUint32:
			out.Unlimited = true
		case left > 0, !out.Allowed && a.Reason == limiter.OverLimit.String(), a.Ticket != "" && len(req.Descriptors) == 1:
			// With no slot left a status looks like that of no limit, so the rest of the answer has to tell.
			out.SlotsLeft = &left
		}
		a.Descriptors = append(a.Descriptors, out)
	}
	return a
}

// String is the answer for a terminal. It holds no control character from the service.
func (a *Answer) String() string {
	lines := []string{verdict(a.Allowed)}
	if a.Reason != "" {
		lines[0] += " (" + a.Reason + ")"
	}
	for _, s := range a.Descriptors {
		lines = append(lines, fmt.Sprintf("  %s: %s, %s", s.Sent, verdict(s.Allowed), s.terms(a.Ticket != "")))
	}
	if a.Warning != "" {
		lines = append(lines, "  limit "+a.Warning+" has reached its warn_at")
	}
	if a.Shadow != "" {
		lines = append(lines, "  limit "+a.Shadow+" would have refused, but is in shadow mode")
	}
	if a.Ticket != "" {
		lines = append(lines, fmt.Sprintf("  it holds until its report: send the same again, with the entry %s=%s", rules.TicketKey, a.Ticket))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		lines = append(lines, name+": "+a.Headers[name])
	}
	if a.Body != "" {
		lines = append(lines, a.Body)
	}
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(strings.Join(strings.FieldsFunc(line, unicode.IsControl), " ") + "\n")
	}
	return b.String()
}

func verdict(allowed bool) string {
	if allowed {
		return "allowed"
	}
	return "refused"
}

// terms describes a status. holds says that the request as a whole has got a ticket.
func (s Status) terms(holds bool) string {
	switch l := s.Limit; {
	case s.Report:
		return "a report"
	case s.SlotsLeft != nil:
		return fmt.Sprintf("a concurrent limit, %d left", *s.SlotsLeft)
	case l != nil:
		return fmt.Sprintf("limit %s, %d left, reset in %ds", strings.TrimSpace(l.Name+" "+l.Rate), l.Remaining, l.ResetSeconds)
	case s.Unlimited:
		return "unlimited"
	case holds:
		return "no limit applied, or it took the last slot"
	}
	return "no limit applied"
}
