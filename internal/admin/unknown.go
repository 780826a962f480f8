package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/internal/observe/insight"
	"github.com/weir-ratelimit/weir/internal/text/naming"
)

// A replica answers about entries and bans from memory. While it is cut off from a store,
// its memory is not the whole truth, and no answer may pass for that.

const entriesUnread = "this replica has not read the run-time entries since it started"

func (a *api) freshness() wire.Freshness {
	status := a.Control.Status()
	unread := status.Synced.IsZero()
	return wire.Freshness{Unread: unread, Stale: !unread && status.Error != ""}
}

// checkEntriesRead is for an answer that would be wrong without the entries.
func (a *api) checkEntriesRead() error {
	if status := a.Control.Status(); status.Synced.IsZero() {
		return fmt.Errorf("%s, so ask another, or wait: %s", entriesUnread, status.Error)
	}
	return nil
}

// mayLackBans reports whether Redis fails, through which replicas learn of each other's bans.
func (a *api) mayLackBans(ctx context.Context) bool {
	return slices.ContainsFunc(a.Store(ctx).Shards, func(s insight.Shard) bool { return s.BreakerOpen || s.Error != "" }) ||
		slices.ContainsFunc(a.Checkup(ctx), func(f checkup.Finding) bool { return f.Level == checkup.Problem && f.Cause.StopsCharges() })
}

// namingFailure blames the caller for a ref or a name, unless it is the secret that is missing.
func namingFailure(err error) error {
	if errors.Is(err, naming.ErrNoSecret) {
		return fail(http.StatusServiceUnavailable, "%v", err)
	}
	return invalid("%v", err)
}
