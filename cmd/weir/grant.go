package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newGrantCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "grant --tokens N DESCRIPTOR...",
		Short:   "Give a client extra tokens",
		Long:    "Give a client extra tokens, in each enforced bucket that it meets. A concurrent\nlimit gets that many slots, but only if --limit names it.\n\nweir override lists and removes grants.",
		Example: `  weir grant --tokens 20 'api_key=k1, endpoint=/export' --limit export --reason 'quarter end'`,
	})
	var request wire.GrantRequest
	client, flags := addClientFlags(r.cmd), r.cmd.Flags()
	flags.Int64Var(&request.Tokens, "tokens", 0, "`count` of extra tokens (required)")
	flags.StringVar(&request.Limit, "limit", "", "only the limit of this `name`")
	flags.StringVar(&request.TTL, "ttl", "", "`time` until they expire, such as 90m or 7d (default: the rest of the window, or one period; for slots 24h)")
	return r.withDryRun().withForce().change(func(args []string, reason string) (err error) {
		if request.Client, err = client(args); err != nil {
			return err
		}
		request.Reason, request.Caution = reason, r.caution
		granted, err := post[wire.Entries](r, "/clients/grant", request)
		if err != nil {
			return r.explainRefusal(err, clientPlaces(request.Client))
		}
		return r.printChange(granted, granted.Preview, clientPlaces(request.Client), func(p *terminal.Page) { r.layEntries(p, granted.Entries, "") })
	})
}
