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
	return fmt.Appendf(dst, `%s%s,"time":%q}`+"\n", StatusPrefix, text, at.UTC().Format(time.RFC3339))
}

// An Encoder writes calls by hand, because one replica does this for the whole fleet, and package json takes longer than a decision.
type Encoder struct {
	second int64
	start  []byte // of the lines of that second
}

// AppendCall appends a call as one line. Its time always has six decimals, so that lines can be sorted as text.
func (e *Encoder) AppendCall(dst []byte, c *Call) []byte {
	if second := c.Time.Unix(); second != e.second || e.start == nil {
		e.second, e.start = second, c.Time.UTC().AppendFormat(append(e.start[:0], `{"time":"`...), "2006-01-02T15:04:05")
	}
	dst = append(dst, e.start...)
	point := len(dst)
	dst = strconv.AppendInt(dst, 1e6+int64(c.Time.Nanosecond()/1e3), 10)
	dst[point] = '.' // in place of the leading 1, which has kept the zeros
	dst = appendString(append(dst, `Z","domain":`...), c.Domain)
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
