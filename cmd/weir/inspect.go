package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

func newInspectCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:   "inspect DESCRIPTOR...",
		Short: "Show whether a client's next request would pass, and why",
		Long: `Show whether a client's next request would pass, and why. It spends nothing.

Each argument is one descriptor of the request. A value may be masked, as the lists
show it. The client's buckets in other requests, such as those of each endpoint,
are shown too. They change the exit code only for a value without its key, which
asks about the client as a whole.

Exit codes: 0 it would pass, 1 it would be refused, 2 no answer, or a pass on a
replica that has not read the run-time entries.`,
		Example: `  weir inspect 'api_key=k1, endpoint=/search' remote_address=198.51.100.7`,
	}).withRefs()
	client := addClientFlags(r.cmd)
	cost := r.cmd.Flags().Uint64("cost", 1, "cost of the imagined request")
	explain := r.cmd.Flags().Bool("explain", false, "also show the way through the rules")
	return r.run(func(args []string) error {
		who, err := client(args)
		if err != nil {
			return err
		}
		found, err := post[wire.Lookup](r, "/clients/lookup", wire.LookupRequest{Client: who, Cost: *cost})
		if err != nil {
			return err
		}
		err = r.print(found, func(p *terminal.Page) {
			p.Linef("%s", found.Summary)
			for _, doubt := range found.Doubts {
				p.Linef("%s", doubt)
			}
			terminal.Table(p, r.heading("LIMIT CLIENT RATE LEFT STATE RULE"), "", slices.Concat(found.Buckets, found.OtherBuckets), func(b wire.Bucket) []any {
				return []any{b.Limit, b.Client, b.Rate + planTerms(b.PlanTerms), left(b), state(b), b.Position, b.Ref}
			})
			for _, why := range found.Unseen {
				p.Linef("%s", why)
			}
			r.layEntries(p, found.Entries, "")
			r.layBans(p, found.Bans, "")
			// Without buckets, only the rules can say why.
			if found.Explanation != nil && (*explain || len(found.Buckets)+len(found.OtherBuckets) == 0) {
				p.Gap()
				p.Text(found.Explanation.String())
			}
		})
		if err != nil {
			return err
		}
		if found.Stale {
			r.note(entriesStale)
		}
		return verdictOf(found, args)
	})
}

// verdictOf returns the error that gives inspect its exit code.
func verdictOf(found *wire.Lookup, args []string) error {
	hasBareValue := slices.ContainsFunc(args, func(arg string) bool { return !strings.Contains(arg, "=") })
	switch {
	case !found.Allowed, found.RefusedElsewhere && hasBareValue:
		return errFindings
	case found.Unread:
		return errEntriesUnread
	}
	return nil
}

func left(b wire.Bucket) string {
	if b.Remaining < 0 {
		return "unknown"
	}
	if b.InUse != nil {
		return fmt.Sprintf("%d of %d (%d in use)", b.Remaining, b.Capacity, *b.InUse)
	}
	if b.Debt > 0 {
		return fmt.Sprintf("a debt of %d", b.Debt)
	}
	return fmt.Sprintf("%d of %d", b.Remaining, b.Capacity)
}

func state(b wire.Bucket) string {
	text := "ok"
	if b.Exceeded {
		text = "refuses"
	}
	if b.Banned {
		text = "banned"
	}
	switch {
	case !b.Exceeded || b.RetryAfterSeconds <= 0:
	case b.InUse != nil && !b.Banned:
		text += " until a request ends"
	default:
		text += " for " + wholeSeconds(b.RetryAfterSeconds).String()
	}
	if b.Warns && !b.Exceeded {
		text += ", warns"
	}
	if !b.RenewsAt.IsZero() {
		text += ", renews " + b.RenewsAt.UTC().Format(time.RFC3339)
	}
	if b.Settled {
		text += " (estimates included)"
	}
	if b.Shadow {
		text += " (shadow)"
	}
	if b.Degraded {
		text += " (without the store)"
	}
	return text
}

func wholeSeconds(seconds float64) time.Duration {
	return time.Duration(math.Ceil(seconds)) * time.Second
}
