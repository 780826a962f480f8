package envoy

import (
	"errors"
	"fmt"
	"slices"

	ratelimit "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// ParseOverrideJSON reads a descriptor's `limit` as /json does.
func ParseOverrideJSON(text []byte) (*limiter.Override, error) {
	var message ratelimit.RateLimitDescriptor_RateLimitOverride
	if protojson.Unmarshal(text, &message) != nil {
		return nil, errors.New("`limit` must look like " + `{"requests_per_unit": 10, "unit": "MINUTE"}`)
	}
	o := wireOverride{
		count: message.GetRequestsPerUnit(), unit: uint32(message.GetUnit()),
		multiplier: message.GetUnitMultiplier().GetValue(), hasMultiplier: message.GetUnitMultiplier() != nil,
	}
	return new(o.rate()), nil
}

// AppendOverrideJSON appends what ParseOverrideJSON reads. A malformed override stays malformed.
func AppendOverrideJSON(dst []byte, o limiter.Override) []byte {
	dst = fmt.Appendf(dst, `{"requests_per_unit":%d`, o.Count)
	all := units()
	for _, u := range slices.Backward(all[:]) {
		if o.Period > 0 && o.Period%u.length == 0 && u.length != bucket.Week {
			dst = fmt.Appendf(dst, `,"unit":"%s"`, u.code)
			if o.Period > u.length {
				dst = fmt.Appendf(dst, `,"unit_multiplier":%d`, o.Period/u.length)
			}
			break
		}
	}
	return append(dst, '}')
}
