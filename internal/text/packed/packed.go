// Package packed writes words and descriptors as bytes that read back in only one way.
package packed

import (
	"encoding/binary"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// AppendWord appends a string with its length before it, so that CutWord can find its end.
func AppendWord(dst []byte, word string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(word))), word...)
}

// CutWord reads the first word of text. If that is malformed, both results are empty.
func CutWord(text []byte) (word string, rest []byte) {
	length, n := binary.Uvarint(text)
	if n <= 0 || length > uint64(len(text)-n) {
		return "", nil
	}
	end := n + int(length)
	return string(text[n:end]), text[end:]
}

// Entries reads words in pairs of a key and its value.
func Entries(text []byte) (entries []rules.Entry) {
	for len(text) > 0 {
		var e rules.Entry
		e.Key, text = CutWord(text)
		e.Value, text = CutWord(text)
		entries = append(entries, e)
	}
	return entries
}
