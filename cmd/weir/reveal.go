package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newRevealCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "reveal NAME",
		Short:   "Show a masked client's values whole, and record that in the audit log",
		Example: "  weir reveal 'api_key=sk_l...#3fa91c' --reason 'ticket 4711'",
	})
	client := addClientFlags(r.cmd)
	return r.change(func(args []string, reason string) error {
		who, err := client(args)
		if err != nil {
			return err
		}
		answer, err := post[wire.Revealed](r, "/clients/reveal", wire.RevealRequest{Client: who, Reason: reason})
		if err != nil {
			return err
		}
		return r.print(answer, func(p *terminal.Page) { p.Linef("%s", answer.Descriptor) })
	})
}
