package rules

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\uFEFF"

// cleanText returns a file as UTF-8 with LF line ends and no byte order marks.
// If it was not valid UTF-8 it is lossy: U+FFFD stands for the bad bytes, which
// do no harm in a comment.
func cleanText(data []byte) (text []byte, lossy bool) {
	if wide := wideEncoding(data); wide != nil {
		if decoded, err := wide.NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	if lossy = !utf8.Valid(data); lossy {
		data = bytes.ToValidUTF8(data, []byte(string(utf8.RuneError)))
	}
	// Files that were joined have a mark inside.
	for _, swap := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n" + byteOrderMark, "\n"}} {
		if bytes.Contains(data, []byte(swap[0])) { // ReplaceAll always copies
			data = bytes.ReplaceAll(data, []byte(swap[0]), []byte(swap[1]))
		}
	}
	const dosEndOfFile = "\x1a"
	return bytes.TrimSuffix(bytes.TrimLeft(data, byteOrderMark), []byte(dosEndOfFile)), lossy
}

// wideEncoding tells UTF-16 and UTF-32 by their mark, or by the zeros of an
// ASCII first character. It returns nil for any other file.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 2 {
		return nil
	}
	littleEndian := data[0] == 0xFF && data[1] == 0xFE || data[0] != 0 && data[1] == 0
	switch {
	case bytes.HasPrefix(data, []byte{0, 0}):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case littleEndian && bytes.HasPrefix(data[2:], []byte{0, 0}):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case littleEndian:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0 || data[0] == 0xFE && data[1] == 0xFF:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
