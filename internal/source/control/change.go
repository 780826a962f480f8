package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Change adds and removes entries, all or none, with one audit record.
type Change struct {
	Add            []Entry
	Remove         []string // ids
	Author, Reason string
}

// Apply stores a change, puts it in force on this replica, and returns the added entries.
// After ErrUnavailable the change may or may not have been stored.
func (s *Store) Apply(ctx context.Context, c Change) ([]Entry, error) {
	if max(len(c.Add), len(c.Remove)) > maxChangeEntries {
		return nil, errLargeChange()
	}
	// Entries must fit the rules in force, and another replica may just have rolled those back.
	if err := s.update(ctx, nil); err != nil {
		return nil, err
	}
	s.mu.Lock()
	files, base := s.inForce.files, s.inForce.base
	s.mu.Unlock()
	added, err := s.prepare(c, files, base)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := s.update(ctx, c.edit(added, s.bound, base)); err != nil {
		return nil, err
	}
	return added, nil
}

func errLargeChange() error {
	return fmt.Errorf("%w: one change may add %d entries, in %d MiB, and remove as many; send it in parts", ErrFull, maxChangeEntries, maxChangeBytes>>20)
}

// prepare checks the entries to add, and completes them.
func (s *Store) prepare(c Change, files, base *rules.Set) ([]Entry, error) {
	if len(c.Add)+len(c.Remove) == 0 {
		return nil, errors.New("it adds and removes nothing")
	}
	if files == nil {
		return nil, errors.New("no rules are loaded")
	}
	added, fit := slices.Clone(c.Add), newFitter(base)
	for i := range added {
		e := &added[i]
		e.ID, e.Problem, e.Expires = newID(), "", e.Expires.UTC()
		e.Author, e.Reason = cmp.Or(e.Author, c.Author), cmp.Or(e.Reason, c.Reason)
		if d := base.Domain(e.Domain); e.Kind == Tier && e.Key == "" && d != nil {
			e.Key = d.Tiers.From
		}
		err := e.check(s.cfg.Now())
		if err == nil && e.Kind == Rollback {
			err = s.prepareRollback(e, files)
		} else if err == nil {
			err = fit.check(e)
		}
		if err != nil && len(added) > 1 {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	return added, checkAttribution(c.Author, c.Reason)
}

func (s *Store) prepareRollback(e *Entry, files *rules.Set) error {
	set, err := rules.Parse(e.Files, s.cfg.RuleOptions)
	if err != nil {
		return fmt.Errorf("that version does not load: %w", err)
	}
	e.Hash, e.Against, e.Key = set.Hash(), files.Hash(), "" // only a copy has a Key
	return nil
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// edit returns the edit that makes the change, with its entries as prepare has completed them.
func (c Change) edit(added []Entry, bound usage, base *rules.Set) edit {
	return func(known *state, d *draft, now time.Time) error {
		unwanted, err := c.unwanted(&known.entries)
		if err == nil {
			err = heldChange{added, unwanted}.write(known, d, now)
		}
		if err != nil {
			return err
		}
		if d.bytes > maxChangeBytes {
			return errLargeChange()
		}
		used, removed := known.entries.usage, make([]Entry, len(unwanted))
		for i, h := range unwanted {
			used[roomOf(h.Kind)].add(-1, -h.size)
			removed[i] = *h.Entry
		}
		for _, r := range d.decoded {
			if r.Entry != nil {
				used[roomOf(r.Entry.Kind)].add(1, r.size)
			}
		}
		d.record = recordOf(c, added, removed, base, known.identity.Secret)
		return checkRoom(known.entries.usage, used, bound)
	}
}

// A heldChange is a change whose removals have been looked up.
type heldChange struct {
	added   []Entry
	removed []*held
}

// write adds the change's rows to a draft, and sets when its entries were created.
func (c heldChange) write(known *state, d *draft, now time.Time) error {
	at := known.clock(now)
	for _, h := range c.removed {
		if err := d.addRemoval(removal{h.ID, at}, h.position); err != nil {
			return err
		}
	}
	created := at.Add(time.Nanosecond) // after any horizon that these removals may become
	for i := range c.added {
		c.added[i].Created = created
		if err := d.add(rowContent{Entry: new(c.added[i]), Rank: created.UnixNano() + int64(i)}); err != nil {
			return err
		}
	}
	return nil
}

// unwanted returns the entries that the change removes, oldest first.
// A rollback replaces any earlier one, and its entries are removed together.
func (c Change) unwanted(entries *entrySet) ([]*held, error) {
	var unwanted []*held
	endsRollback := slices.ContainsFunc(c.Add, func(e Entry) bool { return e.Kind == Rollback })
	for _, id := range c.Remove {
		h := entries.byID[id]
		if h == nil {
			return nil, fmt.Errorf("%w: %q has expired, was removed, or never existed", ErrNotFound, mask.Short(id, 16))
		}
		unwanted, endsRollback = append(unwanted, h), endsRollback || h.Kind == Rollback
	}
	if endsRollback {
		unwanted = slices.AppendSeq(unwanted, maps.Values(entries.rollbacks))
	}
	slices.SortFunc(unwanted, byRank)
	return slices.Compact(unwanted), nil
}
