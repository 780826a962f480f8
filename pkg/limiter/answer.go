package limiter

import (
	"cmp"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

var headerBuffers = sync.Pool{New: func() any { return new([256]byte) }}

// EachHeader calls add with the lower-case name and the value of each response
// header. The value is valid only during that call. No value holds a client's
// text or a control character.
func (d *Decision) EachHeader(add func(name string, value []byte)) {
	buffer := headerBuffers.Get().(*[256]byte)
	defer headerBuffers.Put(buffer)
	text := buffer[:0]
	// Free slots say nothing of what a client may send next, so only a refusal tells of them.
	described := d.Binding != nil && (d.Binding.Exceeded || !d.Binding.countsSlots())
	if o := d.Binding; described && d.Domain.Headers&rules.XRateLimitHeaders != 0 {
		add("x-ratelimit-limit", strconv.AppendInt(text, o.Limit.Capacity(), 10))
		add("x-ratelimit-remaining", strconv.AppendInt(text, o.Remaining, 10))
		if o.Remaining >= 0 {
			add("x-ratelimit-reset", strconv.AppendInt(text, d.resetAt(), 10))
		}
	}
	if o := d.Binding; o != nil && d.Domain.Headers&rules.IETFHeaders != 0 {
		add("ratelimit-policy", d.appendPolicies(text))
		if described && o.Remaining >= 0 {
			add("ratelimit", d.appendStanding(text, o))
		}
	}
	if d.Degraded() && d.Domain.Headers != 0 {
		add("x-ratelimit-policy", append(text, "degraded"...))
	}
	if wait, ok := d.RetryAfter(); ok {
		add("retry-after", strconv.AppendInt(text, max(seconds(wait), 1), 10))
	}
	if !d.Allowed() {
		add("content-type", append(text, "application/json"...))
	}
}

// resetAt is the Unix time, rounded up, when the binding limit is full. For slots it is the time to try again.
func (d *Decision) resetAt() int64 {
	wait := d.Binding.FullAfter
	if d.Binding.countsSlots() && d.Binding.RetryAfter != bucket.Never {
		wait = d.Binding.RetryAfter
	}
	return (int64(d.now.Add(wait)) + 999_999) / 1_000_000
}

// AppendBody appends the JSON body of a refusal, and nothing for an allowed
// request. A detail that does not apply is null. It is written by hand because
// refusals come in floods.
func (d *Decision) AppendBody(dst []byte) []byte {
	if d.Allowed() {
		return dst
	}
	code, message := d.defaultRefusal()
	dst = append(append(append(dst, `{"error":{"code":"`...), code...), `","message":`...)
	o := d.Binding
	if own := d.ownMessage(); own != "" {
		quoted, _ := json.Marshal(own) // a string always encodes
		dst = append(dst, quoted...)
	} else {
		dst = append(append(append(dst, '"'), message...), '"')
	}
	if o == nil {
		return append(dst, `,"details":{"limit":null,"window_seconds":null,"retry_after_seconds":null,"reset_at":null}}}`...)
	}
	dst = strconv.AppendInt(append(dst, `,"details":{"limit":`...), o.Limit.Capacity(), 10)
	if o.countsSlots() {
		dst = append(dst, `,"window_seconds":null`...)
	} else {
		dst = appendSeconds(append(dst, `,"window_seconds":`...), windowOf(o.Limit))
	}
	dst = append(dst, `,"retry_after_seconds":`...)
	if wait, ok := d.RetryAfter(); ok {
		dst = strconv.AppendInt(dst, max(seconds(wait), 1), 10)
	} else {
		dst = append(dst, "null"...)
	}
	if o.Remaining < 0 || o.countsSlots() {
		return append(dst, `,"reset_at":null}}}`...)
	}
	dst = time.Unix(d.resetAt(), 0).UTC().AppendFormat(append(dst, `,"reset_at":"`...), time.RFC3339)
	return append(dst, `"}}}`...)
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
