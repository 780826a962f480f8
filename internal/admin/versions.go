package admin

import (
	"context"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/history"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/internal/tools/rulediff"
)

func (a *api) versions(ctx context.Context, _ call) (wire.Versions, error) {
	versions, partial := a.History.Versions(ctx)
	out := wire.Versions{Partial: partial, Versions: each(versions, func(v history.Version) wire.Version {
		return wire.Version{Hash: v.Hash, Loaded: v.Loaded, InForce: v.InForce, OnDisk: v.OnDisk}
	})}
	if e, ok := a.Control.RolledBack(); ok {
		out.Rollback = new(a.entryOf(e))
	}
	return out, nil
}

func (a *api) diff(ctx context.Context, c call) (wire.Diff, error) {
	pair, err := a.History.Pair(ctx, c.Get("from"), c.Get("to"))
	if err != nil {
		return wire.Diff{}, controlFailure(err)
	}
	all := rulediff.CompareInStyle(pair.Before, pair.After, func(domain string) ruletext.Style { return a.ruleStyle(domain, c.search) })
	// The style shows first the values that the search asks for, so a change is found by any of its values.
	found := where(all, func(d rulediff.Detail) bool {
		return c.search.FindsEntries(d.Domain, d.Entries...) || c.search.FindsText(d.Domain, string(d.Kind), d.String())
	})
	return wire.Diff{From: pair.From, To: pair.To, Total: len(found), Changes: page(c, found, func(d rulediff.Detail) wire.Change {
		change := wire.Change{Change: d.Change}
		if domain := pair.After.Domain(d.Domain); domain != nil {
			change.Clients = a.clientsAmong(domain, d.Entries)
		}
		return change
	})}, nil
}

func (a *api) rollBack(ctx context.Context, c call, in wire.RollbackRequest) (wire.Versions, error) {
	if err := checkReason(in.Reason, wire.Caution{}); err != nil {
		return wire.Versions{}, err
	}
	if _, err := a.History.Rollback(ctx, in.Hash, c.name, in.Reason); err != nil {
		return wire.Versions{}, controlFailure(err)
	}
	return a.versions(ctx, c)
}
