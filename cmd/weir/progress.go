package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// A progress rewrites one line of a terminal. Elsewhere, as in a Job's log, it adds a line now and then.
type progress struct {
	out        io.Writer
	isTerminal bool
	shown      time.Time
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, isTerminal: isTerminal(out)}
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// stayQuiet shows nothing for the first interval.
func (p *progress) stayQuiet() { p.shown = time.Now() }

// show may be called as often as is handy.
func (p *progress) show(text string) {
	format, interval := "%s\n", 5*time.Second
	if p.isTerminal {
		format, interval = "\r%s\x1b[K", 200*time.Millisecond
	}
	if time.Since(p.shown) >= interval {
		p.shown = time.Now()
		fmt.Fprintf(p.out, format, text)
	}
}

func (p *progress) clear() {
	if p.isTerminal {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
