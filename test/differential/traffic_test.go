package differential

import (
	"strings"

	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A world is the rules and settings of one seed.
type world struct {
	files    []ruleFile
	settings map[string]bool
}

const (
	stopIncrement   = "STOP_CACHE_KEY_INCREMENT_WHEN_OVERLIMIT"
	quotaMode       = "QUOTA_MODE"
	dynamicMetadata = "RESPONSE_DYNAMIC_METADATA"
)

func (d dice) world() world {
	return world{
		files: []ruleFile{{"shop", d.nodes(3)}, {"mail", d.nodes(3)}, {"news", d.nodes(2)}},
		settings: map[string]bool{
			stopIncrement: d.oneIn(2), quotaMode: d.oneIn(4), dynamicMetadata: d.oneIn(2),
			"SHADOW_MODE": d.oneIn(5), "LIMIT_RESPONSE_HEADERS_ENABLED": d.oneIn(2),
		},
	}
}

func (d dice) request(w world) *rlsv3.RateLimitRequest {
	file := pick(d, w.files...)
	request := &rlsv3.RateLimitRequest{Domain: file.Domain, HitsAddend: pick[uint32](d, 0, 0, 1, 1, 2, 5)}
	if d.oneIn(30) {
		request.Domain = pick(d, "unknown", "Shop", "")
	}
	if d.oneIn(200) {
		return request
	}
	for i := range pick(d, 1, 1, 2, 2, 3, 5) {
		descriptor := &ratelimitv3.RateLimitDescriptor{Entries: d.entries(file.Descriptors)}
		if i > 0 && d.oneIn(6) {
			descriptor = proto.CloneOf(pick(d, request.Descriptors...))
		}
		if d.oneIn(6) {
			descriptor.HitsAddend = wrapperspb.UInt64(pick[uint64](d, 0, 0, 1, 1, 2, 3, 3, 7, 30))
		}
		if d.oneIn(12) {
			unit := pick(d, typev3.RateLimitUnit_HOUR, typev3.RateLimitUnit_DAY, typev3.RateLimitUnit_MONTH, typev3.RateLimitUnit_YEAR)
			descriptor.Limit = &ratelimitv3.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: d.count(), Unit: unit}
		}
		request.Descriptors = append(request.Descriptors, descriptor)
	}
	return request
}

// entries mostly follows a path of the rules, and sometimes strays, stops short or goes too far.
func (d dice) entries(siblings []*node) (entries []*ratelimitv3.RateLimitDescriptor_Entry) {
	if d.oneIn(100) {
		return nil
	}
	for {
		entry := &ratelimitv3.RateLimitDescriptor_Entry{Key: pick(d, keys...), Value: pick(d, literals...)}
		if len(siblings) > 0 && !d.oneIn(12) {
			n := pick(d, siblings...)
			entry.Key, siblings = n.Key, n.Children
			switch {
			case d.oneIn(20):
				entry.Value = pick(d, "", n.Value) // a pattern's own text too, as Envoy Gateway sends it
			case n.Value != "":
				entry.Value = strings.ReplaceAll(n.Value, "*", pick(d, "", "a", "b", "c", "xy"))
			}
		}
		entries = append(entries, entry)
		if len(siblings) == 0 && !d.oneIn(15) || d.oneIn(3) {
			return entries
		}
	}
}
