package redisstore

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// The script's verdicts on a charge, other than that it simply fits.
const (
	exceeded = 1
	leased   = 2
)

var errShortReply = errors.New("the script's reply is too short")

// A reply reads the script's result, request by request. take.lua documents its format.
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

// fill sets the results of the next request.
func (r *reply) fill(req store.Request) {
	for i := range req.Buckets {
		b := &req.Buckets[i]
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
		if b.Kind().Holds() {
			b.HoldResult = store.HoldResult{Net: int64(r.float()), Lapsed: r.byte(), Found: store.Found(r.byte())}
		}
		if r.err != nil {
			b.Result = store.Result{Err: r.err}
		}
	}
	allornothing.MarkPaid(req)
}

// next returns the next n bytes, or zeros and sets r.err if there are too few.
func (r *reply) next(n int) (field [8]byte) {
	if len(r.rest) >= n {
		copy(field[:n], r.rest)
		r.rest = r.rest[n:]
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
