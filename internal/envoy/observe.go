package envoy

import "github.com/weir-ratelimit/weir/pkg/limiter"

// ObserveOnly makes s let every request pass untouched, in any dialect. It still
// decides and charges, and its observers see the real verdict. Call it before s serves.
//
// Envoy's own filter_enforced cannot do this: it adds a refusal's headers, such
// as the content type, to the upstream's answer.
func (s *Service) ObserveOnly() { s.observeOnly = true }

// appendObservation appends a RateLimitResponse from which nothing reaches the
// client. Its statuses name no limit, because Envoy can make headers of those.
func appendObservation(dst []byte, d *limiter.Decision) []byte {
	dst = appendNumber(dst, responseCode, verdict(false))
	for range d.Statuses {
		dst = appendStatus(dst, &limiter.Status{}, 0)
	}
	if d.Allowed() {
		return appendMetadata(dst, d, reasonOf(d))
	}
	// Envoy configs match a refusal's reason to rewrite Envoy's own replies. With
	// the same word here, a blacklisted client's 503 would become a 403.
	return appendMetadata(dst, d, "would_be_"+d.Reason.String())
}
