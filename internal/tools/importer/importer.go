// Package importer charges Weir's buckets with what envoyproxy/ratelimit has counted.
//
// It reads that service's counters from its Redis (source.go), and takes their names apart
// (name.go, split.go). The rules then say which buckets a counter belongs to (place.go), if its
// window is still open (window.go). redisstore.Bookkeeper sees to it that no hit is charged twice.
package importer

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine/redisstore"
	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// patience is the longest wait for one page of counters to be read, or to be charged.
const patience = 30 * time.Second

// An Import says what to read, and what to charge.
type Import struct {
	From   *redisconn.Redis // is only read
	Prefix string           // the old service's CACHE_KEY_PREFIX
	To     *redisconn.Redis
	Rules  *rules.Set
	DryRun bool

	// Progress, if set, hears after each page how many counters have been read.
	Progress func(counters int64)
}

// Run imports every counter, a page at a time. After an error, the report covers the pages that were finished.
func (im Import) Run(ctx context.Context) (*Report, error) {
	report, placer := &Report{}, newPlacer(im.Rules, im.Prefix)
	keeper := redisstore.NewBookkeeper(im.To, im.DryRun)
	defer keeper.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The next page is read while this one is charged, so that both servers work at once.
	pages := make(chan placedPage)
	go im.place(ctx, placer, pages)
	for page := range pages {
		if page.err != nil {
			return report, fmt.Errorf("reading counters from %s: %w", im.From, page.err)
		}
		if err := im.charge(ctx, keeper, page.placements); err != nil {
			return report, err
		}
		for i, c := range page.counters {
			report.add(c, page.placements[i], placer)
		}
		if im.Progress != nil {
			im.Progress(report.Read)
		}
	}
	return report, ctx.Err()
}

type placedPage struct {
	counters   []counter
	placements []placement
	err        error
}

// place sends all pages, and closes the channel.
func (im Import) place(ctx context.Context, placer *placer, pages chan<- placedPage) {
	defer close(pages)
	for counters, err := range readCounters(ctx, im.From, im.Prefix) {
		page, now := placedPage{counters, make([]placement, len(counters)), err}, time.Now()
		for i, c := range counters {
			page.placements[i] = placer.place(c, now)
		}
		select {
		case pages <- page:
		case <-ctx.Done():
			return
		}
	}
}

func (im Import) charge(ctx context.Context, keeper *redisstore.Bookkeeper, placements []placement) error {
	var tallies []*redisstore.Tally
	for _, p := range placements {
		tallies = append(tallies, p.tallies...)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch err := keeper.Book(ctx, tallies); {
	case err == nil:
		return nil
	case im.DryRun:
		return fmt.Errorf("reading earlier imports from %s: %w", im.To, err)
	default:
		return fmt.Errorf("charging buckets in %s: %w; it is unknown which of the last %d charges were made", im.To, err, len(tallies))
	}
}
