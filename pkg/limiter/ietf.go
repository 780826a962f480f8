package limiter

import (
	"slices"
	"strconv"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// This file writes the headers of draft-ietf-httpapi-ratelimit-headers.

// maxIETFInteger is the largest number that a structured header may hold.
const maxIETFInteger = 999_999_999_999_999

// appendStanding writes the RateLimit header.
func (d *Decision) appendStanding(dst []byte, o *Outcome) []byte {
	wait := o.ResetSeconds()
	// A client that has nothing left holds off for this long, so it must not be the time until the bucket is full.
	if !o.Exceeded && o.Remaining == 0 && o.nextAfter != bucket.Never {
		wait = seconds(o.nextAfter)
	}
	if d.Domain.Headers&rules.IETFRevision12 != 0 {
		return appendParameters(d.appendPolicyName(dst, o), ";a=", o.Remaining, ";w=", wait)
	}
	return appendParameters(d.appendPolicyName(dst, o), ";r=", o.Remaining, ";t=", wait)
}

// appendPolicies lists each enforced limit once, unless it is not to be advertised.
func (d *Decision) appendPolicies(dst []byte) []byte {
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		hidden := o.Limit.Shadow || o.Limit.Unadvertised && !o.Exceeded || d.Statuses[o.Descriptor].Report
		if hidden || slices.ContainsFunc(d.Outcomes[:i], func(before Outcome) bool { return before.Limit == o.Limit }) {
			continue
		}
		if len(dst) > 0 {
			dst = append(dst, ", "...)
		}
		if o.countsSlots() {
			dst = strconv.AppendInt(append(d.appendPolicyName(dst, o), ";q="...), o.Limit.Capacity(), 10)
			dst = append(dst, `;qu="concurrent-requests"`...)
			continue
		}
		quota, window := ietfRate(o.Limit)
		dst = appendParameters(d.appendPolicyName(dst, o), ";q=", quota, ";w=", window)
	}
	return dst
}

// ietfRate restates a rate over a longer window until both are whole numbers.
func ietfRate(l *rules.Limit) (quota, window int64) {
	count, period := l.Count, l.Period.Seconds()
	if stated := l.StatedPeriod(); stated != l.Period {
		count, period = count*(stated.Seconds()/period), stated.Seconds()
	}
	for scale := 1.0; scale <= 1000; scale *= 10 {
		quota, window = int64(count*scale+1e-6), int64(period*scale+1e-6)
		if count*scale-float64(quota) < 1e-6 && period*scale-float64(window) < 1e-6 {
			break
		}
	}
	return quota, max(window, 1)
}

// appendPolicyName quotes the limit's label, with its period if another limit has that label too.
func (d *Decision) appendPolicyName(dst []byte, o *Outcome) []byte {
	dst = appendLabel(append(dst, '"'), o.Limit)
	isNamesake := func(other Outcome) bool {
		return other.Limit != o.Limit && other.Limit.Label == o.Limit.Label && !other.Limit.Shadow
	}
	switch {
	case !slices.ContainsFunc(d.Outcomes, isNamesake):
	case o.countsSlots():
		dst = append(dst, "-concurrent"...)
	default:
		dst = append(strconv.AppendFloat(append(dst, '-'), o.Limit.Period.Seconds(), 'f', -1, 64), 's')
	}
	return append(dst, '"')
}

func appendParameters(dst []byte, first string, a int64, second string, b int64) []byte {
	dst = strconv.AppendInt(append(dst, first...), min(a, maxIETFInteger), 10)
	return strconv.AppendInt(append(dst, second...), min(b, maxIETFInteger), 10)
}
