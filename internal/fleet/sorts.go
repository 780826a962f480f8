package fleet

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A limitSort is the part of a limit that another region may not know: an older
// release lacks an algorithm, and an older system a time zone. A region that
// cannot read one report refuses the whole message.
type limitSort struct {
	algorithm bucket.Algorithm
	align     bucket.Align
	zone      string
}

func (s *spending) limitSort() limitSort {
	return limitSort{s.limit.Algorithm, s.limit.Align, s.zoneName()}
}

func (s limitSort) String() string {
	text := s.algorithm.String()
	if s.align == bucket.Anchored {
		text = "anchored " + text
	}
	if s.zone != "" {
		text += " in " + s.zone
	}
	return text
}

// splitBySort returns the reports of each sort of limit, in their order.
func splitBySort(reports []spending) (parts [][]spending) {
	for _, r := range reports {
		at := slices.IndexFunc(parts, func(part []spending) bool { return part[0].limitSort() == r.limitSort() })
		if at < 0 {
			parts = append(parts, []spending{r})
		} else {
			parts[at] = append(parts[at], r)
		}
	}
	return parts
}
