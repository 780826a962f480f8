package testenv

import (
	"slices"
	"testing"

	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// RateLimitClient returns a cleartext client of the service at target, a
// host:port or unix:///path. It is closed with the test.
func RateLimitClient(t testing.TB, target string) rlsv3.RateLimitServiceClient {
	t.Helper()
	conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return rlsv3.NewRateLimitServiceClient(conn)
}

// Request builds a call with one descriptor, given as key, value, key, value.
func Request(domain string, entries ...string) *rlsv3.RateLimitRequest {
	descriptor := &ratelimitv3.RateLimitDescriptor{}
	for entry := range slices.Chunk(entries, 2) {
		descriptor.Entries = append(descriptor.Entries, &ratelimitv3.RateLimitDescriptor_Entry{Key: entry[0], Value: entry[1]})
	}
	return &rlsv3.RateLimitRequest{Domain: domain, Descriptors: []*ratelimitv3.RateLimitDescriptor{descriptor}}
}
