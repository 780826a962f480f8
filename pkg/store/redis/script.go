package redis

import (
	_ "embed"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// takeSource documents the formats that this file writes and reads.
//
//go:embed take.lua
var takeSource string

// formatVersion is part of every key's name. It changes with the stored format.
const formatVersion = "1:"

// A call is the input of one run of the script.
type call struct {
	keys  []store.Key
	index map[store.Key]uint16 // from 1, as in Lua
	input []byte
}

func (c *call) reset() {
	c.keys, c.input = c.keys[:0], c.input[:0]
	clear(c.index)
}

// add appends a request. near is about Redis's time, for calendar windows.
func (c *call) add(buckets []store.Bucket, near bucket.Instant) {
	in := binary.LittleEndian.AppendUint16(c.input, uint16(len(buckets)))
	for i := range buckets {
		b, l := &buckets[i], buckets[i].Limit
		in = append(in, byte(l.Algorithm), byte(l.Align), flag(b.Shadow), flag(b.Always))
		in = binary.LittleEndian.AppendUint16(in, c.keyIndex(b.Key))
		in = appendFloats(in, l.Count, float64(l.Period.Microseconds()), float64(l.Capacity()), costFloat(b.Cost), float64(b.Window))
		if l.Align == bucket.Calendar {
			start, end := l.CalendarWindow(near)
			_, next := l.CalendarWindow(end)
			in = appendFloats(in, float64(start), float64(end), float64(next))
		}
	}
	c.input = in
}

// costFloat keeps the one cost that would round down to the largest capacity above it.
func costFloat(cost int64) float64 {
	if cost == bucket.MaxCount+1 {
		cost++
	}
	return float64(cost)
}

func (c *call) keyIndex(key store.Key) uint16 {
	i, ok := c.index[key]
	if !ok {
		if c.index == nil {
			c.index = map[store.Key]uint16{}
		}
		c.keys = append(c.keys, key)
		i = uint16(len(c.keys))
		c.index[key] = i
	}
	return i
}

func appendKeyName(dst []byte, prefix string, key store.Key) []byte {
	return base64.RawURLEncoding.AppendEncode(append(dst, prefix...), key[:])
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func appendFloats(dst []byte, values ...float64) []byte {
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
	}
	return dst
}

var errShortReply = errors.New("the script's reply is too short")

// A reply reads the script's result, request by request.
type reply struct {
	rest string
	now  bucket.Instant
	err  error
}

func newReply(text string, err error) reply {
	r := reply{rest: text, err: err}
	r.now = bucket.Instant(r.float())
	return r
}

// fill sets the results of the next request's buckets.
func (r *reply) fill(buckets []store.Bucket) {
	for i := range buckets {
		b := &buckets[i]
		b.Result = store.Result{Now: r.now, Exceeded: r.byte() == 1}
		b.State = bucket.State{At: bucket.Instant(r.float()), Spent: r.float(), Carry: r.float()}
		if b.Limit.Algorithm == bucket.SlidingWindowLog {
			for range r.byte() {
				b.State.Log = append(b.State.Log, bucket.LogEntry{At: bucket.Instant(r.float()), Cost: r.float()})
			}
		}
		if r.err != nil {
			b.Result = store.Result{Err: r.err}
		}
	}
}

func (r *reply) next(n int) (field [8]byte) {
	if len(r.rest) >= n {
		r.rest = r.rest[copy(field[:n], r.rest):]
	} else if r.err == nil {
		r.err = errShortReply
	}
	return field
}

func (r *reply) byte() byte { return r.next(1)[0] }

func (r *reply) float() float64 {
	field := r.next(8)
	return math.Float64frombits(binary.LittleEndian.Uint64(field[:]))
}
