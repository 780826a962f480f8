package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/ask"
	"github.com/weir-ratelimit/weir/internal/descriptor"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func newAskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ask DESCRIPTOR...",
		Short: "Send a request to a running service, and print the verdict",
		Long: `Send a request to a running service, as Envoy would, and print the verdict.

Each argument is one descriptor of the request. The request is real and spends
from its buckets; --cost 0 looks without spending.

Exit codes: 0 allowed, 1 refused, 2 no answer.`,
		Example:           `  weir ask --domain api --cost 0 'api_key=k1, endpoint=/search'`,
		ValidArgsFunction: completeKeys,
	}
	timeout := 5 * time.Second
	flags := cmd.Flags()
	request := addRequestFlags(flags)
	address := flags.String("grpc", "127.0.0.1:8081", "`address` of the service: HOST:PORT or unix:///path")
	cost := flags.Uint64("cost", 1, "cost of each descriptor; 0 spends nothing")
	refund := flags.Bool("refund", false, "give the cost back")
	flags.Var(parsed(&timeout, "duration", positiveDuration), "timeout", "longest wait for the answer")
	asJSON := flags.Bool("json", false, "print JSON")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req, err := request.parse(args)
		if err != nil {
			return err
		}
		if req.Domain == "" {
			if req.Domain, err = onlyDomainAt(request.rules); err != nil {
				return fmt.Errorf("name the domain with --domain, since --rules does not settle it: %w", err)
			}
		}
		for i := range req.Descriptors {
			d := &req.Descriptors[i]
			d.Cost, d.HasCost, d.Refund = *cost, true, *refund
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		answer, err := ask.Send(ctx, *address, req)
		if err != nil {
			return err
		}
		return printResult(cmd, answer, *asJSON, answer.Allowed)
	}
	return cmd
}

func onlyDomainAt(path string) (string, error) {
	set, err := rules.Load(path, rules.Options{})
	if err != nil {
		return "", err
	}
	return descriptor.OnlyDomain(set)
}
