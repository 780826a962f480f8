package control

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/naming"
)

const (
	recordFormat = 1
	maxDetails   = 20
	maxDetail    = 256
)

// A Record is one event in the audit log. It holds no client's value in full.
type Record struct {
	Time    time.Time `json:"time"` // set by the Store
	Author  string    `json:"author"`
	Action  string    `json:"action"` // add, remove, change (both), restore, or the caller's own, such as reset
	Domain  string    `json:"domain,omitempty"`
	Details []string  `json:"details,omitempty"` // a line for each of the first 20 things that it touched
	Count   int       `json:"count,omitempty"`   // of all of them
	Reason  string    `json:"reason,omitempty"`
}

type storedRecord struct {
	Format int `json:"format"`
	Record
}

// Record logs an action that leaves no entry. The caller masks its details.
func (s *Store) Record(ctx context.Context, r Record) error {
	if err := checkAttribution(r.Author, r.Reason); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	r.Time = s.cfg.Now()
	encoded, err := r.encode()
	if err != nil {
		return err
	}
	if err := tell(ctx, func(ctx context.Context) error { return s.backend.appendRecord(ctx, encoded) }); err != nil {
		return err
	}
	s.logRecord(&r)
	return nil
}

// Audit returns the last records, newest first. A limit of 0 means all.
func (s *Store) Audit(ctx context.Context, limit int) ([]Record, error) {
	if limit <= 0 || limit > MaxRecords {
		limit = MaxRecords
	}
	return ask(ctx, func(ctx context.Context) ([]Record, error) {
		encoded, err := s.backend.records(ctx, limit)
		records := make([]Record, len(encoded))
		for i, text := range encoded {
			var stored storedRecord
			if json.Unmarshal(text, &stored) != nil || stored.Format != recordFormat {
				stored.Record = Record{Action: "unreadable"}
			}
			records[i] = stored.Record
		}
		return records, err
	})
}

// encode first brings the record within its bounds.
func (r *Record) encode() ([]byte, error) {
	r.Time, r.Count = r.Time.UTC(), max(r.Count, len(r.Details))
	r.Action, r.Domain = mask.Short(r.Action, maxDetail), mask.Short(r.Domain, maxDetail)
	r.Details = slices.Clone(r.Details[:min(len(r.Details), maxDetails)])
	for i, detail := range r.Details {
		r.Details[i] = mask.Short(detail, maxDetail)
	}
	return json.Marshal(storedRecord{recordFormat, *r})
}

// logRecord gives the audit log a copy that outlives the store.
func (s *Store) logRecord(r *Record) {
	s.cfg.Log.WithFields(logrus.Fields{
		"author": r.Author, "action": r.Action, "domain": r.Domain, "count": r.Count,
		"details": strings.Join(r.Details, "; "), "reason": r.Reason,
	}).Info("run-time change")
}

func recordOf(c Change, added, removed []Entry, names *naming.Namer) *Record {
	r := &Record{Author: c.Author, Reason: c.Reason, Action: "change", Count: len(added) + len(removed)}
	if len(removed) == 0 {
		r.Action = "add"
	} else if len(added) == 0 {
		r.Action = "remove"
	}
	for i, e := range slices.Concat(added, removed) {
		if i == 0 {
			r.Domain = e.Domain
		} else if e.Domain != r.Domain {
			r.Domain = ""
		}
		if i >= maxDetails {
			continue
		}
		detail := e.describe(func(key, value string) string { return names.Value(e.Domain, key, value) }) + " (" + e.ID + ")"
		if r.Action == "change" && i >= len(added) {
			detail = "remove " + detail
		}
		r.Details = append(r.Details, detail)
	}
	if r.Reason == "" && len(added) > 0 {
		r.Reason = added[0].Reason
	}
	return r
}
