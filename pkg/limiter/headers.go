package limiter

import (
	"strconv"
	"sync"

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
	if d.Binding != nil && d.Domain.Headers != 0 {
		d.eachLimitHeader(text, add)
	}
	if wait, ok := d.RetryAfterSeconds(); ok {
		add("retry-after", strconv.AppendInt(text, wait, 10))
	}
	if contentType := d.ContentType(); contentType != "" {
		add("content-type", append(text, contentType...))
	}
}

// eachLimitHeader gives the headers of the styles that the domain asks for. text is memory for their values.
func (d *Decision) eachLimitHeader(text []byte, add func(name string, value []byte)) {
	o, styles := d.Binding, d.Domain.Headers
	reset, known := d.ResetAt()
	if o.Advertised() && styles&rules.XRateLimitHeaders != 0 {
		add("x-ratelimit-limit", strconv.AppendInt(text, o.Limit.Capacity(), 10))
		add("x-ratelimit-remaining", strconv.AppendInt(text, o.Remaining, 10))
		if known {
			add("x-ratelimit-reset", strconv.AppendInt(text, reset.Unix(), 10))
		}
	}
	if o.Advertised() && styles&rules.GitHubHeaders != 0 {
		if known {
			add("x-ratelimit-used", strconv.AppendInt(text, o.Used, 10))
		}
		add("x-ratelimit-resource", appendLabel(text, o.Limit))
	}
	if styles&rules.IETFHeaders != 0 {
		if policies := d.appendPolicies(text); len(policies) > 0 {
			add("ratelimit-policy", policies)
		}
		if o.Advertised() && known {
			add("ratelimit", d.appendStanding(text, o))
		}
	}
	if warned := d.Warning(); warned != nil && !warned.Limit.Unadvertised {
		add("x-ratelimit-warning", appendLabel(text, warned.Limit))
	}
	if d.Degraded() {
		add("x-ratelimit-policy", append(text, "degraded"...))
	}
}

// appendLabel appends a limit's label in characters that any header may hold, within quotes too.
func appendLabel(dst []byte, l *rules.Limit) []byte {
	for _, c := range []byte(l.Label) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			c = '_'
		}
		dst = append(dst, c)
	}
	return dst
}
