package descriptor

import (
	"errors"
	"fmt"
	"math"

	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// ParseOverride reads a rate such as 10/minute. It asks the rule loader, so
// that rates are spelled alike everywhere.
func ParseOverride(rate string) (*limiter.Override, error) {
	text := fmt.Appendf(nil, "{domain: d, descriptors: [{key: k, rate_limit: {rate: %q}}]}", rate)
	set, err := rules.Parse([]rules.File{{Path: "override", Data: text}}, rules.Options{})
	if err != nil {
		return nil, errors.New("an override must be a rate, such as 10/minute")
	}
	limit := set.Domain("d").Nodes[0].Limits[0]
	if limit.Count != math.Trunc(limit.Count) || limit.Count > math.MaxUint32 {
		return nil, errors.New("an override's count must be a whole number below 2^32")
	}
	return &limiter.Override{Count: uint32(limit.Count), Period: limit.Period}, nil
}
