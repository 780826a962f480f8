package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/text/terminal"
	"github.com/weir-ratelimit/weir/internal/tools/replay"
)

type replayFlags struct {
	rules, clientKeys []string
	against, html     string
	asJSON, markdown  bool
	reveal            bool
	maxNewlyRefused   float64
	reading           *ruleFlags
}

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay RECORDING",
		Short: "Say whom rules would refuse, by running a recording through them",
		Long: `Say whom rules would refuse, by running a recording through the real engine in
simulated time. RECORDING is a file, gzipped or not, or - for standard input.
The rules are compared with --against, or else with the recorded verdicts.

Exits with 1 if --max-newly-refused is exceeded, and with 2 if it could not run.`,
		Example: "  weir replay traffic.jsonl --rules new --against rules\n  weir replay traffic.jsonl.gz --rules a.yaml --rules b.yaml --html report.html",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	f := &replayFlags{reading: addRuleFlags(flags), maxNewlyRefused: 1}
	flags.StringArrayVar(&f.rules, "rules", []string{"rules"}, "`path` of a rule file or folder; repeat it to compare candidates")
	flags.StringVar(&f.against, "against", "", "`path` of the rules to compare with")
	flags.Var((*percentFlag)(&f.maxNewlyRefused), "max-newly-refused", "exit with 1 if a larger share of the requests is newly refused")
	flags.StringArrayVar(&f.clientKeys, "client-key", nil, "`key` that names clients; it may be repeated (default: guessed from keys and values)")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	flags.BoolVar(&f.markdown, "markdown", false, "print Markdown, for a pull request")
	flags.StringVar(&f.html, "html", "", "also write a page with charts to this `file`; - prints it alone")
	flags.BoolVar(&f.reveal, "reveal", false, "show clients' values whole")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
	cmd.RunE = f.run
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, args []string) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	in, err := openRecording(cmd, args)
	if err != nil {
		return err
	}
	report, err := replay.Run(in.reader("replaying"), options)
	if err = in.close(err); err != nil {
		return err
	}
	if err := f.print(cmd.OutOrStdout(), report); err != nil {
		return err
	}
	return f.judge(cmd.ErrOrStderr(), report)
}

func (f *replayFlags) options() (o replay.Options, err error) {
	// A slip such as `--html traffic.jsonl` must not cost the recording.
	if f.html != "" && f.html != "-" && !strings.HasSuffix(f.html, ".html") && !strings.HasSuffix(f.html, ".htm") {
		if info, err := os.Stat(f.html); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return o, fmt.Errorf("--html would overwrite %s, which is no page; name a file such as report.html", f.html)
		}
	}
	reader, err := f.reading.reader()
	if err != nil {
		return o, err
	}
	o = replay.Options{Dialect: reader.dialect(), Reveal: f.reveal, ClientKeys: f.clientKeys}
	for _, path := range f.rules {
		set, err := reader.load(path)
		if err != nil {
			return o, err
		}
		o.Candidates = append(o.Candidates, replay.Candidate{Name: path, Rules: set})
	}
	if f.against != "" {
		o.Against = &replay.Candidate{Name: f.against}
		o.Against.Rules, err = reader.load(f.against)
	}
	return o, err
}

func (f *replayFlags) print(w io.Writer, report *replay.Report) (err error) {
	if f.html == "-" {
		return report.WriteHTML(w)
	}
	switch {
	case f.asJSON:
		var text strings.Builder
		if err = writeJSON(&text, report); err == nil {
			_, err = io.WriteString(w, terminal.EscapeJSON(text.String()))
		}
	case f.markdown:
		_, err = io.WriteString(w, report.Markdown())
	default:
		_, err = report.Text().WriteTo(w)
	}
	if f.html == "" {
		return err
	}
	var page bytes.Buffer
	return errors.Join(err, report.WriteHTML(&page), os.WriteFile(f.html, page.Bytes(), 0o666))
}

// judge takes every refusal for a new one if there is nothing to compare with.
func (f *replayFlags) judge(w io.Writer, report *replay.Report) (err error) {
	for _, c := range report.Candidates {
		newly := c.Refused
		if c.NewlyRefused != nil {
			newly = *c.NewlyRefused
		}
		if share := float64(newly.Requests) / float64(max(report.Requests, 1)); share > f.maxNewlyRefused {
			fmt.Fprintf(w, "%s: %d requests of %d clients are newly refused. That is %.3g%% of all, and --max-newly-refused is %s.\n",
				terminal.Escape(c.Rules), newly.Requests, newly.Clients, 100*share, (*percentFlag)(&f.maxNewlyRefused))
			err = errFindings
		}
	}
	return err
}
