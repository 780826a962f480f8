package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/adminclient"
	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

var errEntriesUnread = errors.New("the run-time entries are unknown: this replica has not read the control store since it started; ask another, or see weir status")

const entriesStale = "the control store does not answer, so the run-time entries are as last read"

// newEntriesCommand groups add with the commands that list and remove entries of the kinds.
func newEntriesCommand(name, short string, add *cobra.Command, kinds ...string) *cobra.Command {
	group := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	group.AddCommand(add, newListCommand(name, kinds), newRemoveCommand(name, kinds))
	return group
}

func newListCommand(name string, kinds []string) *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "list",
		Short:   "List the entries made at run time, newest first",
		Example: "  weir " + name + " list",
	}).withDomainFilter().withOptionalRows("most rows to show (default all)").withRefs()
	return r.run(func([]string) error {
		all, err := r.allEntries(kinds, r.search)
		if err != nil {
			return err
		}
		if all.Unread {
			return r.unknownList(all, errEntriesUnread)
		}
		if all.Stale {
			r.note(entriesStale)
		}
		return r.printEntries(all)
	})
}

func newRemoveCommand(name string, kinds []string) *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "remove ID...",
		Short:   "Remove entries by the ids that list shows",
		Example: "  weir " + name + " remove 5f2c9a1e --reason 'no longer needed'",
	})
	// The API removes entries of any kind, so a mistaken id could unblock somebody.
	return removeByID(r, "/entries/remove", "removed", func(items []item) error {
		listed, err := r.listedIDs(kinds, items)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(items, func(it item) bool { return !listed[it.text] }); i >= 0 {
			return fmt.Errorf("%s is not an id that weir %s list shows; nothing was removed", items[i].place, name)
		}
		return nil
	})
}

// listedIDs returns ids of entries of the kinds, among them all the wanted ones that exist.
// It searches for a few, because a large store takes long to list.
func (r *remote) listedIDs(kinds []string, wanted []item) (map[string]bool, error) {
	const mostSearches = 5
	if len(wanted) > mostSearches {
		wanted = []item{{}} // the empty search finds all
	}
	listed := map[string]bool{}
	for _, it := range wanted {
		found, err := r.allEntries(kinds, it.text)
		if err != nil {
			return nil, err
		}
		if found.Unread {
			return nil, errEntriesUnread
		}
		for _, e := range found.Entries {
			listed[e.ID] = true
		}
	}
	return listed, nil
}

// allEntries fetches as many pages as it takes, from --offset on and up to --rows.
func (r *remote) allEntries(kinds []string, search string) (*wire.Entries, error) {
	all, query := &wire.Entries{Entries: []wire.Entry{}}, r.query()
	query.Set("kind", strings.Join(kinds, ","))
	wanted := cmp.Or(r.rows, math.MaxInt)
	for {
		query.Set("limit", strconv.Itoa(min(wanted-len(all.Entries), batchSize)))
		query.Set("offset", strconv.Itoa(r.offset+len(all.Entries)))
		page, err := adminclient.Search[wire.Entries](r.cmd.Context(), r.client, "/entries", query, search)
		if err != nil {
			return nil, err
		}
		all.Entries, all.Total, all.Freshness = append(all.Entries, page.Entries...), page.Total, page.Freshness
		if len(all.Entries) >= min(wanted, page.Total-r.offset) || len(page.Entries) == 0 {
			return all, nil
		}
	}
}

func (r *remote) printEntries(answer *wire.Entries) error {
	return r.print(answer, func(p *terminal.Page) {
		r.layEntries(p, answer.Entries, r.orNoMatch("no entries"))
		r.layRest(p, len(answer.Entries), answer.Total)
	})
}

func (r *remote) layEntries(p *terminal.Page, entries []wire.Entry, none string) {
	terminal.Table(p, r.heading("ID KIND DOMAIN CLIENT EFFECT EXPIRES AUTHOR REASON"), none, entries, func(e wire.Entry) []any {
		return []any{e.ID, e.Kind, e.Domain, e.Client, e.Summary, e.Expires, e.Author, e.Reason, e.Ref}
	})
}
