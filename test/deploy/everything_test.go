package deploy

import (
	"crypto/tls"
	"net/http"
	"strings"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const (
	adminToken = "a-token-for-the-commands"
	proxyToken = "a-token-for-the-proxy"
)

func adminTokens() object {
	return secret("tokens", "tokens", "oncall read-write "+adminToken+"\nsso proxy "+proxyToken)
}

// Weir starts with every flag and file that the chart can give it, both as itself and in drop-in mode.
func TestChartWithEverythingOnLimits(t *testing.T) {
	ca, tlsAddr := testenv.NewCA(t), testenv.FreeAddr(t)
	cert := ca.Server()
	redis := testenv.StartRedis(t, "--tls-port", testenv.Port(tlsAddr), "--tls-ca-cert-file", ca.File, "--tls-cert-file", cert.CertFile, "--tls-key-file", cert.KeyFile)
	redis.Do("config", "set", "requirepass", "watchword")
	certificate := secret("certificate", "ca.crt", testenv.ReadFile(t, ca.File))
	certificate.Data["tls.crt"], certificate.Data["tls.key"] = testenv.ReadFile(t, cert.CertFile), testenv.ReadFile(t, cert.KeyFile)
	secrets := manifest{
		certificate, adminTokens(), secret("redis", "password", "watchword"), secret("database", "url", testenv.StartPostgres(t).URL),
		secret("gossip", "key", strings.Repeat("A", 43)+"="),
	}
	for _, mode := range []string{"dropIn.enabled", "dropIn.keepCounting"} {
		m := append(render(t, shippedRules, everything, "--set=redis.url=rediss://"+tlsAddr+",dropIn.env.CACHE_KEY_PREFIX=old_,"+mode+"=true"), secrets...)
		p := newPod(t, m, "weir")
		p.start(m, nil)

		conn, err := grpc.NewClient(p.addr("grpc"), grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: ca.Pool(), Certificates: []tls.Certificate{cert.TLS}})))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		answer, err := rlsv3.NewRateLimitServiceClient(conn).ShouldRateLimit(t.Context(), testenv.Request("api", "api_key", "key", "endpoint", "/export"))
		// The second mode goes on with the first one's count.
		if want := map[string]uint32{"dropIn.enabled": 4, "dropIn.keepCounting": 3}[mode]; err != nil || testenv.IsDegraded(answer) || answer.GetStatuses()[0].GetLimitRemaining() != want {
			t.Errorf("%s: got %v, %v; want %d left", mode, answer, err, want)
		}
		store := testenv.Get(t, p.url("admin", "/api/v1/store"), "Authorization", "Bearer "+adminToken).Body
		for _, want := range []string{`"postgres"`, `"asia"`, `"gossip"`} {
			if !strings.Contains(store, want) {
				t.Errorf("%s: there is no %s in %s", mode, want, store)
			}
		}
		for url, want := range map[string]int{
			p.url("admin", "/api/v1/store"): http.StatusUnauthorized, p.url("metrics", "/metrics"): http.StatusOK,
			p.url("metrics", "/json"): http.StatusNotFound, p.url("metrics", "/usage"): http.StatusNotFound,
		} {
			if got := testenv.Get(t, url).Status; got != want {
				t.Errorf("%s: %s answers %d, want %d", mode, url, got, want)
			}
		}
	}
}

func TestChartReplicasGossipWithoutRedis(t *testing.T) {
	m := append(render(t, shippedRules, "--set=replicas=2,gossip.enabled=true,gossip.keySecret.name=gossip"), secret("gossip", "key", strings.Repeat("A", 43)+"="))
	a, b := newPod(t, m, "weir"), newPod(t, m, "weir")
	a.start(m, nil)
	b.hosts["weir-gossip:7946"] = a.addr("gossip-tcp")
	b.start(m, nil)
	testenv.Eventually(t, "the replicas to meet", func() bool {
		return strings.Contains(testenv.Get(t, a.url("metrics", "/metrics")).Body, "\nrate_limit_gossip_members 2\n")
	})
	m.find(t, "Service", "weir-gossip")
}
