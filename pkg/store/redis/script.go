package redis

import (
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// takeSource documents the formats that this file writes and reads.
//
//go:embed take.lua
var takeSource string

// formatVersion is part of every key's name. It changes with the stored format.
const formatVersion = "1:"

// A call is one run of the script, for jobs of one slot.
type call struct {
	jobs  []*job
	names []byte               // of the keys, all of one length
	index map[store.Key]uint16 // from 1, as in Lua
	input []byte
	run   run // that the input ends with, if any
	args  []any
	cmd   *goredis.Cmd
}

func newCall() *call { return &call{index: map[store.Key]uint16{}} }

func (c *call) reset() {
	c.jobs, c.names, c.input = c.jobs[:0], c.names[:0], c.input[:0]
	c.run = run{}
	clear(c.index)
}

// command returns the call as EVALSHA with a digest, or as EVAL with the source.
func (c *call) command(ctx context.Context, now func() time.Time, verb, script string) *goredis.Cmd {
	c.args = append(c.args[:0], verb, script, len(c.index))
	for name := range slices.Chunk(c.names, len(c.names)/len(c.index)) {
		c.args = append(c.args, name)
	}
	if c.args = append(c.args, c.input); now != nil {
		c.args = append(c.args, now().UnixMicro())
	}
	c.cmd = goredis.NewCmd(ctx, c.args...)
	return c.cmd
}

// add appends a job. near is about Redis's time, for calendar windows.
func (c *call) add(s *Store, j *job, near bucket.Instant) {
	c.jobs = append(c.jobs, j)
	buckets := j.buckets
	if b := &buckets[0]; len(buckets) == 1 && b.Limit.Algorithm == bucket.TokenBucket && b.Cost > 0 && b.Lease == 0 && chargeMode(b) == whenAllowed {
		c.addToRun(s, b)
		return
	}
	c.run = run{}
	in := binary.LittleEndian.AppendUint16(c.input, uint16(len(buckets)))
	for i := range buckets {
		b, l := &buckets[i], buckets[i].Limit
		in = append(in, byte(l.Algorithm), byte(l.Align), flag(b.Shadow), chargeMode(b))
		in = binary.LittleEndian.AppendUint16(in, c.keyIndex(s, b))
		extra := float64(b.Lease)
		if b.Cost < 0 {
			extra = float64(b.Window)
		}
		in = appendFloats(in, l.Count, float64(l.Period.Microseconds()), float64(l.Capacity()), costFloat(b.Cost), extra)
		if l.Align == bucket.Calendar {
			start, end := l.CalendarWindow(near)
			_, next := l.CalendarWindow(end)
			in = appendFloats(in, float64(start), float64(end), float64(next))
		}
	}
	c.input = in
}

// The script's modes of charging.
const (
	whenAllowed byte = iota
	shared
	always
	spared
)

func chargeMode(b *store.Bucket) byte {
	switch {
	case b.Always && b.Spared:
		return spared
	case b.Always:
		return always
	case b.Shared:
		return shared
	}
	return whenAllowed
}

// A run is requests in a row that each charge one token bucket, at one cost and limit.
type run struct {
	limit    bucket.Limit
	cost     int64
	requests uint16
	start    int // in the input
}

// addToRun relies on a call with several jobs having fewer than 256 keys.
func (c *call) addToRun(s *Store, b *store.Bucket) {
	if l := b.Limit; c.run.limit != *l || c.run.cost != b.Cost {
		c.run = run{limit: *l, cost: b.Cost, start: len(c.input) + 2}
		c.input = appendFloats(append(c.input, 0, 0, 0, 0), l.Count, float64(l.Period.Microseconds()), float64(l.Capacity()), costFloat(b.Cost))
	}
	c.run.requests++
	binary.LittleEndian.PutUint16(c.input[c.run.start:], c.run.requests)
	c.input = append(c.input, byte(c.keyIndex(s, b)))
}

// costFloat keeps the one cost that would round down to the largest capacity above it.
func costFloat(cost int64) float64 {
	if cost == bucket.MaxCount+1 {
		cost++
	}
	return float64(cost)
}

func (c *call) keyIndex(s *Store, b *store.Bucket) uint16 {
	i, ok := c.index[b.Key]
	if !ok {
		i = uint16(len(c.index) + 1)
		c.index[b.Key], c.names = i, s.appendKeyName(c.names, b)
	}
	return i
}

// appendKeyName appends the prefix, the format's version, on a Cluster a hash tag, and the key.
func (s *Store) appendKeyName(dst []byte, b *store.Bucket) []byte {
	dst = append(append(dst, s.opts.Prefix...), formatVersion...)
	if s.cluster {
		tag := hashTag(b.Group)
		dst = append(append(append(dst, '{'), tag[:]...), '}')
	}
	return base64.RawURLEncoding.AppendEncode(dst, b.Key[:])
}

// hashTag spells 24 bits of a group, which is plenty to reach every slot.
func hashTag(group uint32) (tag [4]byte) {
	base64.RawURLEncoding.Encode(tag[:], []byte{byte(group>>24 ^ group>>16), byte(group >> 8), byte(group)})
	return tag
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

// The script's verdicts, other than a plain fit.
const (
	exceeded = 1
	leased   = 2
)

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
		verdict := r.byte()
		b.Result = store.Result{Now: r.now, Exceeded: verdict == exceeded}
		if verdict == leased {
			b.Leased = int64(r.float())
		}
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
