package redisstore

import (
	"context"
	_ "embed"
	"encoding/binary"
	"math"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// The script's two files document the records that this file writes.
var (
	//go:embed take.lua
	takeFile string
	//go:embed holds.lua
	holdsFile string

	takeSource = strings.Replace(takeFile, "--[[holds.lua]]", holdsFile, 1)
)

// A script is a form of takeSource, and the digest by which Redis knows it.
type script struct{ source, digest string }

func newScript(source string) script { return script{source, goredis.NewScript(source).Hash()} }

// callKeys is about the most keys in one call, because Redis does nothing else while a script runs.
const callKeys = 64

// A call is one run of the script, for jobs of one node.
type call struct {
	jobs       []*job
	spans      bool                 // its jobs lie in several slots of a Cluster
	names      []byte               // of the keys, one after another
	ends       []int                // of each name
	index      map[store.Key]uint16 // the place of each bucket's key among them, from 1 as in Lua
	holdsIndex map[store.Key]uint16 // and of the key of its holds
	input      []byte
	run        run // that the input ends with, if any
	args       []any
	cmd        *goredis.Cmd
}

func newCall() *call { return &call{index: map[store.Key]uint16{}, holdsIndex: map[store.Key]uint16{}} }

func (c *call) reset() {
	c.jobs = c.jobs[:0]
	c.names, c.ends = c.names[:0], c.ends[:0]
	c.input = c.input[:0]
	c.run, c.spans = run{}, false
	clear(c.index)
	clear(c.holdsIndex)
}

// A reach says which jobs may share a call.
type reach int

const (
	oneKey  reach = iota // where keys lie apart
	oneSlot              // which on a single server is all
	oneNode              // on a Cluster that allows it (span.go)
)

func (c *call) hasRoomFor(j *job, r reach) bool {
	first := c.jobs[0]
	switch {
	case j.alone || first.alone || j.asking != first.asking || len(c.ends)+len(j.part.Buckets) > callKeys:
		return false
	case r == oneKey:
		return j.firstKey() == first.firstKey()
	}
	return j.slot == first.slot || r == oneNode && !j.asking
}

// command returns the call as EVALSHA, or with the source as EVAL.
func (c *call) command(ctx context.Context, s *Store, now func() time.Time, withSource bool) *goredis.Cmd {
	form := &s.plain
	if c.spans {
		form = &s.spanning
	}
	c.args = append(c.args[:0], "evalsha", form.digest)
	if withSource {
		c.args[0], c.args[1] = "eval", form.source
	}
	var clock any = ""
	if now != nil {
		clock = now().UnixMicro()
	}
	declared := len(c.ends)
	if c.spans {
		declared = 0
	}
	c.args = append(c.args, declared)
	start := 0
	for _, end := range c.ends {
		c.args = append(c.args, c.names[start:end])
		start = end
	}
	c.args = append(c.args, c.input, clock)
	c.cmd = goredis.NewCmd(ctx, c.args...)
	return c.cmd
}

func (c *call) scriptMissing() bool { return goredis.HasErrorPrefix(c.cmd.Err(), "NOSCRIPT") }

// add appends a job. near is about Redis's time, which only calendar windows need.
func (c *call) add(s *Store, j *job, near bucket.Instant) {
	c.jobs = append(c.jobs, j)
	c.spans = c.spans || j.slot != c.jobs[0].slot
	if isPlainSpend(j.part) {
		c.addToRun(s, &j.part.Buckets[0])
		return
	}
	c.run = run{}
	c.input = binary.LittleEndian.AppendUint16(c.input, uint16(len(j.part.Buckets)))
	c.input = append(c.input, oneIf(j.part.AlreadyRefused))
	for i := range j.part.Buckets {
		c.addCharge(s, &j.part.Buckets[i], near)
	}
}

// addCharge appends a CHARGE record. It carries its kind's terms, so that the
// table of kinds exists only once, in package store.
func (c *call) addCharge(s *Store, b *store.Bucket, near bucket.Instant) {
	l, terms := b.Limit, b.Terms()
	c.input = binary.LittleEndian.AppendUint16(c.input, c.keyIndex(s, b))
	c.input = append(c.input, byte(l.Algorithm), byte(l.Align), byte(b.Kind()))
	c.input = append(c.input, oneIf(terms.PaidIfRefused), oneIf(terms.PaidIfExceeded), oneIf(terms.CanRefuse), byte(terms.Depth))
	c.input = appendLimitAndCost(c.input, b)
	if b.Cost < 0 || b.Kind() == store.LateSpend {
		c.input = appendFloats(c.input, float64(b.Window))
	} else {
		c.input = appendFloats(c.input, float64(b.Lease))
	}
	if l.Align == bucket.Calendar || l.Align == bucket.Anchored {
		c.addBounds(l, near)
	}
	if b.Kind().Holds() {
		c.input = binary.LittleEndian.AppendUint16(c.input, c.holdsKeyIndex(s, b))
		c.input = append(c.input, b.Holder.Ticket[:]...)
		c.input = appendFloats(c.input, float64(b.Holder.MaxHold.Microseconds()))
	}
}

// addBounds appends the windows around near, since Lua knows no calendar. The script picks one by Redis's clock.
func (c *call) addBounds(l *bucket.Limit, near bucket.Instant) {
	start, end := l.CalendarWindow(near)
	_, next := l.CalendarWindow(end)
	if l.Align == bucket.Anchored {
		previous, _ := l.CalendarWindow(start - 1)
		c.input = appendFloats(append(c.input, oneIf(l.Anchor != 0)), float64(previous))
	}
	c.input = appendFloats(c.input, float64(start), float64(end), float64(next))
}

// A run is plain Spends in a row, all with the same limit and cost. Most traffic
// is such, and the script decides it much faster than charges in general.
type run struct {
	limit    bucket.Limit
	cost     int64
	requests uint16
	countAt  int // where in the input the number of requests stands
}

// isPlainSpend reports whether a request is one Spend on a token bucket, and nothing more.
func isPlainSpend(req store.Request) bool {
	b := &req.Buckets[0]
	return len(req.Buckets) == 1 && !req.AlreadyRefused &&
		b.Kind() == store.Spend && b.Scope() == store.Regional &&
		b.Limit.Algorithm == bucket.TokenBucket && b.Cost > 0 && b.Lease == 0
}

// addToRun names b's key in one byte, which is enough because callKeys is less than 256.
func (c *call) addToRun(s *Store, b *store.Bucket) {
	if c.run.limit != *b.Limit || c.run.cost != b.Cost {
		c.input = binary.LittleEndian.AppendUint16(c.input, 0) // a request of no buckets starts a run
		c.run = run{limit: *b.Limit, cost: b.Cost, countAt: len(c.input)}
		c.input = binary.LittleEndian.AppendUint16(c.input, 0)
		c.input = appendLimitAndCost(c.input, b)
	}
	c.run.requests++
	binary.LittleEndian.PutUint16(c.input[c.run.countAt:], c.run.requests)
	c.input = append(c.input, byte(c.keyIndex(s, b)))
}

// keyIndex returns the place of b's key in KEYS, and adds the key if it is new.
func (c *call) keyIndex(s *Store, b *store.Bucket) uint16 {
	i, known := c.index[b.Key]
	if !known {
		i = c.endName(s.appendKeyName(c.names, b))
		c.index[b.Key] = i
	}
	return i
}

// holdsKeyIndex is keyIndex for the key of b's holds. A concurrent limit has nothing else, so needs no second key.
func (c *call) holdsKeyIndex(s *Store, b *store.Bucket) uint16 {
	if b.Limit.Algorithm == bucket.Concurrent {
		return c.keyIndex(s, b)
	}
	i, known := c.holdsIndex[b.Key]
	if !known {
		i = c.endName(s.appendHoldsKeyName(c.names, b))
		c.holdsIndex[b.Key] = i
	}
	return i
}

// endName takes the names with one more, and returns its place.
func (c *call) endName(names []byte) uint16 {
	c.names, c.ends = names, append(c.ends, len(names))
	return uint16(len(c.ends))
}

func appendLimitAndCost(dst []byte, b *store.Bucket) []byte {
	l, cost := b.Limit, b.Cost
	if cost == bucket.MaxCount+1 {
		cost++ // as a float it would round down to the largest capacity, and fit
	}
	return appendFloats(dst, l.Count, float64(l.Period.Microseconds()), float64(l.Capacity()), float64(cost))
}

func oneIf(set bool) byte {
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
