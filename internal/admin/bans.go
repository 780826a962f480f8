package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

func (a *api) listBans(ctx context.Context, c call) (wire.Bans, error) {
	all := where(a.Limiter.Bans(), func(b limiter.Ban) bool { return c.inDomain(b.Domain) && a.findsBan(c.search, b) })
	return wire.Bans{Bans: page(c, all, a.banOf), Total: len(all), Partial: a.mayLackBans(ctx)}, nil
}

func (a *api) findsBan(search *naming.Search, b limiter.Ban) bool {
	if search.FindsID(b.ID) || search.FindsText(b.Limit) {
		return true
	}
	if _, entries, err := a.Names.Open(b.Ref); err == nil {
		return search.FindsEntries(b.Domain, entries...)
	}
	// A masked address is its network, which holds the whole one.
	return search.FindsText(descriptor.Format(b.Entries)) || search.FindsEntries(b.Domain, b.Entries...)
}

// banOf falls back on the masked entries, without fingerprints, if the ban has no ref that opens.
// That is so for a ban by an older release, and for one that another replica gave before it had read the control store.
func (a *api) banOf(b limiter.Ban) wire.Ban {
	who := wire.Subject{Domain: b.Domain, Client: descriptor.Format(b.Entries)}
	if _, entries, err := a.Names.Open(b.Ref); err == nil {
		who = subjectNamed(a.Names.AsWritten(b.Domain, entries)) // the ban's own ref may be a temporary one
	}
	return wire.Ban{ID: b.ID, Subject: who, Limit: b.Limit, Until: b.Until, Level: b.Repeat}
}

func (a *api) liftBans(ctx context.Context, c call, in wire.RemoveRequest) (wire.Removed, error) {
	if err := checkBulk(in.Reason, in.Caution, "ids", len(in.IDs)); err != nil {
		return wire.Removed{}, err
	}
	ids, bans := slices.Compact(slices.Sorted(slices.Values(in.IDs))), map[string]limiter.Ban{}
	for _, b := range a.Limiter.Bans() {
		bans[b.ID] = b
	}
	if err := a.checkBanIDs(ctx, in.IDs, bans); err != nil {
		return wire.Removed{}, err
	}
	if in.DryRun {
		return wire.Removed{Removed: len(ids), Preview: wire.Preview{DryRun: true, Effects: each(ids, func(id string) wire.Effect {
			b := a.banOf(bans[id])
			return wire.Effect{Subject: b.Subject, Limit: b.Limit, Before: "banned", After: "not banned", Note: "what is spent stays spent"}
		})}}, nil
	}
	lifted := control.Record{Action: "lift", Reason: in.Reason}
	var failed error
	for i, id := range ids {
		if err := a.Limiter.Lift(ctx, id); err != nil && !errors.Is(err, limiter.ErrNoBan) {
			failed = fmt.Errorf("the store confirmed only %d of %d liftings; try the rest again: %w", i, len(ids), err)
			break
		}
		b := a.banOf(bans[id])
		lifted.Items = append(lifted.Items, itemOf(b.Subject, "limit "+b.Limit))
	}
	if len(lifted.Items) > 0 {
		failed = errors.Join(failed, a.record(ctx, c, lifted))
	}
	return wire.Removed{Removed: len(lifted.Items)}, failed
}

// checkBanIDs names the first few items that are not the id of a ban.
func (a *api) checkBanIDs(ctx context.Context, ids []string, bans map[string]limiter.Ban) error {
	const mostNamed = 10
	isUnknown := func(id string) bool {
		_, ok := bans[id]
		return !ok
	}
	if !slices.ContainsFunc(ids, isUnknown) {
		return nil
	}
	status, cause := http.StatusNotFound, "no ban in force has the id %s; it may have ended, so list the bans again"
	if a.mayLackBans(ctx) {
		status, cause = http.StatusServiceUnavailable, "this replica knows no ban with the id %s, and others' bans are unknown while Redis fails"
	}
	var bad objections
	for i, id := range ids {
		if isUnknown(id) && len(bad.found) < mostNamed {
			bad.mistake(i, fmt.Errorf(cause, quoted(id)))
		}
	}
	return &failure{status: status, message: bad.found[0].Message, objections: bad.found}
}
