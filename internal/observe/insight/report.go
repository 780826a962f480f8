package insight

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/observe/metrics"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	// maxRows bounds each list of clients, in a report and in a View.
	maxRows = 200
	// maxReportBytes has room for full lists of ordinary clients. The control store takes 256 KiB.
	maxReportBytes   = 160 << 10
	maxUnpackedBytes = 16 << 20
	maxShownBytes    = 300
)

// A report is one replica's part of a View. Replicas of different versions
// read each other's, so fields may be added but not changed.
type report struct {
	Replica                                      Replica
	Total                                        Counts
	Sampled                                      bool
	Seconds                                      []Second
	Consumers, Refused, Closest, Tenants, Shadow []keyed
	Rules                                        []RuleHits
	Unmatched                                    []metrics.Shape
	Refusals                                     []Refusal

	// An older release reports none of these.
	Since     time.Time // the start of the oldest tally
	Pruned    bool      // clients were evicted from the tallies
	Spenders  []keyed
	Layout    string     // its digest
	Hits      [][2]int64 // the requests and refusals of each limit, in the layout's order
	Truncated Truncated
	Holds     []RuleHolds `json:",omitempty"`
}

// keyed is a Client with its key, which is the same on every replica, so that their
// rows can be merged. The key stays out of a View: it is a hash of the client's
// value, and a short value can be guessed from its hash.
type keyed struct {
	Key string
	Client
	HasPlan bool `json:",omitempty"` // an entry has `in_bucket: false`, so the name and the ref may change while the key stays
}

func byRequests(c *Client) float64    { return float64(c.Requests) }
func byRefusals(c *Client) float64    { return float64(c.Refused) }
func byUtilization(c *Client) float64 { return c.Utilization }

func (t *tallies) report(names *naming.Namer, now time.Time) report {
	r := report{
		Sampled: slices.ContainsFunc(t.minutes, func(m *minute) bool { return m.sampled }),
		Pruned:  slices.ContainsFunc(t.minutes, (*minute).pruned),
		Total:   t.total,
		Seconds: slices.Clone(t.seconds),
		Since:   t.minutes[0].start,
		Holds:   t.reportHolds(),
	}
	subjectOf := rememberSubjects(names)
	list := func(pick func(*minute) *sketch, rank func(*Client) float64) (_ []keyed, truncated bool) {
		top, hasMore := topRows(t.sum(pick), rank, subjectOf, now)
		return top, hasMore || slices.ContainsFunc(t.minutes, func(m *minute) bool { return pick(m).pruned })
	}
	r.Consumers, r.Truncated.Consumers = list(func(m *minute) *sketch { return &m.consumers }, byRequests)
	r.Spenders, r.Truncated.Spenders = list(func(m *minute) *sketch { return &m.spenders }, byAllowed)
	r.Refused, r.Truncated.Refused = list(func(m *minute) *sketch { return &m.refused }, byRefusals)
	r.Tenants, r.Truncated.Tenants = list(func(m *minute) *sketch { return &m.tenants }, byRequests)
	r.Shadow, r.Truncated.Shadow = list(func(m *minute) *sketch { return &m.shadow }, byRefusals)
	r.Closest, r.Truncated.Closest = topRows(t.closest.rows, byUtilization, subjectOf, now)
	r.Truncated.Closest = r.Truncated.Closest || now.Sub(t.closestPrunedAt) < Window
	t.layouts.current.reportHits(&r, t.sumRules(now))
	for _, kept := range slices.Backward(t.refusals) {
		kept.Subject = subjectOf(kept.who)
		r.Refusals = append(r.Refusals, kept.Refusal)
	}
	return r
}

// topRows returns the rows that rank highest, masked. It leaves out those of rank 0.
func topRows(rows map[store.Key]*row, rank func(*Client) float64, subjectOf func(who) Subject, now time.Time) (top []keyed, hasMore bool) {
	ranks := make(map[store.Key]float64, len(rows))
	for key, r := range rows {
		ranks[key] = rank(&Client{Counts: r.Counts, Utilization: r.utilization(now)})
	}
	keys := slices.SortedFunc(maps.Keys(rows), func(a, b store.Key) int {
		return cmp.Or(cmp.Compare(ranks[b], ranks[a]), bytes.Compare(a[:], b[:]))
	})
	for _, key := range head(keys, maxRows) {
		if ranks[key] == 0 {
			break
		}
		r := rows[key]
		c := Client{Subject: subjectOf(r.who), Counts: r.Counts, Utilization: r.utilization(now), Seen: r.at}
		if r.limit != nil {
			c.Limit = r.limit.Label
			c.Capacity = r.limit.Capacity()
			c.Remaining = r.remaining
		}
		top = append(top, keyed{hex.EncodeToString(key[:]), c, r.hasPlan()})
	}
	return top, len(keys) > maxRows && ranks[keys[maxRows]] > 0
}

// rememberSubjects names each client only once, as that is slow and a busy client is on several lists.
func rememberSubjects(names *naming.Namer) func(who) Subject {
	type client struct {
		domain, entries string
		cut             bool
	}
	named := map[client]Subject{}
	return func(w who) Subject {
		c := client{w.domain, w.entries, w.cut}
		if _, ok := named[c]; !ok {
			named[c] = w.subject(names)
		}
		return named[c]
	}
}

// subject names the client in a way that is safe to publish.
func (w who) subject(names *naming.Namer) Subject {
	entries := descriptor.Normalize(w.keys, packed.Entries([]byte(w.entries)))
	name := names.AsWritten(w.domain, entries)
	if w.cut {
		name.Ref = ""
	}
	return Subject{Domain: w.domain, Descriptor: name.Text, Ref: name.Ref}
}

func head[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func halve[T any](list *[]T) { *list = (*list)[:len(*list)/2] }

// newZip returns a compressor to reuse, since each holds about a megabyte.
func newZip() *gzip.Writer {
	zip, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // only a bad level fails
	return zip
}

// pack encodes the report as compressed JSON. While that is too large, it drops
// the second half of each list of clients, rules, holds, shapes and refusals. The hits
// cannot be cut short, so they go whole if that has not helped.
func (r report) pack(zip *gzip.Writer) ([]byte, error) {
	const (
		tries       = 12 // enough halvings to empty the longest list
		triesOfHits = 4  // after which the lists of clients have a dozen rows left
	)
	whole := r
	for try := range triesOfHits + tries {
		if try == triesOfHits {
			r = whole
			r.Hits = nil
		}
		var zipped bytes.Buffer
		zip.Reset(&zipped)
		encodeErr := json.NewEncoder(zip).Encode(r)
		closeErr := zip.Close()
		if err := errors.Join(encodeErr, closeErr); err != nil {
			return nil, err
		}
		if zipped.Len() <= maxReportBytes {
			return zipped.Bytes(), nil
		}
		for _, list := range r.lists() {
			*list.truncated = *list.truncated || len(*list.rows) > 0
			halve(list.rows)
		}
		halve(&r.Rules)
		halve(&r.Holds)
		halve(&r.Unmatched)
		halve(&r.Refusals)
	}
	return nil, fmt.Errorf("the report does not fit in %d bytes", maxReportBytes)
}

func unpack(zipped []byte) (r report, err error) {
	zip, err := gzip.NewReader(bytes.NewReader(zipped))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(zip, maxUnpackedBytes)).Decode(&r)
	}
	if r.Layout == "" {
		r.inferTruncated()
	}
	return r, err
}
