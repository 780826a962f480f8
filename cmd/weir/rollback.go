package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newRollbackCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:   "rollback [VERSION]",
		Short: "Put earlier rules in force, until the files next change",
		Long: `Put earlier rules in force on every replica, until the files next change.

VERSION is a hash from weir versions, or its start. The default is the version
before the one in force.`,
		Example: `  weir rollback --reason 'the new search limit is too low'`,
		Args:    cobra.MaximumNArgs(1),
	})
	undo := r.cmd.Flags().Bool("undo", false, "end the rollback, and go back to the files")
	return r.change(func(args []string, reason string) error {
		request := wire.RollbackRequest{Reason: reason}
		switch {
		case *undo && len(args) > 0:
			return errors.New("--undo takes no version")
		case *undo:
			return r.undoRollback(reason)
		case len(args) > 0:
			request.Hash = args[0]
		}
		versions, err := post[wire.Versions](r, "/versions/rollback", request)
		if err != nil {
			return err
		}
		return r.print(versions, func(p *terminal.Page) { r.layVersions(p, versions) })
	})
}

func (r *remote) undoRollback(reason string) error {
	versions, err := get[wire.Versions](r, "/versions", nil)
	if err != nil {
		return err
	}
	if versions.Rollback == nil {
		return errors.New("no rollback is in force")
	}
	return r.remove("/entries/remove", "rollbacks ended:", []string{versions.Rollback.ID}, nil, reason)
}
