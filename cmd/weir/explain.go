package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/tools/explain"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain DESCRIPTOR...",
		Short: "Show which rules a request meets, or why it meets none",
		Long: `Show which rules a request meets, or why it meets none.

Each argument is one descriptor of the request. It needs no running service.

Exit codes: 0 every descriptor matches, 1 one does not, 2 could not run.`,
		Example:           `  weir explain 'api_key=k1, endpoint=/search' 'user_agent="a, b"'`,
		ValidArgsFunction: completeKeys,
	}
	flags := cmd.Flags()
	request := addRequestFlags(flags)
	reading := addRuleFlags(flags)
	asJSON := flags.Bool("json", false, "print JSON")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req, err := request.parse(args)
		if err != nil {
			return err
		}
		reader, err := reading.reader()
		if err != nil {
			return err
		}
		set, err := reader.load(request.rules)
		if err != nil {
			return fmt.Errorf("cannot load the rules:\n%w", err)
		}
		if req.Domain == "" {
			if req.Domain, err = descriptor.OnlyDomain(set); err != nil {
				return fmt.Errorf("%w; name one with --domain", err)
			}
		}
		e := explain.Explainer{Dialect: reader.dialect()}.Request(cmd.Context(), set, req)
		return printResult(cmd, e, *asJSON, e.Matched)
	}
	return cmd
}

// requestFlags are the flags of a command whose arguments are descriptors.
type requestFlags struct{ rules, domain, override string }

func addRequestFlags(flags *pflag.FlagSet) *requestFlags {
	f := &requestFlags{}
	flags.StringVar(&f.rules, "rules", "rules", "`path` of a rule file, or of a folder of them")
	flags.StringVar(&f.domain, "domain", "", "`name` of the domain (default: the only one in --rules)")
	flags.StringVar(&f.override, "override", "", "`rate` to send as each descriptor's limit override, such as 10/minute")
	return f
}

// parse leaves the domain empty if no flag names it.
func (f *requestFlags) parse(args []string) (req limiter.Request, err error) {
	if len(args) == 0 {
		return req, errors.New("give at least one descriptor, such as 'api_key=k1, endpoint=/search'")
	}
	var d limiter.Descriptor
	if f.override != "" {
		if d.Override, err = descriptor.ParseOverride(f.override); err != nil {
			return req, fmt.Errorf("--override: %w", err)
		}
	}
	req.Domain = f.domain
	for i, arg := range args {
		if d.Entries, err = descriptor.Parse(arg); err != nil {
			return req, fmt.Errorf("descriptor %d: %w", i+1, err)
		}
		req.Descriptors = append(req.Descriptors, d)
	}
	return req, nil
}
