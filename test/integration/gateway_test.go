package integration

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	rlsconf "github.com/envoyproxy/go-control-plane/ratelimit/config/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/testenv/xdsenv"
)

const gatewayRoute = "httproute/ns/shop/rule/0/match/0/*"

// gatewayMapper has globs and the older timer_type, as Envoy Gateway's mapper file does.
const gatewayMapper = `mappings:
  - match: "ratelimit.service.rate_limit.*.*.*.over_limit"
    name: ratelimit_service_rate_limit_over_limit
    timer_type: histogram
    labels: {domain: "$1", key1: "$2", key2: "$3"}
  - match: "ratelimit.service.config_load_success"
    name: ratelimit_service_config_load_success
    match_metric_type: counter
  - match: "."
    match_type: regex
    action: drop
    name: dropped
`

// gatewayRules limits each key, everyone together in shadow mode, and each address of a range.
func gatewayRules(perKey uint32) *rlsconf.RateLimitConfig {
	type nodes = []*rlsconf.RateLimitDescriptor
	return &rlsconf.RateLimitConfig{Name: "ns/gateway/http", Domain: "ns/gateway/http", Descriptors: nodes{{
		Key: gatewayRoute, Value: gatewayRoute, ShadowMode: true, Descriptors: nodes{
			{Key: "rule-0-match-0", RateLimit: xdsenv.Yearly(perKey)},
			{Key: "rule-1-match--1", Value: "rule-1-match--1", RateLimit: xdsenv.Yearly(900_000), ShadowMode: true},
			{Key: "masked_remote_address", Value: "127.0.0.0/8", Descriptors: nodes{{Key: "remote_address", RateLimit: xdsenv.Yearly(500_000)}}},
		},
	}}}
}

// startAsGatewayDoes runs the binary under the name, and with the variables, of
// Envoy Gateway's Deployment. Only paths, ports and hosts differ.
func startAsGatewayDoes(t *testing.T, ca *testenv.CA, xdsAddr, redisAddr string) (weir *testenv.Ratelimit, metricsURL string) {
	t.Helper()
	dir, cert := t.TempDir(), ca.Server("envoy-ratelimit")
	mapper, metrics := filepath.Join(dir, "conf.yaml"), testenv.FreeAddr(t)
	testenv.WriteFile(t, mapper, gatewayMapper)
	return testenv.StartRatelimit(t,
		"RUNTIME_ROOT="+filepath.Join(dir, "data"), "RUNTIME_SUBDIRECTORY=ratelimit", "RUNTIME_IGNOREDOTFILES=true", "RUNTIME_WATCH_ROOT=false",
		"LOG_LEVEL=info", "USE_STATSD=false", "FORCE_START_WITHOUT_INITIAL_CONFIG=true",
		"CONFIG_TYPE=GRPC_XDS_SOTW", "CONFIG_GRPC_XDS_SERVER_URL="+xdsAddr, "CONFIG_GRPC_XDS_NODE_ID=envoy-ratelimit",
		"CONFIG_GRPC_XDS_SERVER_USE_TLS=true", "CONFIG_GRPC_XDS_SERVER_TLS_CACERT="+ca.File,
		"CONFIG_GRPC_XDS_CLIENT_TLS_CERT="+cert.CertFile, "CONFIG_GRPC_XDS_CLIENT_TLS_KEY="+cert.KeyFile,
		"GRPC_SERVER_USE_TLS=true", "GRPC_SERVER_TLS_CERT="+cert.CertFile, "GRPC_SERVER_TLS_KEY="+cert.KeyFile, "GRPC_SERVER_TLS_CA_CERT="+ca.File,
		"REDIS_SOCKET_TYPE=tcp", "REDIS_URL="+redisAddr,
		"USE_PROMETHEUS=true", "PROMETHEUS_ADDR="+metrics, "PROMETHEUS_MAPPER_YAML="+mapper,
	), "http://" + metrics + "/metrics"
}

func TestAsEnvoyGatewayStartsIt(t *testing.T) {
	ca, redis, gateway := testenv.NewCA(t), testenv.StartRedis(t), xdsenv.New(t, "envoy-ratelimit")
	security, client := xdsenv.MutualTLS(ca.Server(), ca), ca.Client()
	gateway.Start(security)
	weir, metricsURL := startAsGatewayDoes(t, ca, gateway.Addr, redis.Addr) // healthy before any rules
	s := &stack{t: t, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Config: "test/integration/testdata/gateway-envoy.yaml", Weir: weir.GRPCAddr, Timeout: longTimeout,
		Replace: map[string]string{"/certs/tls.crt": client.CertFile, "/certs/tls.key": client.KeyFile, "/certs/ca.crt": ca.File},
	})}
	// Nothing lengthens the wait for Redis here, and a check that outlasts it
	// spoils a count. So a busy machine may need another key.
	keys := 0
	expectLimit := func(want int) {
		t.Helper()
		testenv.Eventually(t, fmt.Sprint("a key that is admitted ", want, " times"), func() bool {
			keys++
			return s.admitted(want+2, fmt.Sprint("key-", keys), "/") == want
		})
	}

	gateway.Push("1", gatewayRules(3))
	expectLimit(3)
	if limit := s.get("", "/").Header.Values("x-ratelimit-limit"); len(limit) != 1 || !strings.HasPrefix(limit[0], "500000, ") {
		t.Errorf("without a key, x-ratelimit-limit = %q, want the address's limit", limit)
	}
	weir.WaitForOK(metricsURL)
	overLimit := `ratelimit_service_rate_limit_over_limit{domain="ns/gateway/http",key1="` + gatewayRoute + "_" + gatewayRoute + `",key2="rule-0-match-0"} `
	testenv.Eventually(t, overLimit, func() bool { return strings.Contains(testenv.Get(t, metricsURL).Body, overLimit) })

	gateway.Push("2", gatewayRules(5))
	expectLimit(5)

	gateway.Stop()
	weir.WaitForLog("no stream from the xDS server")
	expectLimit(5)
	expect(t, testenv.Get(t, weir.HTTPURL+"/healthcheck"), http.StatusOK)

	gateway.Start(security)
	gateway.Push("2", gatewayRules(1)) // a restarted Envoy Gateway counts its versions anew
	expectLimit(1)
	s.expectNoFailedCall()

	redis.Kill() // a failed liveness probe would restart the pod
	s.get("key-0", "/")
	expect(t, testenv.Get(t, weir.HTTPURL+"/healthcheck"), http.StatusOK)

	weir.Signal(syscall.SIGTERM)
	if code := weir.Wait(); code != 0 {
		t.Errorf("exit code %d after SIGTERM", code)
	}
}
