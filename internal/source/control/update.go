package control

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
)

var errNotContinued = errors.New("the log of entries keeps changing while it is read")

// An edit puts a change into a draft. It runs again after a conflict.
type edit func(known *state, d *draft, now time.Time) error

// update brings this replica and the store into step, and then stores the edit, if there is one.
// Each call to the store has its own time limit, so that a long log can be read and refilled.
func (s *Store) update(ctx context.Context, change edit) error {
	return unavailable(s.inTurn(ctx, func() error {
		for giveUp := time.Now().Add(storeTimeout); ; {
			err := s.catchUp(ctx)
			if err == nil && change != nil {
				err = s.commit(ctx, change)
			}
			if !errors.Is(err, errConflict) || time.Now().After(giveUp) {
				return err
			}
		}
	}))
}

// inTurn runs work while no other goroutine reads or writes the log. Only the holder
// of the turn writes the state's head and last row, so it reads those with no lock.
func (s *Store) inTurn(ctx context.Context, work func() error) error {
	waiting, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return work()
	case <-waiting.Done():
		return waiting.Err()
	}
}

// catchUp adopts what the store has, and writes what it lacks.
func (s *Store) catchUp(ctx context.Context) error {
	documentStamp, err := s.follow(ctx)
	if err == nil && documentStamp != s.state.head.Imported {
		documentStamp, err = s.importDocument(ctx)
	}
	for done := false; err == nil && !done; {
		done, err = s.savePiece(ctx, documentStamp)
	}
	return err
}

// follow adopts the rows that are new. If the log no longer has the last row that this replica saw, the
// replica is far behind or the store has lost data, and it reads the whole log. It returns the document's stamp.
func (s *Store) follow(ctx context.Context) (string, error) {
	const attempts = 3 // a read also starts over if the row at the end of a piece is dropped just then
	from := s.state.last
	found, err := s.readAfter(ctx, from)
	for i := 1; i < attempts && errors.Is(err, errNotContinued); i++ {
		from = row{}
		found, err = s.readAfter(ctx, from)
	}
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	known, seen, unsaved := s.state, s.state.revision, s.state.unsaved()
	if from.Position == 0 {
		known.forgetLog()
	}
	if len(found.rows) > 0 {
		known.take(found.rows, found.last, s.cfg.Now())
	}
	if lost := known.unsaved(); lost == 0 {
		s.loss = nil
	} else if lost > unsaved {
		detail := fmt.Sprintf("%d additions and removals were missing at revision %d; this replica had seen revision %d", lost, known.head.Revision, seen)
		s.loss = &Record{Author: systemAuthor, Action: "restore", Details: []string{detail}, Reason: "the control store lost data"}
	}
	s.composeLocked()
	return found.documentStamp, nil
}

// A reading is the rows from some place to the end of the log.
type reading struct {
	rows          []decodedRow
	last          row
	documentStamp string
}

// readAfter reads in pieces. Each starts with the last row of the one before, which shows that it is still the same log.
func (s *Store) readAfter(ctx context.Context, from row) (reading, error) {
	found := reading{last: from}
	for more := true; more; {
		var piece []row
		err := bounded(ctx, func(ctx context.Context) (err error) {
			piece, found.documentStamp, err = s.backend.readLog(ctx, found.last.Position, pieceRows)
			return err
		})
		if err != nil {
			return found, err
		}
		more = len(piece) == pieceRows
		if found.last.Position != 0 {
			if len(piece) == 0 || !piece[0].equal(found.last) {
				return found, errNotContinued
			}
			piece = piece[1:]
		}
		for _, r := range piece {
			decoded, err := decodeRow(r)
			if err != nil {
				return found, err
			}
			found.rows, found.last = append(found.rows, decoded), r
		}
	}
	if n := len(found.rows); n > 0 && found.rows[n-1].Head == nil {
		return found, errDamaged(found.last.Position)
	}
	return found, nil
}

// savePiece writes the next piece of what this replica knows and the store lacks, if there is any.
func (s *Store) savePiece(ctx context.Context, documentStamp string) (done bool, err error) {
	s.mu.Lock()
	known, loss := s.state, s.loss
	if known.identity.Secret == nil {
		known.identity = identity{s.cfg.Now().UTC(), newSecret()}
	}
	inStep := known.unsaved() == 0 && len(known.obsolete) < pieceRows && known.head.Imported == documentStamp &&
		bytes.Equal(known.head.Secret, known.identity.Secret) && !known.horizon.After(known.head.Horizon)
	s.mu.Unlock()
	if inStep {
		return true, nil
	}
	err = s.commit(ctx, func(known *state, d *draft, _ time.Time) error {
		d.record = loss
		isLast, err := known.addUnsaved(d)
		if isLast {
			d.head.Imported = documentStamp
		}
		return err
	})
	if err == nil && loss != nil {
		s.cfg.Log.WithField("loss", loss.Details[0]).Warn("the control store came back empty or rolled back; this replica refills it")
		s.mu.Lock()
		defer s.mu.Unlock()
		s.loss = nil
		s.status.Restores++
	}
	return false, err
}

// commit stores an edit, and adopts it.
func (s *Store) commit(ctx context.Context, change edit) error {
	d, err := s.draftOf(change)
	if err != nil {
		return err
	}
	err = bounded(ctx, func(ctx context.Context) error { return s.backend.appendLog(ctx, d.logWrite) })
	if errors.Is(err, errConflict) || errors.Is(err, errDenied) {
		return err
	} else if err != nil {
		return fmt.Errorf("the write was not confirmed, and may yet take effect: %w", err)
	}
	if d.record != nil {
		s.logRecord(d.record)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.obsolete = s.state.obsolete[d.swept:]
	s.state.take(d.decoded, d.rows[len(d.rows)-1], s.cfg.Now())
	s.composeLocked()
	return nil
}

func (s *Store) draftOf(change edit) (*draft, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.composeLocked() // what has expired takes no room, and cannot be removed
	now, d := s.cfg.Now(), s.state.newDraft()
	if err := change(s.state, d, now); err != nil {
		return nil, err
	}
	return d, s.state.seal(d, now)
}
