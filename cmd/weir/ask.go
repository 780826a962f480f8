package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/network/tlsfiles"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/tools/ask"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func newAskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ask DESCRIPTOR...",
		Short: "Send a request to a running service, and print the verdict",
		Long: `Send a request to a running service, as Envoy would, and print the verdict.

Each argument is one descriptor of the request. The request is real and spends
from its buckets; --cost 0 looks without spending.

A request that holds a slot or an estimate gets a ticket. To end it, ask again
with the entry weir.ticket=TICKET, and with what it has used as --cost, if known.

Exit codes: 0 allowed, 1 refused, 2 no answer.`,
		Example:           `  weir ask --domain api --cost 0 'api_key=k1, endpoint=/search'`,
		ValidArgsFunction: completeKeys,
	}
	timeout := 5 * time.Second
	flags := cmd.Flags()
	request := addRequestFlags(flags)
	address := flags.String("grpc", "127.0.0.1:8081", "`address` of the service: HOST:PORT or unix:///path")
	security := addClientTLSFlags(flags)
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
			d.Cost, d.Refund = *cost, *refund
			// The default cost would replace a report's estimate with 1.
			d.HasCost = flags.Changed("cost") || !descriptor.IsReport(d.Entries)
		}
		secure, err := security.config(*address)
		if err != nil {
			return fmt.Errorf("cannot set up TLS: %w", err)
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		answer, err := ask.Send(ctx, *address, secure, req)
		if err != nil {
			return err
		}
		return printResult(cmd, answer, *asJSON, answer.Allowed)
	}
	return cmd
}

// clientTLSFlags are named unlike serve's, whose variables may be set in the same shell.
type clientTLSFlags struct {
	on         bool
	files      tlsfiles.Options
	serverName string
}

func addClientTLSFlags(flags *pflag.FlagSet) *clientTLSFlags {
	f := &clientTLSFlags{}
	flags.BoolVar(&f.on, "grpc-tls", false, "use TLS; each of the other TLS flags implies it")
	flags.StringVar(&f.files.CA, "grpc-ca", "", "`file` of the only authorities to trust, in place of the system's")
	flags.StringVar(&f.files.Cert, "grpc-client-cert", "", "`file` of the client certificate, for mutual TLS")
	flags.StringVar(&f.files.Key, "grpc-client-key", "", "`file` of that certificate's key")
	flags.StringVar(&f.serverName, "grpc-server-name", "", "`name` that the service's certificate must have (default: the host of --grpc)")
	return f
}

// config is nil for cleartext.
func (f *clientTLSFlags) config(address string) (*tls.Config, error) {
	if !f.on && cmp.Or(f.files.CA, f.files.Cert, f.files.Key, f.serverName) == "" {
		return nil, nil
	}
	host, _, _ := net.SplitHostPort(address) // dialling reports a bad address
	if strings.HasPrefix(address, "unix://") {
		host = ""
	}
	return tlsfiles.Client(f.files, cmp.Or(f.serverName, host, "localhost"))
}

func onlyDomainAt(path string) (string, error) {
	set, err := rules.Load(path, rules.Options{})
	if err != nil {
		return "", err
	}
	return descriptor.OnlyDomain(set)
}
