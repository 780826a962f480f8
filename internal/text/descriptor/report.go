package descriptor

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// IsReport reports whether a descriptor tells of a request that has ended.
func IsReport(entries []rules.Entry) bool {
	return slices.ContainsFunc(entries, func(e rules.Entry) bool { return e.Key == rules.TicketKey })
}
