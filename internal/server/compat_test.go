package server

import (
	"crypto/tls"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestOnlyTheNamedClientReachesTheDropInHealth(t *testing.T) {
	ca := testenv.NewCA(t)
	own := ca.Server("127.0.0.1")
	cfg, _ := testConfig(t)
	cfg.Compat = &Compat{}
	cfg.GRPC = GRPCConfig{Cert: own.CertFile, Key: own.KeyFile, ClientCA: ca.File, ClientSAN: "envoy.a.test"}
	at := start(t, cfg)
	for name, c := range map[string]struct {
		cert   tls.Certificate
		served bool
	}{
		"the name":       {ca.Client("envoy.a.test").TLS, true},
		"a wildcard":     {ca.Client("*.a.test").TLS, true},
		"another name":   {ca.Client("other.a.test").TLS, false},
		"another CA":     {testenv.NewCA(t).Client("envoy.a.test").TLS, false},
		"no certificate": {tls.Certificate{}, false},
	} {
		security := credentials.NewTLS(&tls.Config{RootCAs: ca.Pool(), Certificates: []tls.Certificate{c.cert}})
		conn, err := grpc.NewClient(at.GRPC, grpc.WithTransportCredentials(security))
		must(t, err)
		resp, err := healthpb.NewHealthClient(conn).Check(t.Context(), &healthpb.HealthCheckRequest{Service: "ratelimit"})
		if served := resp.GetStatus() == healthpb.HealthCheckResponse_SERVING; served != c.served {
			t.Errorf("%s: got %v, %v", name, resp, err)
		}
		must(t, conn.Close())
	}
}
