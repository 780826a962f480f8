package envoy

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Dialect makes a Service answer as envoyproxy/ratelimit does: with nothing
// but the verdict and the statuses, unless the Dialect or the rules ask for more.
type Dialect struct {
	Shadow   bool // the overall verdict is always OK
	Metadata bool // the request and its rules' metadata come back as dynamic metadata
	// These are added to the client's response, and to the request that goes upstream.
	ResponseHeaders, RequestHeaders HeaderNames
	// OnError, if set, is called for each call that fails because it has no domain
	// or no descriptors, or because no rules are loaded.
	OnError func()
}

// HeaderNames name three headers that describe the limit closest to refusing.
type HeaderNames struct {
	Enabled                 bool
	Limit, Remaining, Reset string
}

// Clients and alerts may match these texts, so they are envoyproxy/ratelimit's.
var (
	errNoDomain      = errors.New("rate limit domain must not be empty")
	errNoDescriptors = errors.New("rate limit descriptor list must not be empty")
	errNoRules       = errors.New("no rate limit configuration loaded")
)

// Speak makes s answer in a dialect, and fail calls until loaded reports true.
// Call it before s serves.
func (s *Service) Speak(dialect *Dialect, loaded func() bool) {
	s.dialect = dialect
	s.loaded = loaded
}

// reject returns an error for a call that envoyproxy/ratelimit would fail.
// Without a dialect, every call gets a verdict.
func (s *Service) reject(req *limiter.Request) (err error) {
	if s.dialect == nil {
		return nil
	}
	switch {
	case req.Domain == "":
		err = errNoDomain
	case len(req.Descriptors) == 0:
		err = errNoDescriptors
	case !s.loaded():
		err = errNoRules
	}
	if err != nil && s.dialect.OnError != nil {
		s.dialect.OnError()
	}
	return err
}

// refuses reports whether the answer as a whole is a refusal. A nil v stands
// for Weir's own answers.
func (v *Dialect) refuses(d *limiter.Decision) bool {
	shadow := v != nil && v.Shadow
	return !d.Allowed() && !shadow
}

// explains reports whether the answer carries Weir's own headers, body and
// metadata. It does if the rules ask for headers. It also does for a refusal
// that envoyproxy/ratelimit could not give, such as a ban or one with a message.
func (v *Dialect) explains(d *limiter.Decision) bool {
	if d.Domain != nil && d.Domain.Headers != 0 {
		return true
	}
	return v.refuses(d) && (d.Reason != limiter.OverLimit || d.Binding.Limit.Message != "" || countsSlots(d.Binding) || d.Domain.Body == rules.ProblemBody)
}

// eachHeader calls add with those of Weir's own headers that the answer has.
// A nil v stands for Weir's own answers.
func (v *Dialect) eachHeader(d *limiter.Decision, add func(name string, value []byte)) {
	if v != nil && !v.explains(d) {
		return
	}
	d.EachHeader(func(name string, value []byte) {
		// Under Shadow a refused request passes, and must not get a refusal's headers.
		onlyForRefusals := name == "retry-after" || name == "content-type"
		if v.refuses(d) || !onlyForRefusals {
			add(name, value)
		}
	})
}

// appendResponse appends d as a RateLimitResponse in this dialect.
func (v *Dialect) appendResponse(dst []byte, req *limiter.Request, d *limiter.Decision) []byte {
	dst = appendNumber(dst, responseCode, verdict(v.refuses(d)))
	for i := range d.Statuses {
		s := &d.Statuses[i]
		dst = appendStatus(dst, s, windowResetSeconds(d, s.Binding))
	}
	dst = v.ResponseHeaders.appendHeaders(dst, responseHeader, d)
	dst = v.RequestHeaders.appendHeaders(dst, responseRequestHeader, d)
	if v.explains(d) {
		v.eachHeader(d, func(name string, value []byte) {
			dst = appendHeader(dst, responseHeader, name, value)
		})
		if v.refuses(d) {
			dst = appendBody(dst, d)
		}
		dst = appendMetadata(dst, d, reasonOf(d))
	} else if d.Hold != nil || d.Warning() != nil {
		var metadata int
		dst, metadata = begin(dst, responseMetadata)
		dst = finish(appendAskedFields(dst, d), metadata)
	}
	if v.Metadata {
		// This may be the second metadata field. A protobuf reader merges the two.
		dst = appendStruct(dst, responseMetadata, describeCall(req, d))
	}
	return dst
}

// windowResetSeconds is the time to the reset as envoyproxy/ratelimit gives it. It
// differs from resetSeconds in that a fixed window resets at its end, even if
// nothing was spent in it.
func windowResetSeconds(d *limiter.Decision, o *limiter.Outcome) int64 {
	if o != nil && !o.Banned {
		if left, ok := d.WindowLeft(o); ok {
			return int64((left + time.Second - 1) / time.Second)
		}
	}
	return resetSeconds(o)
}

// appendHeaders appends the three headers, if they are enabled and a limit applied.
func (h *HeaderNames) appendHeaders(dst []byte, tag byte, d *limiter.Decision) []byte {
	if !h.Enabled {
		return dst
	}
	o := closestToRefusing(d.Statuses)
	if o == nil {
		return dst
	}
	rate := toWireRate(o.Limit.Count, o.Limit.Period)
	dst = appendNumberHeader(dst, tag, h.Limit, int64(rate.count))
	dst = appendNumberHeader(dst, tag, h.Remaining, int64(saturate(o.Remaining)))
	return appendNumberHeader(dst, tag, h.Reset, windowResetSeconds(d, o))
}

func appendNumberHeader(dst []byte, tag byte, name string, n int64) []byte {
	var digits [20]byte // on the stack, and enough for any int64
	value := strconv.AppendInt(digits[:0], n, 10)
	return appendHeader(dst, tag, toUTF8(name), value)
}

// closestToRefusing picks the limit that the three headers describe. That is the
// last one that refuses, not counting those in quota mode. If there is none, it
// is the first of those with the least remaining.
func closestToRefusing(statuses []limiter.Status) *limiter.Outcome {
	var closest *limiter.Outcome
	least := uint32(math.MaxUint32)
	for i := range statuses {
		o := statuses[i].Binding
		if o == nil || !describesRate(o) {
			continue
		}
		if statuses[i].Refused && !o.Limit.Quota {
			closest = o
			least = 0
		} else if remaining := saturate(o.Remaining); remaining < least {
			closest = o
			least = remaining
		}
	}
	return closest
}
