// Package ask makes one RateLimitService call, as Envoy would.
package ask

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// Send asks the service at HOST:PORT or unix:///path, in cleartext if secure is nil.
// A descriptor carries its own cost, if it has one.
func Send(ctx context.Context, address string, secure *tls.Config, req limiter.Request) (*Answer, error) {
	call, err := encode(req)
	if err != nil {
		return nil, err
	}
	target := "passthrough:///" + address
	if path, ok := strings.CutPrefix(address, "unix://"); ok {
		target = "unix:" + path // this form takes a relative path too
	}
	transport := insecure.NewCredentials()
	if secure != nil {
		transport = credentials.NewTLS(secure)
	}
	conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(transport))
	if err != nil {
		return nil, fmt.Errorf("the address must be HOST:PORT or unix:///path: %w", err)
	}
	defer conn.Close()
	response, err := rls.NewRateLimitServiceClient(conn).ShouldRateLimit(ctx, call)
	if err != nil {
		return nil, fmt.Errorf("no verdict from %s (is that Weir's gRPC listener, and do both sides agree on TLS?): %s", address, status.Convert(err).Message())
	}
	if got := len(response.GetStatuses()); got != len(req.Descriptors) {
		return nil, fmt.Errorf("%s answered for %d of %d descriptors", address, got, len(req.Descriptors))
	}
	return decode(req, response), nil
}

func encode(req limiter.Request) (*rls.RateLimitRequest, error) {
	call := &rls.RateLimitRequest{Domain: req.Domain}
	for _, d := range req.Descriptors {
		out := &common.RateLimitDescriptor{IsNegativeHits: d.Refund}
		if d.HasCost {
			out.HitsAddend = wrapperspb.UInt64(d.Cost)
		}
		for _, e := range d.Entries {
			if !utf8.ValidString(e.Key) || !utf8.ValidString(e.Value) {
				return nil, errors.New("only UTF-8 can be sent; weir explain and weir test take any bytes")
			}
			out.Entries = append(out.Entries, &common.RateLimitDescriptor_Entry{Key: e.Key, Value: e.Value})
		}
		if o := d.Override; o != nil {
			if o.Period%time.Second != 0 {
				return nil, errors.New("an override's period must be whole seconds")
			}
			out.Limit = &common.RateLimitDescriptor_RateLimitOverride{
				RequestsPerUnit: o.Count, Unit: typev3.RateLimitUnit_SECOND, UnitMultiplier: wrapperspb.UInt32(uint32(o.Period / time.Second)),
			}
		}
		call.Descriptors = append(call.Descriptors, out)
	}
	return call, nil
}
