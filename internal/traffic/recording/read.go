package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read passes each call to visit, in the order of their times. The text may be gzipped.
func Read(r io.Reader, visit func(*Call)) (Summary, error) {
	text, err := plainText(r)
	if err != nil {
		return Summary{}, err
	}
	// Parsing takes about as long as deciding, so it gets a core of its own.
	pages := make(chan page, 4)
	go func() {
		defer close(pages)
		readPages(text, pages)
	}()
	var statuses statuses
	sorter := sorter{emit: visit}
	for p := range pages {
		if p.err != nil {
			return Summary{}, p.err
		}
		statuses.note(p.status)
		for _, c := range p.calls {
			sorter.add(c)
		}
	}
	summary, err := sorter.finish()
	summary.Status = statuses.sum
	return summary, err
}

func plainText(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	r = buffered
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" { // an error comes again with the next read
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		r = unzipped
	}
	// Windows PowerShell's > writes UTF-16, with a byte order mark.
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

// A page is some calls and any status that followed them, or the error that ended the reading.
type page struct {
	calls  []*Call
	status *Status
	err    error
}

func readPages(text io.Reader, pages chan<- page) {
	const pageBytes = 128 << 10
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), MaxLineBytes)
	var p page
	number, size := 0, 0
	for lines.Scan() {
		number++
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))) // joined files each bring a mark
		if len(line) == 0 {
			continue
		}
		call, status, err := parseLine(line)
		if err != nil {
			pages <- page{err: fmt.Errorf("line %d: %w", number, errors.Join(lines.Err(), err))}
			return
		}
		if p.status = status; call != nil {
			call.Line = number
			p.calls = append(p.calls, call)
		}
		if size += len(line); size >= pageBytes || status != nil {
			pages <- p
			p, size = page{}, 0
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		p.err = fmt.Errorf("line %d: it is longer than %d MiB; put each call on a line of its own", number+1, MaxLineBytes>>20)
	case err != nil:
		p.err = fmt.Errorf("after line %d: %w", number, err)
	}
	pages <- p
}

// statuses adds up the recordings that follow each other in one file.
type statuses struct {
	earlier, latest, sum *Status
}

func (s *statuses) note(next *Status) {
	if next == nil {
		return
	}
	if s.latest != nil && s.latest.ID != next.ID {
		s.earlier = s.sum
	}
	sum := *next
	if e := s.earlier; e != nil {
		const mostGaps = 20
		sum.Sample, sum.Changes, sum.Pseudonyms = min(sum.Sample, e.Sample), max(sum.Changes, e.Changes), sum.Pseudonyms && e.Pseudonyms
		sum.Calls, sum.Dropped = sum.Calls+e.Calls, sum.Dropped+e.Dropped
		sum.Gaps = append(sum.Gaps, e.Gaps[:min(len(e.Gaps), mostGaps)]...)
		if e.Ended == "" {
			sum.Ended = ""
		}
	}
	s.latest, s.sum = next, &sum
}
