package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newResetCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "reset DESCRIPTOR...",
		Short:   "Fill a client's buckets, and free its slots",
		Example: `  weir reset 'api_key=k1, endpoint=/export' --reason 'our retries spent the quota'`,
	})
	client := addClientFlags(r.cmd)
	limit := r.cmd.Flags().String("limit", "", "only the limit of this `name`")
	return r.withDryRun().withForce().change(func(args []string, reason string) error {
		who, err := client(args)
		if err != nil {
			return err
		}
		answer, err := post[wire.Reset](r, "/clients/reset", wire.ResetRequest{Client: who, Limit: *limit, Reason: reason, Caution: r.caution})
		if err != nil {
			return r.explainRefusal(err, clientPlaces(who))
		}
		return r.printChange(answer, answer.Preview, clientPlaces(who), func(p *terminal.Page) { p.Linef("buckets filled: %d", answer.Buckets) })
	})
}
