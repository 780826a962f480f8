package admin

import (
	"context"
	"fmt"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
)

// reveal writes its record first, so that no value is ever shown without one.
func (a *api) reveal(ctx context.Context, c call, in wire.RevealRequest) (wire.Revealed, error) {
	if err := checkReason(in.Reason, wire.Caution{}); err != nil {
		return wire.Revealed{}, err
	}
	if len(in.Descriptors) > 1 {
		return wire.Revealed{}, invalid("give one descriptor or a ref")
	}
	client, err := a.unmask(ctx, in.Client)
	if err != nil {
		return wire.Revealed{}, err
	}
	req, err := a.request(client)
	if err != nil {
		return wire.Revealed{}, err
	}
	entries := req.Descriptors[0].Entries
	who := subjectNamed(a.Names.AsWritten(req.Domain, entries))
	record := control.Record{Author: c.name, Action: "reveal", Domain: req.Domain, Items: []control.Item{itemOf(who, "")}, Reason: in.Reason}
	if err := a.Control.Record(ctx, record); err != nil {
		return wire.Revealed{}, fmt.Errorf("nothing is revealed while the audit log cannot record it: %w", err)
	}
	return wire.Revealed{Subject: who, Descriptor: descriptor.Format(entries)}, nil
}
