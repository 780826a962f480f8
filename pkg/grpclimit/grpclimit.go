// Package grpclimit limits the calls of a gRPC server in-process.
//
// Call [New] with a limiter and [Options], and give the server both interceptors:
//
//	limit, err := grpclimit.New(l, grpclimit.Options{Domain: "api"})
//	if err != nil {
//		return err
//	}
//	server := grpc.NewServer(grpc.ChainUnaryInterceptor(limit.Unary), grpc.ChainStreamInterceptor(limit.Stream))
//
// A stream is one request, however many messages it carries. A call keeps its slot of a concurrent limit until
// the handler returns. To replace an estimate, the handler calls limiter.HoldFrom(ctx).Settle(used).
package grpclimit

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/weir-ratelimit/weir/internal/middleware"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// A Call is what is known of a call before its handler runs. Its metadata is in the context.
type Call struct {
	Method  string     // such as /package.Service/Method
	Client  netip.Addr // the connection's peer, or the zero Addr if it has no address
	Request any        // the message of a unary call, and nil for a stream
}

// Options say how calls are limited: by the limiter's rules for a Domain, or by Demands.
// A call for which the function returns nothing is not limited.
type Options struct {
	// Domain is one that the limiter's rules have.
	Domain string
	// Descriptors describes a call to those rules. The default is one descriptor, remote_address.
	Descriptors func(context.Context, Call) []limiter.Descriptor

	// Demands gives a call's limits itself, in place of a Domain.
	Demands func(context.Context, Call) []limiter.Demand

	// Refuse returns the error of a refused call. The default is [Refuse].
	Refuse func(context.Context, *limiter.Decision) error
}

// Interceptors ask a limiter about every call. They send the decision's headers as the call's header metadata.
type Interceptors struct {
	limiter *limiter.Limiter
	opts    Options
}

// New returns the interceptors, or an error if the options would never limit anything.
func New(l *limiter.Limiter, opts Options) (*Interceptors, error) {
	if err := middleware.CheckOptions(l.Rules(), opts.Domain, opts.Descriptors != nil, opts.Demands != nil); err != nil {
		return nil, fmt.Errorf("grpclimit: %w", err)
	}
	if opts.Descriptors == nil {
		opts.Descriptors = func(_ context.Context, call Call) []limiter.Descriptor { return middleware.ByAddress(call.Client) }
	}
	if opts.Refuse == nil {
		opts.Refuse = Refuse
	}
	return &Interceptors{l, opts}, nil
}

// Unary is a grpc.UnaryServerInterceptor.
func (i *Interceptors) Unary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (answer any, err error) {
	err = i.admit(ctx, Call{Method: info.FullMethod, Request: req}, func(ctx context.Context) error {
		answer, err = handler(ctx, req)
		return err
	})
	return answer, err
}

// Stream is a grpc.StreamServerInterceptor.
func (i *Interceptors) Stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return i.admit(stream.Context(), Call{Method: info.FullMethod}, func(ctx context.Context) error {
		return handler(service, streamWithContext{stream, ctx})
	})
}

type streamWithContext struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamWithContext) Context() context.Context { return s.ctx }

// admit runs handle if the call is allowed, and ends its hold afterwards.
func (i *Interceptors) admit(ctx context.Context, call Call, handle func(context.Context) error) error {
	call.Client = clientOf(ctx)
	d, err := i.decide(ctx, call)
	if err != nil {
		return status.Errorf(codes.Internal, "the rate limit is not set up correctly: %v", err)
	}
	defer d.Hold.Done()
	headers := metadata.MD{}
	d.EachHeader(func(name string, value []byte) {
		if name != "content-type" {
			headers.Append(name, string(value))
		}
	})
	_ = grpc.SetHeader(ctx, headers) // this fails only if an earlier interceptor has sent the headers
	if !d.Allowed() {
		return i.opts.Refuse(ctx, &d)
	}
	return handle(limiter.WithHold(ctx, d.Hold))
}

func (i *Interceptors) decide(ctx context.Context, call Call) (limiter.Decision, error) {
	if i.opts.Demands != nil {
		return i.limiter.Take(ctx, i.opts.Demands(ctx, call)...)
	}
	return i.limiter.Check(ctx, limiter.Request{Domain: i.opts.Domain, Descriptors: i.opts.Descriptors(ctx, call)}), nil
}

func clientOf(ctx context.Context) netip.Addr {
	if p, ok := peer.FromContext(ctx); ok {
		if tcp, ok := p.Addr.(*net.TCPAddr); ok {
			return tcp.AddrPort().Addr().WithZone("").Unmap()
		}
	}
	return netip.Addr{}
}
