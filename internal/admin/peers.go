package admin

import (
	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/fleet"
	"github.com/weir-ratelimit/weir/internal/text/outage"
)

// peers returns this replica's gossip and regions, or nil for what is off.
func (a *api) peers() (gossip *wire.Gossip, regions []wire.Region) {
	if a.Fleet == nil {
		return nil, nil
	}
	status := a.Fleet()
	if g := status.Gossip; g != nil {
		gossip = &wire.Gossip{Peers: append([]string{}, g.Peers...), LagSeconds: g.Lag.Seconds(), Dropped: g.Malformed + g.Rejected, Error: g.Error}
	}
	if status.Regions != nil {
		regions = each(status.Regions.Peers, regionOf)
	}
	return gossip, regions
}

func regionOf(p fleet.PeerRegion) wire.Region {
	out := wire.Region{Name: p.Name, Backlog: p.Backlog, LagSeconds: p.Lag.Seconds(), Refusal: p.Refusal}
	if p.Err != nil {
		out.Error = outage.Reword(p.Err.Error())
	}
	return out
}
