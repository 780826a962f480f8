package bench

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// maxOpen is the usual number of calls in flight on one connection.
const maxOpen = 64

// A link is one HTTP/2 connection that calls ShouldRateLimit. It speaks frames,
// on one goroutine, so that the load takes little from the service beside it.
type link struct {
	conn    net.Conn
	in      *bufio.Reader
	out     *bufio.Writer
	frames  *http2.Framer
	headers *hpack.Encoder
	block   bytes.Buffer
	stream  uint32
	window  int // bytes that the service will still take
	open    map[uint32]*openCall
	most    int // of open
	allowed int // calls so far

	// report, if set, makes the report that follows a request, from its message and its answer.
	report  func(request, answer []byte) ([]byte, error)
	reports [][]byte // that are yet to be sent
}

type openCall struct {
	message  []byte
	sent     time.Time // zero for a report
	answered bool
}

func dial(addr string, most int) (*link, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	l := &link{conn: conn, most: most, in: bufio.NewReaderSize(conn, 64<<10), out: bufio.NewWriterSize(conn, 64<<10)}
	l.stream, l.window, l.open = 1, 65535, map[uint32]*openCall{}
	l.frames, l.headers = http2.NewFramer(l.out, l.in), hpack.NewEncoder(&l.block)
	l.frames.SetReuseFrames()
	_, err = l.out.WriteString(http2.ClientPreface)
	return l, errors.Join(err, l.frames.WriteSettings(), l.frames.WriteWindowUpdate(0, 1<<30))
}

// run sends messages for so long, one every gap or with no gap as fast as
// answers come, and returns how long each call took. Reports are left out of that.
func (l *link) run(message func() []byte, length, gap time.Duration) (took []time.Duration, err error) {
	start := time.Now()
	for due, end := start, start.Add(length); ; {
		if err := l.sendReports(); err != nil {
			return nil, err
		}
		now := time.Now()
		for ; now.Before(end) && !due.After(now) && len(l.open) < l.most && l.window > 1024; due = due.Add(gap) {
			sent := now
			if gap > 0 && now.Sub(due) > 2*time.Millisecond {
				sent = due // later than a timer's grain: the service has held it up
			}
			if err := l.call(message(), sent); err != nil {
				return nil, err
			}
		}
		if !now.Before(end) && len(l.open)+len(l.reports) == 0 {
			return took, nil
		}
		wake := end.Add(5 * time.Second)
		if due.After(now) && now.Before(end) {
			wake = due
		}
		if err := errors.Join(l.out.Flush(), l.conn.SetReadDeadline(wake)); err != nil {
			return nil, err
		}
		if _, err := l.in.Peek(1); errors.Is(err, os.ErrDeadlineExceeded) && wake.Equal(due) {
			continue
		} else if err != nil {
			return nil, err
		}
		if took, err = l.readAll(took); err != nil {
			return nil, err
		}
	}
}

func (l *link) sendReports() error {
	for len(l.reports) > 0 && l.window > 1024 {
		if err := l.call(l.reports[0], time.Time{}); err != nil {
			return err
		}
		l.reports = l.reports[1:]
	}
	return nil
}

func (l *link) call(message []byte, sent time.Time) error {
	l.block.Reset()
	for _, h := range [][2]string{
		{":method", "POST"}, {":scheme", "http"}, {":authority", "weir"},
		{":path", "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"},
		{"content-type", "application/grpc"}, {"te", "trailers"}, {"grpc-timeout", "1S"},
	} {
		if err := l.headers.WriteField(hpack.HeaderField{Name: h[0], Value: h[1]}); err != nil {
			return err
		}
	}
	data := append(binary.BigEndian.AppendUint32(make([]byte, 1, 5+len(message)), uint32(len(message))), message...)
	id := l.stream
	l.stream, l.window, l.open[id] = id+2, l.window-len(data), &openCall{message: message, sent: sent}
	return errors.Join(
		l.frames.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: l.block.Bytes(), EndHeaders: true}),
		l.frames.WriteData(id, true, data))
}

// readAll reads the frames that have begun to arrive. A call that fails is an error.
func (l *link) readAll(took []time.Duration) ([]time.Duration, error) {
	err := l.conn.SetReadDeadline(time.Now().Add(5 * time.Second))
	for err == nil && l.in.Buffered() > 0 {
		var frame http2.Frame
		frame, err = l.frames.ReadFrame()
		switch f := frame.(type) {
		case *http2.DataFrame:
			err = l.readAnswer(l.open[f.StreamID], f.Data())
		case *http2.HeadersFrame:
			if c := l.open[f.StreamID]; f.StreamEnded() && c.answered {
				if !c.sent.IsZero() {
					took = append(took, time.Since(c.sent))
				}
				delete(l.open, f.StreamID)
			} else if f.StreamEnded() {
				err = errors.New("a call failed")
			}
		case *http2.WindowUpdateFrame:
			if f.StreamID == 0 {
				l.window += int(f.Increment)
			}
		case *http2.SettingsFrame:
			if !f.IsAck() {
				err = l.frames.WriteSettingsAck()
			}
		case *http2.PingFrame:
			err = l.frames.WritePing(true, f.Data)
		case *http2.RSTStreamFrame, *http2.GoAwayFrame:
			err = fmt.Errorf("the service sent %v", f.Header().Type)
		}
	}
	return took, err
}

func (l *link) readAnswer(c *openCall, data []byte) error {
	if c.answered {
		return nil
	}
	c.answered = true
	if bytes.HasPrefix(data[min(5, len(data)):], []byte{1 << 3, 1}) {
		l.allowed++ // after gRPC's five bytes, an answer starts with its code
	}
	if l.report == nil || c.sent.IsZero() {
		return nil
	}
	report, err := l.report(c.message, data)
	l.reports = append(l.reports, report)
	return err
}
