package recording

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// StatusPrefix starts each line that AppendStatus writes, and none of AppendCall's.
const StatusPrefix = `{"recording":`

// AppendStatus appends a status as one line.
func AppendStatus(dst []byte, s Status, at time.Time) []byte {
	text, _ := json.Marshal(s) // it has only plain fields
	return appendTime(append(append(append(dst, StatusPrefix...), text...), ','), at, "}\n")
}

// AppendCall appends a call as one line. It is written by hand because one
// replica does this for the whole fleet, and encoding/json takes longer than a decision.
func AppendCall(dst []byte, c *Call) []byte {
	dst = appendString(appendTime(append(dst, '{'), c.Time, `,"domain":`), c.Domain)
	dst = append(dst, `,"descriptors":[`...)
	for i := range c.Descriptors {
		dst = appendDescriptor(appendComma(dst, i), &c.Descriptors[i])
	}
	dst = append(dst, ']')
	if c.Cost != 0 {
		dst = strconv.AppendUint(append(dst, `,"hits_addend":`...), c.Cost, 10)
	}
	if c.Ticket != "" {
		dst = appendString(append(dst, `,"ticket":`...), c.Ticket)
	}
	if c.Refused {
		dst = append(dst, `,"refused":true`...)
	}
	return append(dst, "}\n"...)
}

func appendDescriptor(dst []byte, d *limiter.Descriptor) []byte {
	dst = append(dst, `{"entries":[`...)
	for i, e := range d.Entries {
		dst = appendString(append(appendComma(dst, i), `{"key":`...), e.Key)
		dst = append(appendString(append(dst, `,"value":`...), e.Value), '}')
	}
	dst = append(dst, ']')
	if d.HasCost {
		dst = strconv.AppendUint(append(dst, `,"hits_addend":`...), d.Cost, 10)
	}
	if d.Refund {
		dst = append(dst, `,"is_negative_hits":true`...)
	}
	if d.Override != nil {
		dst = envoy.AppendOverrideJSON(append(dst, `,"limit":`...), *d.Override)
	}
	return append(dst, '}')
}

func appendComma(dst []byte, index int) []byte {
	if index == 0 {
		return dst
	}
	return append(dst, ',')
}

func appendTime(dst []byte, t time.Time, after string) []byte {
	return append(append(t.UTC().AppendFormat(append(dst, `"time":"`...), time.RFC3339Nano), '"'), after...)
}

// appendString writes a byte that is not UTF-8 as U+FFFD and its number, so that values which differ only in such bytes stay apart.
func appendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(text); {
		if b := text[i]; b >= ' ' && b < 0x7f && b != '"' && b != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		dst = append(dst, text[start:i]...)
		switch {
		case r == utf8.RuneError && size == 1:
			dst = fmt.Appendf(dst, `\ufffd%02x`, text[i])
		case r == '"' || r == '\\' || r <= 0xffff && !strconv.IsGraphic(r):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = append(dst, text[i:i+size]...)
		}
		i += size
		start = i
	}
	return append(append(dst, text[start:]...), '"')
}
