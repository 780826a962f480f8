// Package xdsenv runs go-control-plane's management server for tests.
package xdsenv

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"testing"

	discovery "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	"github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"github.com/envoyproxy/go-control-plane/pkg/server/v3"
	rlsconf "github.com/envoyproxy/go-control-plane/ratelimit/config/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// A Server has rules for one node.
type Server struct {
	Addr string

	t         testing.TB
	node      string
	snapshots cache.SnapshotCache
	grpc      *grpc.Server

	mu       sync.Mutex
	requests []*discovery.DiscoveryRequest
	headers  metadata.MD
}

// New reserves an address. Nothing listens there until Start.
func New(t testing.TB, node string) *Server {
	return &Server{Addr: testenv.FreeAddr(t), t: t, node: node}
}

// MutualTLS demands TLS 1.3 and a certificate from clients, as Envoy Gateway does.
func MutualTLS(own testenv.Cert, clients *testenv.CA) grpc.ServerOption {
	return grpc.Creds(credentials.NewTLS(&tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own.TLS},
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients.Pool(),
	}))
}

// Start serves, with no rules and no memory of an earlier run.
func (s *Server) Start(options ...grpc.ServerOption) {
	s.t.Helper()
	listener, err := net.Listen("tcp", s.Addr)
	if err != nil {
		s.t.Fatal(err)
	}
	s.requests = nil
	s.snapshots = cache.NewSnapshotCache(false, cache.IDHash{}, nil)
	running := grpc.NewServer(append(options, grpc.WaitForHandlers(true))...)
	discovery.RegisterAggregatedDiscoveryServiceServer(running, server.NewServer(s.t.Context(), s.snapshots, server.CallbackFuncs{
		StreamOpenFunc: func(ctx context.Context, _ int64, _ string) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.headers, _ = metadata.FromIncomingContext(ctx)
			return nil
		},
		StreamRequestFunc: func(_ int64, request *discovery.DiscoveryRequest) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.requests = append(s.requests, request)
			return nil
		},
	}))
	s.grpc = running
	s.t.Cleanup(running.Stop)
	go func() { _ = running.Serve(listener) }() // it ends with Stop
}

// Stop breaks every stream, and refuses new ones.
func (s *Server) Stop() { s.grpc.Stop() }

// Set replaces all the rules.
func (s *Server) Set(version string, configs ...*rlsconf.RateLimitConfig) {
	s.t.Helper()
	resources := make([]types.Resource, len(configs))
	for i, config := range configs {
		resources[i] = config
	}
	snapshot, err := cache.NewSnapshot(version, map[resource.Type][]types.Resource{resource.RateLimitConfigType: resources})
	if err == nil {
		err = s.snapshots.SetSnapshot(s.t.Context(), s.node, snapshot)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// Await returns the first request since Start that is wanted.
func (s *Server) Await(what string, wanted func(*discovery.DiscoveryRequest) bool) (found *discovery.DiscoveryRequest) {
	s.t.Helper()
	testenv.Eventually(s.t, what, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if i := slices.IndexFunc(s.requests, wanted); i >= 0 {
			found = s.requests[i]
		}
		return found != nil
	})
	return found
}

// Push is Set, and waits for the ACK.
func (s *Server) Push(version string, configs ...*rlsconf.RateLimitConfig) {
	s.t.Helper()
	s.Set(version, configs...)
	s.Await("the ACK of version "+version, func(r *discovery.DiscoveryRequest) bool {
		return r.GetVersionInfo() == version && r.GetResponseNonce() != "" && r.GetErrorDetail() == nil
	})
}

// Header returns a header of the latest stream.
func (s *Server) Header(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.headers.Get(name)
}

// PerKey is a domain that gives each value of api_key a yearly limit.
func PerKey(domain string, count uint32) *rlsconf.RateLimitConfig {
	return &rlsconf.RateLimitConfig{Name: domain, Domain: domain, Descriptors: []*rlsconf.RateLimitDescriptor{
		{Key: "api_key", RateLimit: Yearly(count)},
	}}
}

// Yearly is a limit whose window outlasts a test.
func Yearly(count uint32) *rlsconf.RateLimitPolicy {
	return &rlsconf.RateLimitPolicy{RequestsPerUnit: count, Unit: rlsconf.RateLimitUnit_YEAR}
}
