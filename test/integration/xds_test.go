package integration

import (
	"slices"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/testenv/xdsenv"
)

func TestServeTakesRulesOverXDS(t *testing.T) {
	ca, source := testenv.NewCA(t), xdsenv.New(t, "edge")
	source.Start(xdsenv.MutualTLS(ca.Server("xds.test"), ca))
	source.Set("1", xdsenv.PerKey("api", 2))
	cert := ca.Client()
	weir := testenv.StartWeir(t, testenv.WeirOptions{
		Args: []string{
			"--xds", source.Addr, "--xds-node-id", "edge", "--xds-server-name", "xds.test",
			"--xds-ca", ca.File, "--xds-cert", cert.CertFile, "--xds-key", cert.KeyFile,
		},
		Env: []string{"WEIR_XDS_HEADERS=authorization=Bearer abc=="},
	})
	answer, err := testenv.RateLimitClient(t, weir.GRPCAddr).ShouldRateLimit(t.Context(), testenv.Request("api", "api_key", "k"))
	if err != nil || answer.GetStatuses()[0].GetLimitRemaining() != 1 {
		t.Errorf("answer = %v, %v; want 1 left", answer, err)
	}
	if got := source.Header("authorization"); !slices.Equal(got, []string{"Bearer abc=="}) {
		t.Errorf("authorization = %q", got)
	}
}
