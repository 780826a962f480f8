package admin

import (
	"context"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/history"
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
	d, err := a.History.Diff(ctx, c.Get("from"), c.Get("to"))
	return wire.Diff{From: d.From, To: d.To, Changes: page(c, d.Changes, func(change rulediff.Change) wire.Change { return wire.Change{Change: change} }), Total: len(d.Changes)}, controlFailure(err)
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
