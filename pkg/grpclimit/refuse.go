package grpclimit

import (
	"context"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// Refuse returns RESOURCE_EXHAUSTED, or PERMISSION_DENIED for a blacklisted client and UNAVAILABLE if the
// limit could not be checked. Its message is that of an HTTP refusal. If waiting helps, a RetryInfo says how long.
func Refuse(_ context.Context, d *limiter.Decision) error {
	code := codes.ResourceExhausted
	switch d.Reason {
	case limiter.Blacklisted:
		code = codes.PermissionDenied
	case limiter.Unavailable:
		code = codes.Unavailable
	}
	_, message := d.Refusal()
	refusal := status.New(code, message)
	if wait, helps := d.RetryAfter(); helps {
		refusal, _ = refusal.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(wait)}) // this fails only for the code OK
	}
	return refusal.Err()
}
