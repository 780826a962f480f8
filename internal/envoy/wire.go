package envoy

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// A tag is a field's number and wire type, as in 1<<3 | varint. All the
// fields in use have numbers below 16, so their tags take one byte.
const (
	varint    = 0
	fixed64   = 1
	delimited = 2
)

// wrappedValue is the only field of google.protobuf.UInt32Value and UInt64Value.
const wrappedValue = 1<<3 | varint

// A reader steps through the fields of one message. It works on offsets, so
// that a string field can be cut from a single copy of the whole input.
type reader struct {
	data     []byte // the outermost message
	pos, end int
	broken   bool // it stopped at bytes that are no field

	tag    uint64 // of the current field
	number uint64 // its value, if it is a varint
	start  int    // of its content, if it is delimited; it ends at pos
}

// next moves to the next field, and reports whether there is one.
func (r *reader) next() bool {
	if r.pos == r.end || r.broken {
		return false
	}
	rest := r.data[r.pos:r.end]
	number, kind, tagSize := protowire.ConsumeTag(rest)
	if tagSize < 0 {
		r.broken = true
		return false
	}
	var size int
	switch rest = rest[tagSize:]; kind {
	case protowire.VarintType:
		r.number, size = protowire.ConsumeVarint(rest)
	case protowire.BytesType:
		var content []byte
		content, size = protowire.ConsumeBytes(rest)
		r.start = r.pos + tagSize + size - len(content)
	default:
		size = protowire.ConsumeFieldValue(number, kind, rest)
	}
	r.tag = protowire.EncodeTag(number, kind)
	r.pos += tagSize + max(size, 0)
	r.broken = size < 0
	return !r.broken
}

// enter narrows r to the message in the current field, until leave is called
// with the result.
func (r *reader) enter() (outerEnd int) {
	outerEnd = r.end
	r.pos, r.end = r.start, r.pos
	return outerEnd
}

func (r *reader) leave(outerEnd int) { r.end = outerEnd }

// unwrap reads the current field as a wrapped integer. A wrapper that is
// repeated merges with the earlier one, whose value is given.
func (r *reader) unwrap(value uint64) uint64 {
	outer := r.enter()
	for r.next() {
		if r.tag == wrappedValue {
			value = r.number
		}
	}
	r.leave(outer)
	return value
}

// appendNumber appends a varint field, unless it has the default value.
func appendNumber(dst []byte, tag byte, n uint32) []byte {
	if n == 0 {
		return dst
	}
	return binary.AppendUvarint(append(dst, tag), uint64(n))
}

// appendString appends a string field. Envoy would drop the whole response
// over one byte that is not UTF-8, so such bytes are replaced.
func appendString(dst []byte, tag byte, s string) []byte {
	return appendValid(dst, tag, toValid(s))
}

func toValid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, string(utf8.RuneError))
}

// appendValid is appendString for text that is known to be UTF-8.
func appendValid[T string | []byte](dst []byte, tag byte, text T) []byte {
	return append(binary.AppendUvarint(append(dst, tag), uint64(len(text))), text...)
}

// begin opens a delimited field whose length is not yet known. Append its
// content, then call finish with start.
func begin(dst []byte, tag byte) (_ []byte, start int) {
	return append(dst, tag, 0), len(dst) + 2
}

// finish writes the length of the field opened at start, and makes room if
// that takes more than the one byte reserved.
func finish(dst []byte, start int) []byte {
	size := len(dst) - start
	if size < 0x80 {
		dst[start-1] = byte(size)
		return dst
	}
	var length [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(length[:], uint64(size))
	dst = append(dst, length[1:n]...)
	copy(dst[start+n-1:], dst[start:start+size])
	copy(dst[start-1:], length[:n])
	return dst
}
