package differential

import (
	"fmt"
	"strings"
	"time"

	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A call is a request, with what the exclusions need to know about it.
type call struct {
	world
	parts  []part            // one for each descriptor
	owners map[string]string // by counter, the bucket that first used it in this seed
	ticks  int64             // how often the clock's second changed while the two answered
}

// A part is what one descriptor meets in the peer.
type part struct {
	rule    node // zero if there is none, or under an override
	empty   bool // it has no entries
	cost    uint64
	limited bool   // it meets a limit that is not replaced
	quota   bool   // that limit is a quota
	left    uint64 // before the call
	over    bool   // before the call
	counter string // the peer's counter
	bucket  string // what else tells Weir's buckets apart
}

func (p part) enforced() bool  { return p.limited && !p.rule.Shadow }
func (p part) overflows() bool { return p.limited && (p.over || p.cost > p.left) }

// atNoCost returns the request as a question that changes no counter of the peer's.
func atNoCost(request *rlsv3.RateLimitRequest) *rlsv3.RateLimitRequest {
	request = proto.CloneOf(request)
	for _, descriptor := range request.Descriptors {
		descriptor.HitsAddend = wrapperspb.UInt64(0)
	}
	return request
}

// describe takes the peer's answer to the request at no cost, which is nil after an error.
func (w world) describe(request *rlsv3.RateLimitRequest, before *rlsv3.RateLimitResponse) (parts []part) {
	for i, status := range before.GetStatuses() {
		descriptor := request.Descriptors[i]
		p := w.follow(request.Domain, descriptor)
		p.empty, p.cost = len(descriptor.Entries) == 0, uint64(max(request.HitsAddend, 1))
		if descriptor.HitsAddend != nil {
			p.cost = descriptor.HitsAddend.Value
		}
		if limit := status.CurrentLimit; limit != nil {
			p.limited, p.quota = true, p.rule.Quota || w.settings[quotaMode]
			p.left, p.over = uint64(status.LimitRemaining), status.Code == rlsv3.RateLimitResponse_OVER_LIMIT
			p.counter += fmt.Sprint(windowStart(limit.Unit))
			p.bucket += fmt.Sprint(limit.Unit, p.rule.Shadow)
		}
		parts = append(parts, p)
	}
	return parts
}

func (w world) follow(domain string, descriptor *ratelimitv3.RateLimitDescriptor) part {
	var siblings []*node
	for _, file := range w.files {
		if file.Domain == domain && descriptor.Limit == nil {
			siblings = file.Descriptors
		}
	}
	p := part{counter: domain}
	for _, entry := range descriptor.Entries {
		p.rule = node{}
		if n := child(siblings, entry.Key, entry.Value); n != nil {
			p.rule = *n
		}
		value := entry.Value
		if siblings = p.rule.Children; p.rule.ShareThreshold {
			value = p.rule.Value
		}
		p.counter = strings.Join([]string{p.counter, entry.Key, value, ""}, "_")
		p.bucket += fmt.Sprint(p.rule.ShareThreshold)
	}
	return p
}

func windowStart(unit rlsv3.RateLimitResponse_RateLimit_Unit) int64 {
	hours := map[string]int64{"HOUR": 1, "DAY": 24, "WEEK": 7 * 24, "MONTH": 30 * 24, "YEAR": 365 * 24}[unit.String()]
	now := time.Now().Unix()
	return now - now%(hours*3600)
}
