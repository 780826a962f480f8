package insight

import (
	"slices"

	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Under `in_bucket: false` a client stays the same when its plan changes. It keeps its
// row, which is named by the latest plan, so that a look-up from it meets today's limits.

// mayChangePlan reports whether the client's domain has a key that names no bucket.
func (w who) mayChangePlan() bool {
	for _, options := range w.keys {
		if options.NotInBucket {
			return true
		}
	}
	return false
}

func (w who) hasPlan() bool {
	return w.mayChangePlan() && slices.ContainsFunc(packed.Entries([]byte(w.entries)), func(e rules.Entry) bool { return w.keys[e.Key].NotInBucket })
}

// renameRefused gives the refused their latest names. A client who was refused, and has
// then upgraded, has been seen under its new plan only among the consumers.
func renameRefused(reports []report) {
	latest := map[string]Client{}
	for _, row := range gather(reports, func(r *report) []keyed { return r.Consumers }) {
		if row.HasPlan && !row.Seen.Before(latest[row.Key].Seen) {
			latest[row.Key] = row.Client
		}
	}
	for i := range reports {
		for j, row := range reports[i].Refused {
			if c, ok := latest[row.Key]; ok {
				reports[i].Refused[j].Subject, reports[i].Refused[j].Limit = c.Subject, c.Limit
			}
		}
	}
}
