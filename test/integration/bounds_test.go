package integration

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func sizedRequest(descriptors, entriesEach, valueBytes int) *rlsv3.RateLimitRequest {
	request := testenv.Request("api", slices.Repeat([]string{"api_key", strings.Repeat("k", valueBytes)}, entriesEach)...)
	request.Descriptors = slices.Repeat(request.Descriptors, descriptors)
	return request
}

func TestSizeLimits(t *testing.T) {
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, perKey("100/day"))}})
	client := testenv.RateLimitClient(t, weir.GRPCAddr)
	for _, c := range []struct {
		name    string
		request *rlsv3.RateLimitRequest
		fits    bool
	}{
		{"too many descriptors", sizedRequest(1025, 1, 1), false},
		{"too many entries in one", sizedRequest(1, 16385, 1), false},
		{"too many entries in all", sizedRequest(1000, 17, 1), false},
		{"too many bytes", sizedRequest(1, 1, 4<<20), false},
		{"the most descriptors and entries", sizedRequest(1024, 16, 1), true},
		{"64 copies of the longest header", sizedRequest(64, 1, 60<<10), true},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantCode, wantStatus, wantAnswers := codes.ResourceExhausted, http.StatusRequestEntityTooLarge, 0
			if c.fits {
				wantCode, wantStatus, wantAnswers = codes.OK, http.StatusOK, len(c.request.Descriptors)
			}
			answer, err := client.ShouldRateLimit(t.Context(), c.request)
			if status.Code(err) != wantCode || len(answer.GetStatuses()) != wantAnswers {
				t.Errorf("gRPC: %d statuses, %v; want %v", len(answer.GetStatuses()), err, wantCode)
			}
			body, err := protojson.Marshal(c.request)
			if err != nil {
				t.Fatal(err)
			}
			response, err := http.Post(weir.HTTPURL+"/json", "application/json", bytes.NewReader(body))
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if response.StatusCode != wantStatus {
				t.Errorf("/json: status %d, want %d", response.StatusCode, wantStatus)
			}
		})
	}
	expect(t, testenv.Get(t, weir.AdminURL+"/debug/pprof/trace?seconds=0.05"), http.StatusOK)
}

func TestHugeHeaderInSeveralDescriptorsIsLimited(t *testing.T) {
	const last = "                        # Always sent"
	const byKey = "                        - actions: [{request_headers: {header_name: x-api-key, descriptor_key: api_key}}]\n"
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, perKey("2/day"))}})
	s := &stack{t: t, weir: weir, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Weir: weir.GRPCAddr, Timeout: longTimeout, Replace: map[string]string{last: strings.Repeat(byKey, 8) + last},
	})}
	if n := s.admitted(5, strings.Repeat("k", 50_000), "/"); n != 2 {
		t.Errorf("admitted %d of 5, want 2", n)
	}
	s.expectNoFailedCall()
}
