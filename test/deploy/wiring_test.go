package deploy

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// gatewayConfig stands for what a control plane makes. Its blanks are the patches' places.
const gatewayConfig = `
static_resources:
  listeners:
    - address: {socket_address: {address: 127.0.0.1, port_value: 10000}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: gateway
                http_filters:
                  - %s
                  - name: envoy.filters.http.router
                    typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}
                route_config:
                  virtual_hosts: [{name: all, domains: ["*"], rate_limits: %s}]
  clusters: [%s]
`

func TestWiringPatchesAreValid(t *testing.T) {
	type policy struct {
		Spec struct {
			Istio []struct {
				Patch struct{ Value map[string]any }
			} `yaml:"configPatches"`
			Gateway []struct{ Operation struct{ Value any } } `yaml:"jsonPatches"`
		}
	}
	istio := decodeAll[policy](t, testenv.ReadFile(t, "deploy/wiring/istio.yaml"))[0].Spec.Istio
	gateway := decodeAll[policy](t, testenv.ReadFile(t, "deploy/wiring/envoy-gateway.yaml"))[0].Spec.Gateway
	istioCluster := map[string]string{"name": "outbound|8081||weir.weir.svc.cluster.local"}
	for name, patches := range map[string][]any{
		"Istio":         {istio[0].Patch.Value, istio[1].Patch.Value["rate_limits"], istioCluster},
		"Envoy Gateway": {gateway[0].Operation.Value, gateway[1].Operation.Value, gateway[2].Operation.Value},
	} {
		t.Run(name, func(t *testing.T) {
			for i, patch := range patches {
				text, err := json.Marshal(patch)
				if err != nil || patch == nil {
					t.Fatalf("patch %d is %v: %v", i, patch, err)
				}
				patches[i] = text
			}
			validateEnvoy(t, fmt.Sprintf(gatewayConfig, patches...))
		})
	}
}

func TestWiringNamesTheChartsServices(t *testing.T) {
	m := render(t, shippedRules, production)
	for file, pattern := range map[string]string{
		"istio":         `outbound\|8081\|\|([a-z-]+)\.weir\.svc`,
		"envoy-gateway": `address: ([a-z-]+)\.weir\.svc\.cluster\.local, port_value: 8081`,
		"contour":       `name: ([a-z-]+), port: 8081`,
	} {
		text := testenv.ReadFile(t, "deploy/wiring/"+file+".yaml")
		decodeAll[any](t, text)
		match := regexp.MustCompile(pattern).FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("%s names no Service", file)
		}
		if port := m.find(t, "Service", match[1]).Spec.Ports[0]; port.Port != 8081 || !strings.HasPrefix(port.Name, "grpc") {
			t.Errorf("%s calls %s, whose port is %+v", file, match[1], port)
		}
	}
}
