package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/adminclient"
	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/bounded"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

// A remote is the running service that a command talks to, as its flags describe it.
type remote struct {
	cmd       *cobra.Command
	config    adminclient.Config
	tokenFile string
	asJSON    bool
	showRefs  bool
	search    string
	offset    int
	rows      int // of withOptionalRows; 0 if not given
	caution   wire.Caution
	client    *adminclient.Client // set once the command runs
}

// newRemote gives cmd the flags for reaching the admin API. Set its action with run.
func newRemote(cmd *cobra.Command) *remote {
	r := &remote{cmd: cmd, config: adminclient.Config{Timeout: 10 * time.Second}}
	flags := cmd.Flags()
	flags.StringVar(&r.config.Address, "admin", "127.0.0.1:6070", "`address` of the admin API: HOST:PORT, https://HOST:PORT or unix:///path")
	flags.StringVar(&r.config.CA, "admin-ca", "", "`file` of the only authorities to trust, in place of the system's; implies https")
	flags.StringVar(&r.tokenFile, "token-file", "", "`file` that holds the token (default: the variable WEIR_TOKEN)")
	flags.Var(parsed(&r.config.Timeout, "duration", positiveDuration), "timeout", "longest wait for an answer")
	flags.BoolVar(&r.asJSON, "json", false, "print JSON")
	if !strings.Contains(cmd.Use, " ") {
		cmd.Args = cobra.NoArgs
	}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	return r
}

// run makes action the command's, and returns the command.
func (r *remote) run(action func(args []string) error) *cobra.Command {
	r.cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := r.connect(); err != nil {
			return err
		}
		err := action(args)
		if err == nil || errors.Is(err, errFindings) {
			return err
		}
		if failure, ok := errors.AsType[*adminclient.Failure](err); ok && failure.Status == http.StatusUnauthorized {
			err = fmt.Errorf("%w (the token comes from --token-file or WEIR_TOKEN)", err)
		}
		return errors.New(terminal.Escape(err.Error()))
	}
	return r.cmd
}

// connect takes no token from a flag, which ps and the shell's history would show.
func (r *remote) connect() (err error) {
	token := os.Getenv("WEIR_TOKEN")
	if r.tokenFile != "" {
		text, err := bounded.ReadSecret(r.tokenFile)
		if err != nil {
			return fmt.Errorf("--token-file: %w", err)
		}
		token = string(text)
	}
	r.config.Token = strings.TrimSpace(token)
	r.client, err = adminclient.New(r.config)
	return err
}

func get[Answer any](r *remote, path string, query url.Values) (*Answer, error) {
	return adminclient.Search[Answer](r.cmd.Context(), r.client, path, query, r.search)
}

func post[Answer any](r *remote, path string, request any) (*Answer, error) {
	return adminclient.Post[Answer](r.cmd.Context(), r.client, path, request)
}

// print shows answer as JSON, or else as lay sets it out.
func (r *remote) print(answer any, lay func(*terminal.Page)) error {
	var page terminal.Page
	if r.asJSON {
		var text strings.Builder
		if err := writeJSON(&text, answer); err != nil {
			return err
		}
		page.Text(terminal.EscapeJSON(text.String()))
	} else {
		lay(&page)
	}
	_, err := page.WriteTo(r.cmd.OutOrStdout())
	return err
}

// note prints a caveat on standard error, where a script that reads the rows does not meet it.
func (r *remote) note(format string, args ...any) {
	fmt.Fprintln(r.cmd.ErrOrStderr(), terminal.Escape(fmt.Sprintf(format, args...)))
}

// unknownList ends a command whose empty list would pass for the truth. JSON is still printed, as it has a flag for that.
func (r *remote) unknownList(answer any, why error) error {
	return errors.Join(r.print(answer, func(*terminal.Page) {}), why)
}

// report makes the command read path and print the answer. Those of its flags that are parameters go into the query.
func report[Answer any](r *remote, path string, lay func(*terminal.Page, *Answer)) *cobra.Command {
	return r.run(func([]string) error {
		answer, err := get[Answer](r, path, r.query())
		if err != nil {
			return err
		}
		return r.print(answer, func(p *terminal.Page) { lay(p, answer) })
	})
}
