package server

import (
	"crypto/tls"
	"net/http"

	"github.com/weir-ratelimit/weir/internal/envoy"
)

// A site is an HTTP listener that is yet to be bound.
type site struct {
	namedAddress
	routes http.Handler
	secure *tls.Config // nil for plain HTTP
}

// bind opens all the listeners, and sets up a server for each without starting it.
func (s *Server) bind(want Addresses, access AdminConfig, grpcConfig GRPCConfig) error {
	connections, err := grpcConfig.connections(s.log)
	if err != nil {
		return err
	}
	service := s.newService()
	if s.observeOnly {
		service.ObserveOnly()
	}
	public := s.publicRoutes(s.tracer.Handler(service))
	sites := []site{{namedAddress{"HTTP", want.HTTP}, public, nil}}
	// In drop-in mode there is an admin listener only if it was given an address.
	hasAdmin := s.compat == nil || want.Admin != ""
	if hasAdmin {
		routes, secure, err := s.openAdmin(want.Admin, access)
		if err != nil {
			return err
		}
		sites = append(sites, site{namedAddress{"admin", want.Admin}, routes, secure})
	}
	metricsAt := 1 + len(sites)
	if want.Metrics != "" {
		sites = append(sites, site{namedAddress{"metrics", want.Metrics}, s.monitoringRoutes(), nil})
	}
	if s.compat != nil {
		for _, extra := range s.compat.Sites {
			routes := extra.Routes(s.limiter.Rules, s.metrics.Registry)
			sites = append(sites, site{namedAddress{extra.Name, extra.Address}, routes, nil})
		}
	}

	// The listeners come back in this order: gRPC, and then one for each site.
	addresses := []namedAddress{{"gRPC", want.GRPC}}
	for _, site := range sites {
		addresses = append(addresses, site.namedAddress)
	}
	listeners, err := listenAll(addresses...)
	if err != nil {
		return err
	}
	panics := newPanicLog(s.log, s.metrics.Registry)
	s.grpc = envoy.NewGRPCServer(service, panics.recovered, connections)
	s.ports = []port{{listeners[0], s.grpc}}
	for i, site := range sites {
		listener := withTLS(listeners[i+1], site.secure)
		server := newHTTPServer(panics.guard(site.routes), s.log)
		s.ports = append(s.ports, port{listener, server})
	}
	s.bound = Addresses{GRPC: addressOf(listeners[0]), HTTP: addressOf(listeners[1])}
	if hasAdmin {
		s.bound.Admin = addressOf(listeners[2])
	}
	if want.Metrics != "" {
		s.bound.Metrics = addressOf(listeners[metricsAt])
	}
	s.publishHealth()
	return nil
}

// newService puts the limiter behind Envoy's protocol, with all that observes its decisions.
func (s *Server) newService() *envoy.Service {
	observers := []envoy.Observer{s.metrics.Decisions, s.unmatched, s.insight, s.tap, &storeErrorLog{s.log, newThrottle(), newThrottle()}}
	if s.compat == nil {
		return envoy.NewService(s.limiter, s.tracer.Trace(), observers...)
	}
	service := envoy.NewService(s.limiter, s.tracer.Trace(), append(observers, s.compat.Observers...)...)
	service.Speak(&s.compat.Dialect, s.HasRules)
	return service
}
