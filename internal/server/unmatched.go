package server

import (
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/observe/metrics"
	"github.com/weir-ratelimit/weir/internal/text/address"
)

func (s *Server) logUnmatched(shape metrics.Shape) {
	log := s.log.WithFields(logrus.Fields{"domain": shape.Domain, "keys": strings.Join(shape.Keys, ", ")})
	if shape.UnknownDomain {
		log.Warn("the rules have no such domain, so its requests pass unlimited")
		return
	}
	if shape.NotAddress {
		log.Warn("a value is not an address, so ranges and prefixes miss it; " + address.Hint)
		return
	}
	// Rules for only some values leave the others unmatched on purpose, so this is no warning.
	log.Info("a descriptor met no rule; weir explain says why")
}
