package grpclimit_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/weir-ratelimit/weir/pkg/grpclimit"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// serve starts a health service behind the interceptors, and returns its client.
func serve(limit *grpclimit.Interceptors, service healthpb.HealthServer) (client healthpb.HealthClient, stop func()) {
	server := grpc.NewServer(grpc.ChainUnaryInterceptor(limit.Unary), grpc.ChainStreamInterceptor(limit.Stream))
	healthpb.RegisterHealthServer(server, service)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	return healthpb.NewHealthClient(conn), func() {
		conn.Close()
		server.Stop()
	}
}

// Each client may call each method twice an hour.
func ExampleInterceptors_Unary() {
	l, _ := limiter.Open(limiter.Config{})
	defer l.Close()
	limit, _ := grpclimit.New(l, grpclimit.Options{
		Demands: func(_ context.Context, call grpclimit.Call) []limiter.Demand {
			return []limiter.Demand{{Key: call.Client.String() + call.Method, Limit: limiter.Per(2, time.Hour)}}
		},
	})
	client, stop := serve(limit, health.NewServer())
	defer stop()

	for range 3 {
		_, err := client.Check(context.Background(), &healthpb.HealthCheckRequest{})
		fmt.Println(status.Code(err))
	}
	// Output:
	// OK
	// OK
	// ResourceExhausted
}

// Each client may have one stream open.
func ExampleInterceptors_Stream() {
	l, _ := limiter.Open(limiter.Config{})
	defer l.Close()
	limit, _ := grpclimit.New(l, grpclimit.Options{
		Demands: func(_ context.Context, call grpclimit.Call) []limiter.Demand {
			return []limiter.Demand{{Key: call.Client.String(), Limit: limiter.Concurrent(1, time.Hour)}}
		},
	})
	client, stop := serve(limit, health.NewServer())
	defer stop()

	for range 2 {
		stream, _ := client.Watch(context.Background(), &healthpb.HealthCheckRequest{})
		_, err := stream.Recv()
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// rpc error: code = ResourceExhausted desc = Too many requests at once.
}
