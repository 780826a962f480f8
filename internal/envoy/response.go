package envoy

import (
	"math"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// The tags of RateLimitResponse and the messages in it.
const (
	responseCode          = 1<<3 | varint
	responseStatus        = 2<<3 | delimited
	responseHeader        = 3<<3 | delimited
	responseRequestHeader = 4<<3 | delimited
	responseBody          = 5<<3 | delimited
	responseMetadata      = 6<<3 | delimited

	statusCode      = 1<<3 | varint
	statusLimit     = 2<<3 | delimited
	statusRemaining = 3<<3 | varint
	statusReset     = 4<<3 | delimited

	limitCount      = 1<<3 | varint
	limitUnit       = 2<<3 | varint
	limitName       = 3<<3 | delimited
	limitMultiplier = 4<<3 | delimited

	headerName  = 1<<3 | delimited
	headerValue = 2<<3 | delimited

	durationSeconds = 1<<3 | varint

	structField      = 1<<3 | delimited
	structFieldName  = 1<<3 | delimited
	structFieldValue = 2<<3 | delimited
	valueString      = 3<<3 | delimited
)

// appendResponse appends d as a RateLimitResponse.
func appendResponse(dst []byte, d *limiter.Decision) []byte {
	dst = appendNumber(dst, responseCode, verdict(!d.Allowed()))
	for i := range d.Statuses {
		s := &d.Statuses[i]
		dst = appendStatus(dst, s, resetSeconds(s.Binding))
	}
	d.EachHeader(func(name string, value []byte) {
		dst = appendHeader(dst, responseHeader, name, value)
	})
	return appendMetadata(appendBody(dst, d), d, reasonOf(d))
}

func appendBody(dst []byte, d *limiter.Decision) []byte {
	if d.ContentType() == "" {
		return dst
	}
	dst, start := begin(dst, responseBody)
	dst = d.AppendBody(dst)
	return finish(dst, start)
}

func resetSeconds(o *limiter.Outcome) int64 {
	if o == nil {
		return 0
	}
	return o.ResetSeconds()
}

func countsSlots(o *limiter.Outcome) bool { return o.Limit.Algorithm == bucket.Concurrent }

// describesRate reports whether a status may give o's limit. It has no way to spell slots.
func describesRate(o *limiter.Outcome) bool { return o.Advertised() && !countsSlots(o) }

func verdict(refused bool) uint32 {
	if refused {
		return uint32(rls.RateLimitResponse_OVER_LIMIT)
	}
	return uint32(rls.RateLimitResponse_OK)
}

func appendStatus(dst []byte, s *limiter.Status, reset int64) []byte {
	dst, start := begin(dst, responseStatus)
	dst = appendNumber(dst, statusCode, verdict(s.Refused))
	switch {
	case s.Binding != nil && !describesRate(s.Binding):
		// Envoy can make headers of a status's rate.
		dst = appendNumber(dst, statusRemaining, saturate(s.Binding.Remaining))
	case s.Binding != nil:
		dst = appendLimit(dst, s.Binding.Limit)
		dst = appendNumber(dst, statusRemaining, saturate(s.Binding.Remaining))
		var duration int
		dst, duration = begin(dst, statusReset)
		dst = appendNumber(dst, durationSeconds, saturate(reset))
		dst = finish(dst, duration)
	case s.Unlimited:
		dst = appendNumber(dst, statusRemaining, math.MaxUint32)
	}
	return finish(dst, start)
}

func appendLimit(dst []byte, l *rules.Limit) []byte {
	rate := toWireRate(l.Count, l.Period)
	dst, start := begin(dst, statusLimit)
	dst = appendNumber(dst, limitCount, rate.count)
	dst = appendNumber(dst, limitUnit, uint32(rate.unit))
	if l.Name != "" {
		dst = appendString(dst, limitName, l.Name)
	}
	if rate.multiplier > 1 {
		var wrapper int
		dst, wrapper = begin(dst, limitMultiplier)
		dst = appendNumber(dst, wrappedValue, rate.multiplier)
		dst = finish(dst, wrapper)
	}
	return finish(dst, start)
}

// appendHeader trusts the name and the value to be UTF-8.
func appendHeader(dst []byte, tag byte, name string, value []byte) []byte {
	dst, start := begin(dst, tag)
	dst = appendUTF8(dst, headerName, name)
	dst = appendUTF8(dst, headerValue, value)
	return finish(dst, start)
}

// appendStructString appends one text field of a google.protobuf.Struct. Both must be UTF-8.
func appendStructString[Text string | []byte](dst []byte, name string, text Text) []byte {
	dst, field := begin(dst, structField)
	dst = appendUTF8(dst, structFieldName, name)
	dst, value := begin(dst, structFieldValue)
	dst = appendUTF8(dst, valueString, text)
	dst = finish(dst, value)
	return finish(dst, field)
}
