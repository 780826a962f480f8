package server

import (
	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// warnOfUnsharedHolds is for replicas that gossip without Redis. They share what is spent but not what
// is held, and nothing else would tell the operator so. It is no error, since it works for sidecars.
func (s *Server) warnOfUnsharedHolds(set *rules.Set) {
	if s.exchange.gossip == nil || s.engine.Redis() != nil {
		return
	}
	if limit := set.FirstThatHolds(); limit != nil {
		s.log.WithFields(logrus.Fields{"limit": limit.Label, "rule": limit.Position.String()}).Warn(
			"gossip does not share holds: each replica has its own slots, and a report must reach the replica that gave its ticket; use --redis, or one Weir for each Envoy")
	}
}
