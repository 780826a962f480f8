package limiter

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// This file writes the body of a refusal. It does so by hand, because refusals come in floods.

// bodyStyle is rules.NoBody for an allowed request.
func (d *Decision) bodyStyle() rules.Body {
	switch {
	case d.Allowed():
		return rules.NoBody
	case d.Domain == nil:
		return rules.JSONBody
	}
	return d.Domain.Body
}

// ContentType is that of the body, or empty if there is none.
func (d *Decision) ContentType() string {
	return [...]string{rules.JSONBody: "application/json", rules.ProblemBody: "application/problem+json", rules.NoBody: ""}[d.bodyStyle()]
}

// AppendBody appends the body of a refusal, in the style that its domain asks for,
// and nothing for an allowed request. A detail that does not apply is null.
func (d *Decision) AppendBody(dst []byte) []byte {
	code, message := d.defaultRefusal()
	switch d.bodyStyle() {
	case rules.JSONBody:
		dst = append(append(dst, `{"error":{"code":"`...), code...)
		dst = d.appendMessage(append(dst, `","message":`...), message)
		return append(d.appendDetails(append(dst, `,"details":{`...)), `}}}`...)
	case rules.ProblemBody:
		if d.Reason == Blacklisted {
			dst = append(dst, `{"type":"about:blank","title":"Forbidden","status":403`...)
		} else {
			dst = append(dst, `{"type":"about:blank","title":"Too Many Requests","status":429`...)
		}
		dst = d.appendMessage(append(dst, `,"detail":`...), message)
		dst = append(append(dst, `,"code":"`...), code...)
		return append(d.appendDetails(append(dst, `",`...)), '}')
	}
	return dst
}

func (d *Decision) appendMessage(dst []byte, byDefault string) []byte {
	if own := d.ownMessage(); own != "" {
		quoted, _ := json.Marshal(own) // a string always encodes
		return append(dst, quoted...)
	}
	return append(append(append(dst, '"'), byDefault...), '"')
}

// appendDetails appends the members of an object that describe the binding limit.
func (d *Decision) appendDetails(dst []byte) []byte {
	o := d.Binding
	if o == nil {
		return append(dst, `"limit":null,"window_seconds":null,"retry_after_seconds":null,"reset_at":null`...)
	}
	dst = strconv.AppendInt(append(dst, `"limit":`...), o.Limit.Capacity(), 10)
	if o.countsSlots() {
		dst = append(dst, `,"window_seconds":null`...)
	} else {
		dst = appendSeconds(append(dst, `,"window_seconds":`...), windowOf(o.Limit))
	}
	if wait, ok := d.RetryAfterSeconds(); ok {
		dst = strconv.AppendInt(append(dst, `,"retry_after_seconds":`...), wait, 10)
	} else {
		dst = append(dst, `,"retry_after_seconds":null`...)
	}
	reset, known := d.ResetAt()
	if !known || o.countsSlots() {
		return append(dst, `,"reset_at":null`...)
	}
	return append(reset.AppendFormat(append(dst, `,"reset_at":"`...), time.RFC3339), '"')
}

// windowOf returns the time that a refusal states beside the limit's capacity. Under an override of 50/hour, a
// limit per minute holds 50. Its own period would then promise 50 a minute, so this is the time in which it regains them.
func windowOf(l *rules.Limit) time.Duration {
	if l.StatedPeriod() == l.Period {
		return l.Period
	}
	refill := float64(l.Capacity()) / l.Count * float64(l.Period)
	return time.Duration(min(refill, float64(bucket.MaxPeriod))).Round(min(l.Period, time.Second))
}

// appendSeconds writes whole seconds as an integer, which gives the same text in less time.
func appendSeconds(dst []byte, d time.Duration) []byte {
	if d%time.Second == 0 {
		return strconv.AppendInt(dst, int64(d/time.Second), 10)
	}
	return strconv.AppendFloat(dst, d.Seconds(), 'f', -1, 64)
}

// Refusal returns the code and the message that the body of a refused request has.
func (d *Decision) Refusal() (code, message string) {
	code, message = d.defaultRefusal()
	return code, cmp.Or(d.ownMessage(), message)
}

// ownMessage is the text that the refusing limit has been given, if any.
func (d *Decision) ownMessage() string {
	if d.Binding == nil || d.Reason != OverLimit {
		return ""
	}
	return d.Binding.Limit.Message
}

func (d *Decision) defaultRefusal() (code, message string) {
	switch {
	case d.Reason == Blacklisted:
		return "BLOCKED", "This client is blocked."
	case d.Reason == Banned:
		return "BANNED", "This client is banned for a while, after too many refused requests."
	case d.Reason == Unavailable:
		return "UNAVAILABLE", "The rate limit cannot be checked. Try again shortly."
	case d.Binding != nil && d.Binding.countsSlots():
		return "CONCURRENCY_LIMIT_EXCEEDED", "Too many requests at once."
	default:
		return "RATE_LIMIT_EXCEEDED", "Too many requests."
	}
}
