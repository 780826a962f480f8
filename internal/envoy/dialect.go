package envoy

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// A Dialect makes a Service answer as envoyproxy/ratelimit does: with nothing
// but the verdict and the statuses, unless the Dialect or the rules ask for more.
type Dialect struct {
	Shadow   bool // the overall verdict is always OK
	Metadata bool // the request and its rules' metadata come back as dynamic metadata
	// These are added to the client's response, and to the request that goes upstream.
	ResponseHeaders, RequestHeaders HeaderNames
	// OnError, if set, hears of each call that fails for its content, or for want of rules.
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
func (s *Service) Speak(dialect *Dialect, loaded func() bool) { s.dialect, s.loaded = dialect, loaded }

// reject returns why a call gets no verdict, which happens only in a dialect.
func (s *Service) reject(req *limiter.Request) (err error) {
	switch {
	case s.dialect == nil:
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

// refuses is the overall verdict. v may be nil.
func (v *Dialect) refuses(d *limiter.Decision) bool { return !d.Allowed() && (v == nil || !v.Shadow) }

// explains reports whether the answer carries Weir's own headers, body and
// metadata: the rules ask for them, or refuse in a way that only Weir can.
func (v *Dialect) explains(d *limiter.Decision) bool {
	return d.Domain != nil && d.Domain.Headers != 0 ||
		v.refuses(d) && (d.Reason != limiter.OverLimit || d.Binding.Limit.Message != "")
}

// eachHeader calls add with those of Weir's own headers that the answer has. v may be nil.
func (v *Dialect) eachHeader(d *limiter.Decision, add func(name string, value []byte)) {
	if v != nil && !v.explains(d) {
		return
	}
	d.EachHeader(func(name string, value []byte) {
		if v.refuses(d) || name != "retry-after" && name != "content-type" {
			add(name, value)
		}
	})
}

func (v *Dialect) appendResponse(dst []byte, req *limiter.Request, d *limiter.Decision) []byte {
	dst = appendNumber(dst, responseCode, verdict(v.refuses(d)))
	for i := range d.Statuses {
		s := &d.Statuses[i]
		dst = appendStatus(dst, s, windowSeconds(d, s.Binding))
	}
	dst = v.ResponseHeaders.append(dst, responseHeader, d)
	dst = v.RequestHeaders.append(dst, responseRequestHeader, d)
	if v.explains(d) {
		v.eachHeader(d, func(name string, value []byte) { dst = appendHeader(dst, responseHeader, name, value) })
		if v.refuses(d) {
			dst = appendBody(dst, d)
		}
		dst = appendMetadata(dst, d)
	}
	if v.Metadata { // a message field that comes twice is merged
		dst = appendStruct(dst, responseMetadata, describeCall(req, d))
	}
	return dst
}

// windowSeconds is resetSeconds, except that a fixed window resets at its end, however little was spent.
func windowSeconds(d *limiter.Decision, o *limiter.Outcome) int64 {
	if o != nil && !o.Banned {
		if left, ok := d.WindowLeft(o); ok {
			return int64((left + time.Second - 1) / time.Second)
		}
	}
	return resetSeconds(o)
}

func (h *HeaderNames) append(dst []byte, tag byte, d *limiter.Decision) []byte {
	if !h.Enabled {
		return dst
	}
	o := closest(d.Statuses)
	if o == nil {
		return dst
	}
	var digits [20]byte
	dst = appendHeader(dst, tag, toValid(h.Limit), strconv.AppendUint(digits[:0], uint64(toWireRate(o.Limit.Count, o.Limit.Period).count), 10))
	dst = appendHeader(dst, tag, toValid(h.Remaining), strconv.AppendUint(digits[:0], uint64(saturate(o.Remaining)), 10))
	return appendHeader(dst, tag, toValid(h.Reset), strconv.AppendInt(digits[:0], windowSeconds(d, o), 10))
}

// closest returns the last limit that refuses and is no quota, or else the first with the least remaining.
func closest(statuses []limiter.Status) (found *limiter.Outcome) {
	least := uint32(math.MaxUint32)
	for i := range statuses {
		switch o := statuses[i].Binding; {
		case o == nil:
		case statuses[i].Refused && !o.Limit.Quota:
			found, least = o, 0
		case saturate(o.Remaining) < least:
			found, least = o, saturate(o.Remaining)
		}
	}
	return found
}
