package control

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"
)

// The log is read and refilled in pieces of this size, since limits wait while Redis runs a script.
const (
	pieceRows  = 500
	pieceBytes = 1 << 20
)

// A draft is one write to the log in the making. The state changes only once the store has it.
type draft struct {
	logWrite
	decoded []decodedRow // one for each of rows
	bytes   int
	head    head
	record  *Record
	swept   int // how many of the state's obsolete rows it drops
}

// newDraft starts a write that also drops some rows of expired entries.
func (s *state) newDraft() *draft {
	d := &draft{logWrite: logWrite{after: s.last}, head: s.head, swept: min(len(s.obsolete), pieceRows)}
	d.drop = append(d.drop, s.obsolete[:d.swept]...)
	return d
}

func (d *draft) add(content rowContent) error {
	data, err := json.Marshal(content)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	position := d.after.Position + int64(len(d.rows)) + 1
	d.rows = append(d.rows, row{position, data})
	d.decoded = append(d.decoded, decodedRow{content, position, len(data)})
	d.bytes += len(data)
	return nil
}

func (d *draft) addRemoval(r removal, entryRow int64) error {
	if entryRow != 0 {
		d.drop = append(d.drop, entryRow)
	}
	return d.add(rowContent{Removal: &r})
}

func (d *draft) isFull() bool { return len(d.rows) >= pieceRows || d.bytes >= pieceBytes }

// addUnsaved adds the next piece of what the store lacks, and reports whether that is the last.
// Entries go before traces, because traces may move the horizon, and a replica that
// finds an entry missing before the horizon takes it for removed.
func (s *state) addUnsaved(d *draft) (isLast bool, err error) {
	for _, h := range s.unsavedEntries {
		if d.isFull() {
			return false, nil
		}
		if err := d.add(rowContent{Entry: h.Entry, Rank: h.rank}); err != nil {
			return false, err
		}
	}
	for _, t := range s.unsavedTraces {
		if d.isFull() {
			return false, nil
		}
		if err := d.addRemoval(t.removal, t.entryRow); err != nil {
			return false, err
		}
	}
	d.head.Horizon = s.horizon
	return true, nil
}

// seal ends a draft with its head, and drops the history that no longer fits.
func (s *state) seal(d *draft, now time.Time) (err error) {
	excess := len(s.history) + 1 - maxHistory // the head counts
	for _, r := range d.decoded {
		if r.Removal != nil {
			excess++
		}
	}
	for _, old := range s.history[:min(max(excess, 0), len(s.history))] {
		d.drop, d.head.Trimmed = append(d.drop, old.position), old.position
		if old.trace != nil {
			d.head.Horizon = later(d.head.Horizon, old.trace.At)
		}
	}
	d.head.Format, d.head.identity, d.head.Revision, d.head.Stamp = logFormat, s.identity, s.revision+1, rand.Text()
	if err := d.add(rowContent{Head: &d.head}); err != nil {
		return err
	}
	if d.record != nil {
		d.record.Time = now
		d.audit, err = d.record.encode()
	}
	return err
}
