package direct

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// A headerReader decodes one block of headers after another, in the same memory.
// The Framer could do that too, but its allocations cost as much as a whole call does here.
type headerReader struct {
	decoder  *hpack.Decoder
	maxBytes int
	last     *head
	// repeatable is the block that fields came from, if decoding it again would give the same and change nothing.
	repeatable []byte

	// These describe the current block.
	streamID   uint32
	endsStream bool
	fragments  []byte
	fields     []hpack.HeaderField
	size       int
	changed    bool // the fields may differ from those of last
}

func (h *headerReader) init(maxBytes int) {
	h.maxBytes, h.last = maxBytes, &head{malformed: true}
	h.decoder = hpack.NewDecoder(tableBytes, func(field hpack.HeaderField) {
		h.size += int(field.Size())
		if !h.tooLarge() {
			h.fields = append(h.fields, field)
		}
	})
}

func (h *headerReader) tooLarge() bool { return h.size > h.maxBytes }

func (h *headerReader) begin(f *http2.HeadersFrame) {
	h.streamID, h.endsStream = f.StreamID, f.StreamEnded()
}

// add takes a part of the block. A block that is somewhat too large is still
// decoded, so that it costs the client only that call, and not the connection.
func (h *headerReader) add(fragment []byte, last bool) error {
	if !last || h.fragments != nil {
		h.fragments = append(h.fragments, fragment...)
		fragment = h.fragments
	}
	if len(fragment) > 2*h.maxBytes {
		return errTooMuch
	}
	if !last {
		return nil
	}
	h.fragments = nil
	if len(fragment) > 0 && bytes.Equal(fragment, h.repeatable) {
		return nil
	}
	h.fields, h.size, h.changed, h.repeatable = h.fields[:0], 0, true, h.repeatable[:0]
	if _, err := h.decoder.Write(fragment); err != nil || h.decoder.Close() != nil {
		return http2.ConnectionError(http2.ErrCodeCompression)
	}
	if leavesTableAlone(fragment) {
		h.repeatable = append(h.repeatable, fragment...)
	}
	return nil
}

// leavesTableAlone reports whether a block certainly adds nothing to the decoder's table, which the decoder
// does not tell. It knows only the two short forms that Envoy sends from its second call on (RFC 7541, section 6).
func leavesTableAlone(block []byte) bool {
	for i := 0; i < len(block); i++ {
		switch first := block[i]; {
		case first >= 0x80 && first != 0xff: // the index of a whole field
		case first >= 0x01 && first < 0x0f && i+1 < len(block) && block[i+1]&0x7f != 0x7f:
			i += 1 + int(block[i+1]&0x7f) // the index of a name, and then a value that is not to be kept
		default:
			return false
		}
	}
	return true
}

// head returns what the current block says. Envoy sends the same one each time, which is read only once.
func (h *headerReader) head(method string) *head {
	if h.changed && !slices.Equal(h.fields, h.last.fields) {
		h.last = readHead(slices.Clone(h.fields), method)
	}
	h.changed = false
	return h.last
}

// A head is a request's headers. It never changes, so streams may share one.
type head struct {
	fields       []hpack.HeaderField
	method, path string
	timeout      time.Duration // 0 if there is none
	malformed    bool          // by the rules of HTTP/2
	regular      bool          // a call of the served method, with nothing odd about it
}

func readHead(fields []hpack.HeaderField, method string) *head {
	h := &head{fields: fields}
	isGRPC, odd := false, false
	for i, f := range fields {
		h.malformed = h.malformed || !mayFollow(f, fields[:i])
		switch f.Name {
		case ":method":
			h.method = f.Value
		case ":path":
			h.path = f.Value
		case "content-type":
			isGRPC = f.Value == "application/grpc" || f.Value == "application/grpc+proto"
		case "grpc-encoding":
			odd = odd || f.Value != "identity"
		case "grpc-timeout":
			h.timeout = readTimeout(f.Value)
			odd = odd || h.timeout == 0
		}
	}
	h.malformed = h.malformed || h.method == "" || h.path == ""
	h.regular = h.method == "POST" && h.path == method && isGRPC && !odd
	return h
}

// mayFollow reports whether a field is well formed, and may come after those before it.
func mayFollow(f hpack.HeaderField, before []hpack.HeaderField) bool {
	if !httpguts.ValidHeaderFieldValue(f.Value) {
		return false
	}
	switch f.Name {
	case ":method", ":scheme", ":authority", ":path": // they come first, and once each
		return !slices.ContainsFunc(before, func(b hpack.HeaderField) bool { return !b.IsPseudo() || b.Name == f.Name })
	case "connection":
		return false
	}
	return httpguts.ValidHeaderFieldName(f.Name) && f.Name == strings.ToLower(f.Name)
}

// readTimeout reads up to eight digits and a unit. It returns 0 for anything else.
func readTimeout(text string) time.Duration {
	const units, century = "numSMH", 100 * 365 * 24 * time.Hour
	if len(text) < 2 || len(text) > 9 {
		return 0
	}
	count, err := strconv.ParseUint(text[:len(text)-1], 10, 32)
	i := strings.IndexByte(units, text[len(text)-1])
	if err != nil || i < 0 {
		return 0
	}
	unit := [...]time.Duration{time.Nanosecond, time.Microsecond, time.Millisecond, time.Second, time.Minute, time.Hour}[i]
	return min(time.Duration(count), century/unit) * unit
}
