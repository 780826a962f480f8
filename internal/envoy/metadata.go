package envoy

import (
	"slices"
	"strconv"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// appendMetadata appends Weir's own dynamic metadata.
func appendMetadata(dst []byte, d *limiter.Decision, reason string) []byte {
	dst, start := begin(dst, responseMetadata)
	dst = appendStructString(dst, "reason", reason)
	if d.Binding != nil {
		dst = appendLabel(dst, "limit", d.Binding)
	}
	if d.Binding != nil && !d.Allowed() {
		dst = appendRefusalFields(dst, d)
	}
	if i := slices.IndexFunc(d.Outcomes, func(o limiter.Outcome) bool { return o.Exceeded && o.Limit.Shadow }); i >= 0 {
		dst = appendLabel(dst, "shadow", &d.Outcomes[i])
	}
	return finish(appendAskedFields(dst, d), start)
}

func reasonOf(d *limiter.Decision) string {
	if d.Report {
		return "report"
	}
	return d.Reason.String()
}

// appendRefusalFields appends what Envoy needs to write a body of its own.
func appendRefusalFields(dst []byte, d *limiter.Decision) []byte {
	dst = appendDigits(dst, "limit_value", d.Binding.Limit.Capacity())
	if wait, ok := d.RetryAfterSeconds(); ok {
		dst = appendDigits(dst, "retry_after", wait)
	}
	if reset, ok := d.ResetAt(); ok {
		dst = appendDigits(dst, "reset", reset.Unix())
	}
	return dst
}

// appendAskedFields appends the fields that a rule has asked for, which every dialect sends.
func appendAskedFields(dst []byte, d *limiter.Decision) []byte {
	if d.Hold != nil {
		dst = appendStructString(dst, "ticket", d.Hold.Ticket())
	}
	if warned := d.Warning(); warned != nil {
		dst = appendLabel(dst, "warning", warned)
	}
	return dst
}

func appendLabel(dst []byte, name string, o *limiter.Outcome) []byte {
	return appendStructString(dst, name, toUTF8(o.Limit.Label))
}

// appendDigits appends a number as text. Envoy would print a large number with an exponent.
func appendDigits(dst []byte, name string, n int64) []byte {
	var digits [20]byte // on the stack, and enough for any int64
	return appendStructString(dst, name, strconv.AppendInt(digits[:0], n, 10))
}
