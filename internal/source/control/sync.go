package control

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	pollInterval = 2 * time.Second
	// loadTimeout is how long a start waits for a store that does not answer.
	loadTimeout = 2 * time.Second
	// maxLoadTime is how long it waits for one that answers, but is slow to give all its entries.
	maxLoadTime = 20 * time.Second
	// systemAuthor signs what no operator did.
	systemAuthor = "weir"
)

// Load waits for the stored entries, so that they hold from the first request.
// A store that is down is no error, as Run keeps trying. One that a newer Weir wrote is.
func (s *Store) Load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxLoadTime)
	defer cancel()
	err := s.reach(ctx)
	if err == nil {
		err = s.update(ctx, nil)
	}
	if errors.Is(err, ErrNewer) {
		return err
	}
	s.noteContact(err)
	return nil
}

// reach finds out briefly whether the store answers.
func (s *Store) reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	_, _, err := s.backend.readLog(ctx, 0, 1)
	return unavailable(err)
}

// Run follows the store and ends expired entries, until ctx ends.
func (s *Store) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.expire(ctx) })
	running.Go(func() { s.listen(ctx) })
	for polls := time.Tick(s.poll); ; {
		select {
		case <-ctx.Done():
			return
		case <-polls:
		case <-s.stale:
		}
		err := s.update(ctx, nil)
		if err == nil {
			err = s.tendRollback(ctx)
		}
		if err == nil {
			err = s.serveOlderReplicas(ctx)
		}
		if ctx.Err() == nil {
			s.noteContact(err)
		}
	}
}

// listen asks for notifications again and again. Where the store works but sends
// none, as behind a proxy, it asks ever more seldom, and the poll finds the changes.
func (s *Store) listen(ctx context.Context) {
	const mostDoublings = 6
	for fruitless := 0; ; {
		heard := false
		err := s.backend.listen(ctx, func() { heard = true; signal(s.stale); signal(s.news) })
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.poll / 4 << min(fruitless, mostDoublings)):
		}
		if heard || s.Status().Error != "" {
			fruitless = 0
			continue
		}
		if fruitless == 0 && errors.Is(err, errDenied) {
			s.cfg.Log.WithError(err).Warn("the control store sends no notifications: changes arrive by polling")
		}
		fruitless++
	}
}

// noteContact logs the start and the end of an outage.
func (s *Store) noteContact(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	log, failing := s.cfg.Log.WithField("store", s.status.Backend), s.status.Error != ""
	if err != nil {
		if s.status.Error = err.Error(); !failing {
			log.WithError(err).Warn("run-time changes cannot be read or made; limits and known changes stay in force")
		}
		return
	}
	if s.status.Error, s.status.Synced = "", s.cfg.Now(); failing {
		log.Info("the control store answers again")
	}
}

// unavailable marks an error that is the store's and not the caller's.
func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrInvalid) || errors.Is(err, ErrNotFound) || errors.Is(err, ErrFull) || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
