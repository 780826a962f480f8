package insight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/observe/metrics"
)

const maxShapes = 100

// merge makes one View of the replicas' reports.
func merge(reports []report, now time.Time) View {
	v := View{
		Sampled:   slices.ContainsFunc(reports, func(r report) bool { return r.Sampled }),
		Replicas:  gather(reports, func(r *report) []Replica { return []Replica{r.Replica} }),
		Traffic:   mergeTraffic(reports, now),
		Crowded:   crowded(reports),
		Covered:   covered(reports, now),
		Rules:     mergeRules(gather(reports, func(r *report) []RuleHits { return r.Rules })),
		Unmatched: mergeShapes(gather(reports, datedShapes)),
		Refusals: gather(reports, func(r *report) []Refusal {
			for i := range r.Refusals {
				r.Refusals[i].Replica = r.Replica.Name
			}
			return r.Refusals
		}),
	}
	renameRefused(reports)
	clients := func(pick func(*report) ([]keyed, bool), rank func(*Client) float64) (_ []Client, truncated bool) {
		var all []keyed
		for i := range reports {
			rows, lacksSome := pick(&reports[i])
			all = append(all, rows...)
			truncated = truncated || lacksSome
		}
		merged := mergeClients(all, rank)
		return head(merged, maxRows), truncated || len(merged) > maxRows
	}
	v.Consumers, v.Truncated.Consumers = clients(func(r *report) ([]keyed, bool) { return r.Consumers, r.Truncated.Consumers }, byRequests)
	v.Spenders, v.Truncated.Spenders = clients(func(r *report) ([]keyed, bool) { return spendersOf(r), r.Truncated.Spenders }, byAllowed)
	v.Refused, v.Truncated.Refused = clients(func(r *report) ([]keyed, bool) { return r.Refused, r.Truncated.Refused }, byRefusals)
	v.Closest, v.Truncated.Closest = clients(func(r *report) ([]keyed, bool) { return r.Closest, r.Truncated.Closest }, byUtilization)
	v.Tenants, v.Truncated.Tenants = clients(func(r *report) ([]keyed, bool) { return r.Tenants, r.Truncated.Tenants }, byRequests)
	v.Shadow, v.Truncated.Shadow = clients(func(r *report) ([]keyed, bool) { return r.Shadow, r.Truncated.Shadow }, byRefusals)
	for i := range reports {
		v.Total.add(reports[i].Total)
	}
	addAllowedRequests(v.Refused, v.Consumers)
	v.Consumers = oneRowPerClient(v.Consumers)
	slices.SortFunc(v.Replicas, func(a, b Replica) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortStableFunc(v.Refusals, func(a, b Refusal) int { return b.Time.Compare(a.Time) })
	v.Refusals = head(v.Refusals, maxRefusals)
	return v
}

// crowded reports whether a client may lack some of its requests: it was evicted
// from a tally, or is on one replica's list and fell off the end of another's.
func crowded(reports []report) bool {
	return slices.ContainsFunc(reports, func(r report) bool {
		t := r.Truncated
		return r.Pruned || len(reports) > 1 && (t.Consumers || t.Spenders || t.Refused || t.Tenants || t.Shadow)
	})
}

// covered returns the age of the oldest tally, in whole seconds, and at least one.
func covered(reports []report, now time.Time) time.Duration {
	var oldest time.Duration
	for i := range reports {
		since := reports[i].Since
		if since.IsZero() {
			since = reports[i].Replica.Started
		}
		oldest = max(oldest, now.Sub(since))
	}
	return max(min(oldest, Window).Round(time.Second), time.Second)
}

// addAllowedRequests completes the rows of the refused, which have counted only
// refusals. If a bucket is also among the consumers, its row there says how many
// of its requests were allowed.
func addAllowedRequests(refused, consumers []Client) {
	type bucketName struct{ ref, limit string }
	allowed := map[bucketName]int64{}
	for _, c := range consumers {
		allowed[bucketName{c.Ref, c.Limit}] = c.Requests - c.Refused
	}
	for i, c := range refused {
		if c.Ref != "" {
			refused[i].Requests = c.Refused + allowed[bucketName{c.Ref, c.Limit}]
		}
	}
}

// oneRowPerClient joins the rows of a client that has several limits, and shows
// the limit with the highest utilization. Those rows have counted the same
// requests, so it takes the highest counts and not their sum.
func oneRowPerClient(rows []Client) []Client {
	identity := func(c Client) any {
		if c.Ref == "" {
			return c // without a ref, nothing tells which other rows are this client's
		}
		return c.Ref
	}
	return combine(rows, identity, func(into *Client, other Client) {
		counts := Counts{Requests: max(into.Requests, other.Requests), Refused: max(into.Refused, other.Refused)}
		if other.Utilization > into.Utilization {
			*into = other
		}
		into.Counts = counts
	})
}

// gather joins the lists that pick chooses from each report.
func gather[T any](reports []report, pick func(*report) []T) []T {
	all := []T{}
	for i := range reports {
		all = append(all, pick(&reports[i])...)
	}
	return all
}

// combine returns one item for each key. It calls add to merge each later item
// into the first that has the same key.
func combine[T any, K comparable](items []T, keyOf func(T) K, add func(into *T, other T)) []T {
	combined, places := []T{}, map[K]int{}
	for _, item := range items {
		if i, seen := places[keyOf(item)]; seen {
			add(&combined[i], item)
		} else {
			places[keyOf(item)] = len(combined)
			combined = append(combined, item)
		}
	}
	return combined
}

// mergeClients adds up each client's rows, and puts those that rank highest first.
// All but the counts is taken from the replica that saw the client last.
func mergeClients(rows []keyed, rank func(*Client) float64) []Client {
	rows = combine(rows, func(k keyed) string { return k.Key }, func(into *keyed, other keyed) {
		if other.Seen.After(into.Seen) {
			*into, other = other, *into
		}
		into.add(other.Counts)
	})
	slices.SortFunc(rows, func(a, b keyed) int {
		return cmp.Or(cmp.Compare(rank(&b.Client), rank(&a.Client)), cmp.Compare(a.Key, b.Key))
	})
	clients := []Client{}
	for _, r := range rows {
		clients = append(clients, r.Client)
	}
	return clients
}

// mergeTraffic adds up the requests of each second. It leaves out the last seconds,
// which other replicas have not had time to report. With those, a chart would
// always end in a drop. It also leaves out the time before the oldest replica
// started, of which nothing is known.
func mergeTraffic(reports []report, now time.Time) []Second {
	first, end := now.Unix(), now.Unix()
	for i := range reports {
		first = min(first, reports[i].Replica.Started.Unix())
	}
	first = max(first, now.Unix()-windowSeconds)
	if len(reports) > 1 {
		end -= int64(busyInterval / time.Second)
	}
	traffic := make([]Second, max(end-first, 0))
	for i := range traffic {
		traffic[i].Unix = first + int64(i)
	}
	for _, s := range gather(reports, func(r *report) []Second { return r.Seconds }) {
		if first <= s.Unix && s.Unix < end {
			traffic[s.Unix-first].Allowed += s.Allowed
			traffic[s.Unix-first].Refused += s.Refused
		}
	}
	return traffic
}

func mergeRules(hits []RuleHits) []RuleHits {
	hits = combine(hits, func(h RuleHits) Rule { return h.Rule }, func(into *RuleHits, other RuleHits) { into.add(other.Counts) })
	slices.SortFunc(hits, busiestRule)
	return hits
}

func busiestRule(a, b RuleHits) int {
	return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Limit, b.Limit), a.Position.Line-b.Position.Line)
}

// datedShapes gives the shapes of an older release the earliest time at which their counts can have begun.
func datedShapes(r *report) []metrics.Shape {
	for i, shape := range r.Unmatched {
		if shape.Since.IsZero() {
			r.Unmatched[i].Since = r.Replica.Started
		}
	}
	return r.Unmatched
}

func mergeShapes(shapes []metrics.Shape) []metrics.Shape {
	shapes = combine(shapes, func(s metrics.Shape) string { return fmt.Sprintln(s.NotAddress, s.Domain) + strings.Join(s.Keys, "\n") },
		func(into *metrics.Shape, other metrics.Shape) {
			into.Count += other.Count
			if other.Since.Before(into.Since) {
				into.Since = other.Since
			}
		})
	slices.SortStableFunc(shapes, func(a, b metrics.Shape) int { return cmp.Compare(b.Count, a.Count) })
	return head(shapes, maxShapes)
}
