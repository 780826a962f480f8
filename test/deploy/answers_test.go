package deploy

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	grpcmetadata "google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// weirsHeaders are the X-RateLimit headers that Weir can send. The last comes only in an outage.
func weirsHeaders() []string {
	return []string{"x-ratelimit-limit", "x-ratelimit-remaining", "x-ratelimit-reset", "x-ratelimit-policy"}
}

func upstreamWithOwnLimits(w http.ResponseWriter, _ *http.Request) {
	for _, name := range weirsHeaders() {
		w.Header().Set(name, "upstream")
	}
}

func bearerToken() string {
	encode := base64.RawURLEncoding.EncodeToString
	token := encode([]byte(`{"alg": "HS256"}`)) + "." + encode([]byte(`{"iss": "https://issuer.example.com", "aud": "api", "sub": "ann"}`))
	mac := hmac.New(sha256.New, []byte(tokenKey))
	mac.Write([]byte(token))
	return "Bearer " + token + "." + encode(mac.Sum(nil))
}

// startWithRoomForOne runs a config with rules that admit one request in the
// domain. Each config sends an address by itself, or else a verified user or customer.
func startWithRoomForOne(t *testing.T, config, domain string) *testenv.Envoy {
	t.Helper()
	rules := filepath.Join(t.TempDir(), "rules.yaml")
	testenv.WriteFile(t, rules, "domain: "+domain+"\ndescriptors: [{key: remote_address, rate_limit: 1/year}, {key: user, rate_limit: 1/year}, "+
		"{key: plan, descriptors: [{key: customer, rate_limit: 1/year}]}]\n")
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", rules}})
	// A check that timed out would admit its request.
	config = strings.NewReplacer("0.25s", "20s", "pipe: {path: /run/weir/grpc.sock}", "socket_address: {address: weir, port_value: 8081}").Replace(config)
	return testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Config: writeEnvoyConfig(t, config), Weir: weir.GRPCAddr, Upstream: http.HandlerFunc(upstreamWithOwnLimits),
	})
}

func TestEveryShippedConfigAnswersClientsWell(t *testing.T) {
	configs := shippedEnvoyConfigs(t)
	maps.Copy(configs, patchedConfigs(t))
	// These two do not ask Weir about requests.
	delete(configs, "envoy/upstream.yaml")
	delete(configs, "deploy/console-proxy.yaml")
	for name, config := range configs {
		var domains []string
		for _, match := range regexp.MustCompile(`\bdomain"?: ?"?([\w-]+)`).FindAllStringSubmatch(config, -1) {
			domains = append(domains, match[1])
		}
		if len(domains) == 0 {
			t.Errorf("%s names no domain", name)
		}
		for _, domain := range slices.Compact(domains) {
			t.Run(name+"/"+domain, func(t *testing.T) { checkAnswers(t, startWithRoomForOne(t, config, domain)) })
		}
	}
}

func checkAnswers(t *testing.T, envoy *testenv.Envoy) {
	t.Helper()
	for _, want := range []int{http.StatusOK, http.StatusTooManyRequests} {
		r := testenv.Get(t, envoy.URL, "authorization", bearerToken())
		if r.Status != want || r.Header.Get("x-ratelimit-limit") != "1" {
			t.Errorf("got %d with %v, want %d with Weir's headers", r.Status, r.Header, want)
		}
		for _, name := range weirsHeaders() {
			if values := r.Header.Values(name); len(values) > 1 || slices.Contains(values, "upstream") {
				t.Errorf("%s = %q, want only Weir's", name, values)
			}
		}
	}
	// Any gRPC call will do, since Envoy refuses it before the upstream sees it.
	ctx := grpcmetadata.AppendToOutgoingContext(t.Context(), "authorization", bearerToken())
	_, err := testenv.RateLimitClient(t, strings.TrimPrefix(envoy.URL, "http://")).ShouldRateLimit(ctx, testenv.Request("any", "a", "b"))
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a gRPC client got %v, want RESOURCE_EXHAUSTED", err)
	}
}
