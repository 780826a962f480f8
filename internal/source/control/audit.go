package control

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/text/mask"
)

// pieceRecords is how many records are read at once. It bounds a reader's memory, and how long limits wait for Redis.
const pieceRecords = 100

// Record logs an action that leaves no entry. The caller masks its items.
func (s *Store) Record(ctx context.Context, r Record) error {
	if err := checkAttribution(r.Author, r.Reason); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	r.Time = s.cfg.Now()
	w, err := r.encode()
	if err != nil {
		return err
	}
	if err := tell(ctx, func(ctx context.Context) error { return s.backend.appendRecord(ctx, w) }); err != nil {
		return err
	}
	s.logRecord(&r)
	return nil
}

// logRecord gives the audit log a copy that outlives the store.
func (s *Store) logRecord(r *Record) {
	s.cfg.Log.WithFields(logrus.Fields{
		"id": r.ID, "author": r.Author, "action": r.Action, "domain": r.Domain, "count": r.Count,
		"details": strings.Join(r.Details, "; "), "reason": r.Reason,
	}).Info("run-time change")
}

// CountRecords returns how many records the audit log has.
func (s *Store) CountRecords(ctx context.Context) (int, error) {
	return ask(ctx, s.backend.countRecords)
}

// Audit returns a page of records, newest first, each with its first items. It reads no others.
func (s *Store) Audit(ctx context.Context, offset, limit int) (page []Record, err error) {
	for piece, err := range s.readRecords(ctx, offset, limit) {
		if err != nil {
			return nil, err
		}
		for _, r := range piece {
			page = append(page, r.decode().Record)
		}
	}
	return page, nil
}

// WholeRecord returns a record with all the items that the log still has of it, or ErrNoRecord.
func (s *Store) WholeRecord(ctx context.Context, id string) (Record, error) {
	missing := fmt.Errorf("%w with the id %q", ErrNoRecord, mask.Short(id, 16))
	if !isRecordID(id) {
		return Record{}, missing
	}
	wholes, err := s.readWholes(ctx, []string{id})
	if err != nil {
		return Record{}, err
	}
	if whole := wholes[id]; whole != nil {
		return rawRecord{id, whole}.decode().Record, nil
	}
	for piece, err := range s.readRecords(ctx, 0, MaxRecords) {
		if err != nil {
			return Record{}, err
		}
		if at := slices.IndexFunc(piece, func(r rawRecord) bool { return r.id == id }); at >= 0 {
			return piece[at].decode().Record, nil
		}
	}
	return Record{}, missing
}

// ScanAudit visits all records, newest first, each with all the items that the log still has of it.
// It holds only a few at a time.
func (s *Store) ScanAudit(ctx context.Context, visit func(Record)) error {
	for piece, err := range s.readRecords(ctx, 0, MaxRecords) {
		for err == nil && len(piece) > 0 {
			piece, err = s.visitSome(ctx, piece, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// visitSome visits as many records as one read can give whole, and returns the rest.
func (s *Store) visitSome(ctx context.Context, piece []rawRecord, visit func(Record)) (rest []rawRecord, err error) {
	var records []Record
	var abridged []string
	for size := 0; len(piece) > 0 && size < pieceBytes; piece = piece[1:] {
		r := piece[0].decode()
		records = append(records, r.Record)
		if r.WholeBytes > 0 {
			abridged = append(abridged, r.ID)
			size += r.WholeBytes
		}
	}
	wholes, err := s.readWholes(ctx, abridged)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		if whole := wholes[r.ID]; whole != nil {
			r = rawRecord{r.ID, whole}.decode().Record
		}
		visit(r)
	}
	return piece, nil
}

func (s *Store) readWholes(ctx context.Context, ids []string) (map[string][]byte, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return ask(ctx, func(ctx context.Context) (map[string][]byte, error) { return s.backend.wholeRecords(ctx, ids) })
}

// readRecords yields a stretch of the audit log in pieces, newest first. A record that is written
// meanwhile moves the others on, so a piece may start with some that the last one had. Those are left out.
func (s *Store) readRecords(ctx context.Context, offset, limit int) iter.Seq2[[]rawRecord, error] {
	return func(yield func([]rawRecord, error) bool) {
		seen := map[string]bool{}
		for offset < MaxRecords && len(seen) < limit {
			wanted := min(limit-len(seen), pieceRecords)
			texts, err := ask(ctx, func(ctx context.Context) ([][]byte, error) { return s.backend.records(ctx, offset, wanted) })
			var piece []rawRecord
			for _, text := range texts {
				if id := idOf(text); !seen[id] {
					seen[id] = true
					piece = append(piece, rawRecord{id, text})
				}
			}
			if !yield(piece, err) || err != nil || len(texts) < wanted {
				return
			}
			offset += len(texts)
		}
	}
}
