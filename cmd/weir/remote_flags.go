package main

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

// withDomainFilter adds --domain, for query.
func (r *remote) withDomainFilter() *remote {
	r.cmd.Flags().String("domain", "", "only the domain of this `name`")
	return r
}

// withRows adds the flags that page and search a list.
func (r *remote) withRows(rows int) *remote {
	r.cmd.Flags().Var(parsed(&rows, "count", positiveCount), "rows", "most rows to show, up to 1000")
	return r.withOffset().withSearch()
}

// withOptionalRows is withRows for a list that is not cut short unless --rows is given.
func (r *remote) withOptionalRows(usage string) *remote {
	r.cmd.Flags().Var(parsed(&r.rows, "count", positiveCount), "rows", usage)
	return r.withOffset().withSearch()
}

func (r *remote) withOffset() *remote {
	r.cmd.Flags().IntVar(&r.offset, "offset", 0, "`count` of rows to skip")
	return r
}

func (r *remote) withSearch() *remote {
	r.cmd.Flags().StringVar(&r.search, "search", "", "only the rows with this `text`: a whole value, a fingerprint, a masked name or words")
	return r
}

// layRest says how many rows follow those shown, and how to get them.
func (r *remote) layRest(p *terminal.Page, shown, total int) {
	switch next := r.offset + shown; {
	case next < total:
		p.Linef("and %d more; --offset %d shows the next", total-next, next)
	case shown == 0 && total > 0:
		p.Linef("--offset is past the last of %d rows", total)
	}
}

// orNoMatch returns what an empty table says. After a search or an offset, the list itself need not be empty.
func (r *remote) orNoMatch(none string) string {
	switch {
	case r.offset > 0:
		return "no further rows"
	case r.search != "":
		return "the search finds nothing"
	}
	return none
}

// withRefs adds --refs, for heading.
func (r *remote) withRefs() *remote {
	r.cmd.Flags().BoolVar(&r.showRefs, "refs", false, "show each row's ref, which --ref takes in place of the masked client")
	return r
}

// heading adds a last column for refs on request, since they are long.
func (r *remote) heading(columns string) string {
	if r.showRefs {
		return columns + " REF"
	}
	return columns
}

// query holds the values of the command's flags that are parameters of the API.
func (r *remote) query() url.Values {
	query := url.Values{}
	for name, parameter := range map[string]string{"domain": "domain", "rows": "limit", "by": "by", "from": "from", "to": "to"} {
		if flag := r.cmd.Flag(name); flag != nil && flag.Value.String() != "" {
			query.Set(parameter, flag.Value.String())
		}
	}
	if query.Get("limit") == "0" { // an optional --rows was not given
		query.Del("limit")
	}
	if r.offset != 0 {
		query.Set("offset", strconv.Itoa(r.offset))
	}
	return query
}

// change is run for a command that changes something, and so needs --reason.
func (r *remote) change(action func(args []string, reason string) error) *cobra.Command {
	reason := r.cmd.Flags().StringP("reason", "m", "", "`text` for the audit log (required)")
	return r.run(func(args []string) error {
		if strings.TrimSpace(*reason) == "" && !r.caution.DryRun {
			return errors.New("say why with --reason, for the audit log")
		}
		return action(args, *reason)
	})
}

const domainUsage = "`name` of the domain (default: the only one)"

// addClientFlags returns a function that names the client of the flags and arguments.
func addClientFlags(cmd *cobra.Command) func(args []string) (wire.Client, error) {
	var client wire.Client
	cmd.Flags().StringVar(&client.Domain, "domain", "", domainUsage)
	cmd.Flags().StringVar(&client.Ref, "ref", "", "a row's `ref`, in place of descriptors")
	return func(args []string) (wire.Client, error) {
		if (len(args) == 0) == (client.Ref == "") {
			return client, errors.New("give either descriptors, such as 'api_key=k1, endpoint=/search', or --ref")
		}
		client.Descriptors = args
		return client, nil
	}
}
