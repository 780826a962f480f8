package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/outage"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
)

func newRecordCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:   "record",
		Short: "Write the calls of all replicas to a recording, for replay and suggest",
		Long: `Write the calls of all replicas to standard output, as JSON Lines. It needs no
rules. A recording holds clients' keys, unless you give --pseudonyms, so it needs
a read-write token and goes into the audit log. Ctrl-C ends it early.

Standard error says how many calls were recorded and dropped. Exits with 2 if
the recording broke off; what was written until then can still be replayed.`,
		Example: "  weir record --for 10m -m 'choosing limits' > traffic.jsonl\n  weir record --for 1h --sample 10% --pseudonyms -m 'for CI' > sample.jsonl",
	})
	length, request, flags := 10*time.Minute, wire.RecordRequest{Sample: 1}, r.cmd.Flags()
	flags.Var(parsed(&length, "duration", positiveDuration), "for", "how long to record, up to 24h")
	flags.Var((*percentFlag)(&request.Sample), "sample", "share of the clients to record, each with all its calls")
	flags.StringVar(&request.SampleBy, "sample-by", "", "`key` that names clients, for --sample (default: guessed from keys and values)")
	flags.BoolVar(&request.Pseudonyms, "pseudonyms", false, "replace secret values with stand-ins that the rules in force treat alike")
	_ = flags.MarkHidden("json") // a recording is JSON anyway; this fails only for an unknown flag
	return r.change(func(_ []string, reason string) error {
		if request.Sample == 0 {
			return errors.New("--sample 0% would record nothing")
		}
		request.Seconds, request.Reason = length.Seconds(), reason
		ctx, stop := signal.NotifyContext(r.cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		copier := &recordingCopier{out: bufio.NewWriterSize(r.cmd.OutOrStdout(), 256<<10), progress: newProgress(r.cmd.ErrOrStderr())}
		err := r.client.Stream(ctx, "/recordings", request, copier.copy)
		copier.progress.clear()
		return copier.finish(ctx, r, err)
	})
}

// A recordingCopier passes calls on. Of the statuses that come each second it writes the first and the last.
type recordingCopier struct {
	out      *bufio.Writer
	progress *progress
	status   *recording.Status
	calls    int64
}

func (c *recordingCopier) copy(r io.Reader) error {
	lines := bufio.NewReaderSize(r, recording.MaxLineBytes)
	for c.status == nil || c.status.Ended == "" {
		line, err := lines.ReadSlice('\n')
		switch {
		case err != nil:
			return fmt.Errorf("the recording broke off, as it does when its replica goes or its output stalls for 5 s: %s", outage.Reword(err.Error()))
		case bytes.HasPrefix(line, []byte(recording.StatusPrefix)):
			err = c.noteStatus(line)
		case c.status == nil:
			err = errors.New("the answer is no recording; is that Weir's admin listener?")
		default:
			c.calls++
			_, err = c.out.Write(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *recordingCopier) noteStatus(line []byte) error {
	var parsed struct{ Recording recording.Status }
	if err := json.Unmarshal(line, &parsed); err != nil {
		return fmt.Errorf("the recording's status: %w", err)
	}
	if c.status == nil {
		_, _ = c.out.Write(line) // Flush has its error
	}
	c.status = &parsed.Recording
	c.progress.show(fmt.Sprintf("Recording: %d calls so far, and %d dropped", c.status.Calls, c.status.Dropped))
	return c.out.Flush()
}

// finish writes the last status, also after an interruption, so that the file says how it ended.
func (c *recordingCopier) finish(ctx context.Context, r *remote, err error) error {
	if c.status == nil {
		return err
	}
	last := *c.status
	last.Calls = c.calls
	switch {
	case err != nil && ctx.Err() != nil:
		last.Ended, err = "it was interrupted, so the calls of its last moments may be missing", nil
	case err != nil:
		last.Ended = "it broke off"
	case last.Ended != recording.EndedOnTime:
		err = errors.New("the recording is not whole")
	}
	_, _ = c.out.Write(recording.AppendStatus(nil, last, time.Now())) // Flush has its error
	if flushErr := c.out.Flush(); flushErr != nil {
		return fmt.Errorf("writing the recording: %w", flushErr)
	}
	r.note("Calls recorded: %d. Dropped: %d. Replicas: %d.", last.Calls, last.Dropped, last.Replicas)
	for _, caveat := range last.Caveats() {
		r.note("%s", caveat)
	}
	if last.Pseudonyms {
		r.note("Addresses, tenants' names, short words in paths, and values of keys such as generic_key stay as they are, unless their key has `secret: true`.")
	}
	if last.Calls == 0 {
		r.note("No call came. `weir traffic` shows whether Envoy asks these replicas.")
	}
	return err
}
