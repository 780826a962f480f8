package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// A recordingInput is a recording in a file or on standard input, whose reading shows progress.
type recordingInput struct {
	name     string
	file     *os.File
	size     int64 // 0 for a pipe
	progress *progress
}

// openRecording takes "-", or no argument, for standard input.
func openRecording(cmd *cobra.Command, args []string) (in *recordingInput, err error) {
	in = &recordingInput{name: "standard input", file: os.Stdin, progress: newProgress(cmd.ErrOrStderr())}
	if len(args) > 0 && args[0] != "-" {
		in.name = args[0]
		if in.file, err = os.Open(in.name); err != nil {
			return nil, err
		}
	} else if len(args) == 0 && isTerminal(os.Stdin) {
		return nil, fmt.Errorf("name a recording, or pipe one in (see %s --help)", cmd.CommandPath())
	}
	if info, err := in.file.Stat(); err == nil && info.Mode().IsRegular() {
		in.size = info.Size()
	}
	in.progress.stayQuiet() // a short reading needs no word
	return in, nil
}

// close returns err with the recording's name before it.
func (in *recordingInput) close(err error) error {
	in.progress.clear()
	in.file.Close()
	if err != nil {
		return fmt.Errorf("%s: %w", in.name, err)
	}
	return nil
}

func (in *recordingInput) reader(purpose string) io.Reader { return &progressReader{in, purpose, 0} }

// rewind is reader for those that read more than once. It first copies a pipe to a
// file that has no name, so that no key stays on the disk however the process ends.
func (in *recordingInput) rewind(purpose string) (io.Reader, error) {
	if in.size == 0 {
		spool, err := os.CreateTemp("", "weir-recording")
		if err != nil {
			return nil, fmt.Errorf("%w; name a file in place of the pipe", err)
		}
		if err = os.Remove(spool.Name()); err == nil {
			in.size, err = io.Copy(spool, in.reader("reading"))
		}
		in.file.Close()
		if in.file = spool; err != nil {
			return nil, err
		}
	}
	_, err := in.file.Seek(0, io.SeekStart)
	return in.reader(purpose), err
}

type progressReader struct {
	*recordingInput
	purpose string
	read    int64
}

func (r *progressReader) Read(p []byte) (int, error) {
	const barWidth = 30
	n, err := r.file.Read(p)
	r.read += int64(n)
	if r.size == 0 {
		r.progress.show(fmt.Sprintf("%s: %d MB", r.purpose, r.read/1e6))
	} else {
		done := min(r.read, r.size)
		r.progress.show(fmt.Sprintf("[%-*s] %3d%% %s", barWidth, strings.Repeat("=", int(barWidth*done/r.size)), 100*done/r.size, r.purpose))
	}
	return n, err
}
