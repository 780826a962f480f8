// Package history keeps recent versions of the rule files, compares them, and rolls back to one.
package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	// ownVersions is how many versions a replica also keeps itself, for when the store is down or has lost them.
	ownVersions   = 5
	storeTimeout  = 2 * time.Second
	retryInterval = 5 * time.Second
)

// A Version is a set of rule files that some replica loaded.
type Version struct {
	Hash    string
	Loaded  time.Time // most recently
	InForce bool
	OnDisk  bool // this replica's last good files

	packed []byte
}

// A Pair is two versions to compare.
type Pair struct {
	From, To      string // hashes
	Before, After *rules.Set
}

// A History is safe for concurrent use. Its errors wrap those of package control.
type History struct {
	store   *control.Store
	options rules.Options
	log     logrus.FieldLogger
	wake    chan struct{}

	mu       sync.Mutex
	own      []Version // newest first
	unstored []Version // oldest first
}

// New returns a History, which shares versions while Run runs.
func New(store *control.Store, options rules.Options, log logrus.FieldLogger) *History {
	return &History{store: store, options: options, log: log, wake: make(chan struct{}, 1)}
}

// Loaded records a good version of the files. It does not wait for the store.
func (h *History) Loaded(hash string, files []rules.File, at time.Time) {
	packed, err := pack(files, at)
	if err != nil {
		h.log.WithError(err).WithField("hash", hash).Warn("this version of the rules is not kept, so no rollback can return to it")
		return
	}
	v := Version{Hash: hash, Loaded: at, packed: packed}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.own = slices.Insert(slices.DeleteFunc(h.own, v.sameFiles), 0, v)
	h.own = slices.Delete(h.own, min(len(h.own), ownVersions), len(h.own))
	h.unstored = append(slices.DeleteFunc(h.unstored, v.sameFiles), v)
	h.unstored = slices.Delete(h.unstored, 0, max(len(h.unstored)-ownVersions, 0))
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

func (v Version) sameFiles(other Version) bool { return v.Hash == other.Hash }

// Run stores what Loaded records, until ctx ends.
func (h *History) Run(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-h.wake:
		case <-retry:
		case <-ctx.Done():
			return
		}
		if err := h.flush(ctx); err != nil {
			h.log.WithError(err).Debug("a version of the rules is not stored yet")
			retry = time.After(retryInterval)
		}
	}
}

func (h *History) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	h.mu.Lock()
	unstored := slices.Clone(h.unstored)
	h.mu.Unlock()
	for _, v := range unstored {
		if err := h.store.PutVersion(ctx, v.Hash, v.packed); err != nil {
			return err
		}
		h.mu.Lock()
		h.unstored = slices.DeleteFunc(h.unstored, func(u Version) bool { return u.sameFiles(v) && u.Loaded.Equal(v.Loaded) })
		h.mu.Unlock()
	}
	return nil
}

// Versions returns the recent versions, newest first. They are partial, only
// this replica's own, if the store did not answer.
func (h *History) Versions(ctx context.Context) (versions []Version, partial bool) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	stored, err := h.store.Versions(ctx)
	partial = err != nil
	h.mu.Lock()
	all := slices.Clone(h.own)
	h.mu.Unlock()
	for _, s := range stored {
		if loaded, err := loadedAt(s.Data); err == nil {
			all = append(all, Version{Hash: s.Hash, Loaded: loaded, packed: s.Data})
		} else {
			partial = true
		}
	}
	slices.SortStableFunc(all, func(a, b Version) int { return b.Loaded.Compare(a.Loaded) })
	onDisk, inForce := h.store.Files().Hash(), h.inForce()
	for _, v := range all {
		if !slices.ContainsFunc(versions, v.sameFiles) {
			v.OnDisk, v.InForce = v.Hash == onDisk, v.Hash == inForce
			versions = append(versions, v)
		}
	}
	return versions, partial
}

func (h *History) inForce() string {
	if rollback, ok := h.store.RolledBack(); ok {
		return rollback.Hash
	}
	return h.store.Files().Hash()
}

// Pair loads two versions, each named by its hash or the start of it. An
// empty to is the version in force, and an empty from the one before to.
func (h *History) Pair(ctx context.Context, from, to string) (Pair, error) {
	kept := h.list(ctx)
	after, err := kept.find(cmp.Or(to, h.inForce()))
	if err != nil {
		return Pair{}, err
	}
	before, err := kept.findOrBefore(from, after.Hash)
	if err != nil {
		return Pair{}, err
	}
	var sets [2]*rules.Set
	for i, v := range []Version{before, after} {
		files, err := v.files()
		if err != nil {
			return Pair{}, err
		}
		if sets[i], err = rules.Parse(files, h.options); err != nil {
			return Pair{}, fmt.Errorf("%w: this Weir cannot load version %s: %w", control.ErrInvalid, v.Hash, err)
		}
	}
	return Pair{before.Hash, after.Hash, sets[0], sets[1]}, nil
}

// Rollback puts a version in force on every replica,
// until the files next change. An empty hash means the version before the
// one in force. To go back to the files, remove the entry that it returns.
func (h *History) Rollback(ctx context.Context, hash, author, reason string) (control.Entry, error) {
	v, err := h.list(ctx).findOrBefore(hash, h.inForce())
	if err != nil {
		return control.Entry{}, err
	}
	switch {
	case v.InForce:
		return control.Entry{}, fmt.Errorf("%w: version %s is in force already", control.ErrInvalid, v.Hash)
	case v.OnDisk:
		return control.Entry{}, fmt.Errorf("%w: the files hold version %s; remove the rollback's entry to return to it", control.ErrInvalid, v.Hash)
	}
	files, err := v.files()
	if err != nil {
		return control.Entry{}, err
	}
	added, err := h.store.Apply(ctx, control.Change{Add: []control.Entry{{Kind: control.Rollback, Files: files}}, Author: author, Reason: reason})
	if err != nil {
		return control.Entry{}, err
	}
	return added[0], nil
}

func (v Version) files() ([]rules.File, error) {
	files, err := unpack(v.packed)
	if err != nil {
		return nil, fmt.Errorf("%w: version %s is damaged: %w", control.ErrInvalid, v.Hash, err)
	}
	return files, nil
}
