package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/tools/scenario"
)

func newTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run tests of the rules, in simulated time",
		Long: `Run tests of the rules, in simulated time and without Redis.

A PATH is a test file, or a folder to search for *_test.yaml. The default is
"rules". Each file tests the rules in its own folder. A file looks like this:

  tests:
    - name: a key gets 100 a minute
      steps:
        - send: api_key=k1
          times: 101
          expect: {allowed: 100, retry_after: 1s}
        - advance: 1s
        - send: api_key=k1
          expect: allowed

For a limit that holds, add "keep: NAME" to a send. A later step "close: NAME"
ends those requests, and its "used: N" says what each has used.

Exit codes: 0 all passed, 1 a test failed, 2 the tests could not run.`,
	}
	flags := cmd.Flags()
	rulesPath := flags.String("rules", "", "`path` of the rules to test, in place of each file's folder")
	reading := addRuleFlags(flags)
	asJSON := flags.Bool("json", false, "print JSON")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			paths = []string{"rules"}
		}
		reader, err := reading.reader()
		if err != nil {
			return err
		}
		report, err := scenario.RunPaths(paths, *rulesPath, scenario.Server{Load: reader.load, Dialect: reader.dialect()})
		if err != nil {
			return fmt.Errorf("cannot run the tests:\n%w", err)
		}
		return printResult(cmd, report, *asJSON, report.Failed == 0)
	}
	return cmd
}

// printResult prints a result as text or JSON, and ends with errFindings unless it is fine.
func printResult(cmd *cobra.Command, result fmt.Stringer, asJSON, fine bool) (err error) {
	if asJSON {
		err = writeJSON(cmd.OutOrStdout(), result)
	} else {
		_, err = fmt.Fprint(cmd.OutOrStdout(), result)
	}
	if err == nil && !fine {
		return errFindings
	}
	return err
}
