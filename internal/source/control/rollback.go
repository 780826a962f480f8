package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A rollback holds on every replica until other files reach one of them. An entry stands in for the
// files of one hash, so replicas add copies of the operator's entry, with its id as their Key:
//
//   - A replica that had other files when the rollback was made adds a copy for those. That is
//     how it knows after a restart that its files are not new.
//   - A replica that gets files for which there is no entry ends the rollback, by replacing all its
//     entries with copies that expire. Those hold only where the rollback is still in force, so
//     that the other replicas do not fall back to the faulty files while the new ones roll out.

// rolloutTime is how long an ended rollback is left to the replicas whose files have not changed yet.
const rolloutTime = 10 * time.Minute

var (
	errLaterRollback = errors.New("a later rollback has replaced it")
	errFilesChanged  = errors.New("the rule files have changed since")
	errOtherFiles    = errors.New("it is for replicas with other files")
	errSameFiles     = errors.New("this replica's files are that version")
	errRollbackEnded = errors.New("the rollback has ended")
)

// RolledBack returns the rollback that is in force on this replica, if one is.
func (s *Store) RolledBack() (Entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.state.entries.rollbacks[s.inForce.rollback]; h != nil {
		return *h.Entry, true
	}
	return Entry{}, false
}

// A rollback is the entries that belong to an operator's last one.
type rollback struct {
	original *held   // nil once it has ended
	entries  []*held // with the original, oldest first
}

func (s *entrySet) lastRollback() (r rollback) {
	all := slices.SortedFunc(maps.Values(s.rollbacks), byRank)
	for _, h := range all {
		if h.Key == "" {
			r.original = h
		}
	}
	r.entries = slices.DeleteFunc(all, func(h *held) bool {
		if r.original == nil {
			return h.Expires.IsZero()
		}
		return h != r.original && h.Key != r.original.ID
	})
	return r
}

// entryFor returns the entry that stands in for some files, or nil.
func (r rollback) entryFor(files *rules.Set) *held {
	if i := slices.IndexFunc(r.entries, func(h *held) bool { return h.Against == files.Hash() }); i >= 0 {
		return r.entries[i]
	}
	return nil
}

// chooseEntry returns the entry by which a rollback holds on this replica, or why it does not.
func (c *composition) chooseEntry(r rollback) (*held, error) {
	own := r.entryFor(c.files)
	switch {
	case r.original == nil && own != nil && c.rollback != "":
		return own, nil
	case r.original == nil:
		return nil, errRollbackEnded
	case r.original.ID == c.outlived:
		return nil, errFilesChanged
	case own != nil:
		return own, nil
	case c.filesSince.After(r.original.Created):
		return nil, errFilesChanged
	case c.files.Hash() == r.original.Hash:
		return nil, errSameFiles
	}
	return r.original, nil // until the copy is stored
}

// chooseBaseLocked puts a rollback that holds in place of the files, and flags the entries that do not hold.
func (s *Store) chooseBaseLocked() {
	c, r := &s.inForce, s.state.entries.lastRollback()
	chosen, reason := c.chooseEntry(r)
	if errors.Is(reason, errFilesChanged) {
		c.outlived = r.original.ID
	}
	base, id := c.files, ""
	if chosen != nil {
		if set, err := s.rulesOfLocked(chosen); err != nil {
			reason = err
			if chosen.Problem == "" {
				s.cfg.Log.WithError(err).Warn("the rollback does not load on this replica, which keeps its files")
			}
		} else {
			base, id, reason = set, chosen.ID, errOtherFiles
		}
	}
	for _, h := range s.state.entries.rollbacks {
		switch {
		case h.ID == id:
			h.Problem = ""
		case r.original != nil && !slices.Contains(r.entries, h):
			h.Problem = errLaterRollback.Error()
		default:
			h.Problem = reason.Error()
		}
	}
	if base != c.base && (id != "" || c.rollback != "") {
		s.cfg.Log.WithFields(logrus.Fields{"hash": base.Hash(), "rollback": id != ""}).Info("a rollback has begun or ended")
	}
	c.base, c.rollback = base, id
}

func (s *Store) rulesOfLocked(h *held) (*rules.Set, error) {
	if c := &s.inForce; c.rollback != "" && c.base.Hash() == h.Hash {
		return c.base, nil
	}
	return rules.Parse(h.Files, s.cfg.RuleOptions)
}

// tendRollback stores what this replica's files mean for a rollback: its end, or a copy for these files.
func (s *Store) tendRollback(ctx context.Context) error {
	s.mu.Lock()
	change, _ := s.inForce.rollbackChange(s.state.entries.lastRollback(), s.cfg.Now())
	s.mu.Unlock()
	if change == nil {
		return nil
	}
	err := s.update(ctx, func(known *state, d *draft, now time.Time) error {
		change, record := s.inForce.rollbackChange(known.entries.lastRollback(), now)
		if change == nil {
			return ErrNotFound // another replica was first
		}
		err := change.write(known, d, now)
		d.record = record
		return err
	})
	if err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("recording what became of a rollback: %w", err)
	}
	return nil
}

// rollbackChange returns what tendRollback has to store, if anything, and its audit record.
func (c *composition) rollbackChange(r rollback, now time.Time) (*heldChange, *Record) {
	if r.original == nil || c.files == nil {
		return nil, nil
	}
	copyFor := func(against string, expires time.Time) Entry {
		e := *r.original.Entry
		e.ID, e.Key, e.Against, e.Expires, e.Problem = newID(), r.original.ID, against, expires, ""
		return e
	}
	record := func(action, reason, detail string) *Record {
		name := fmt.Sprintf("rollback to %s (%s) ", r.original.Hash, r.original.ID)
		return &Record{Author: systemAuthor, Action: action, Reason: reason, Details: []string{name + detail}}
	}
	switch {
	case c.outlived == r.original.ID:
		end, until := &heldChange{removed: r.entries}, now.Add(rolloutTime).UTC()
		for _, h := range r.entries {
			end.added = append(end.added, copyFor(h.Against, until))
		}
		return end, record("remove", "the rule files have changed",
			"has ended; a replica whose files have not changed yet keeps it until "+until.Format(time.RFC3339))
	case c.rollback != "" && r.entryFor(c.files) == nil:
		return &heldChange{added: []Entry{copyFor(c.files.Hash(), r.original.Expires)}},
			record("add", "a replica has other rule files", "also stands in for "+c.files.Hash())
	}
	return nil, nil
}
