package capture

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A chunk is a label and some packed calls, encrypted together.
type label struct {
	Replica   string    `json:"replica"`
	Since     time.Time `json:"since"`
	Sampled   int64     `json:"sampled"` // calls up to the end of this chunk, also those that were dropped
	SampledBy []string  `json:"sampled_by,omitempty"`
	Last      bool      `json:"last,omitempty"`
}

func keyKind() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

func seal(key hpke.PublicKey, l label, calls []byte) ([]byte, error) {
	text, err := json.Marshal(l)
	if err != nil {
		return nil, err
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES128GCM(), nil, append(packed.AppendWord(nil, string(text)), calls...))
}

func unseal(key hpke.PrivateKey, chunk []byte) (l label, calls []byte, err error) {
	plain, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES128GCM(), nil, chunk)
	if err != nil {
		return l, nil, err
	}
	text, calls := packed.CutWord(plain)
	return l, calls, json.Unmarshal([]byte(text), &l)
}

// The flags of a packed descriptor.
const (
	hasCost = 1 << iota
	isRefund
	hasOverride
)

func flagIf(on bool, flag uint64) uint64 {
	if on {
		return flag
	}
	return 0
}

func packCall(dst []byte, at time.Time, req *limiter.Request, d *limiter.Decision) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(at.UnixNano()))
	dst = packed.AppendWord(packed.AppendWord(dst, req.Domain), d.Hold.Ticket())
	dst = packNumbers(dst, flagIf(!d.Allowed(), 1), req.Cost, uint64(len(req.Descriptors)))
	for i := range req.Descriptors {
		one := &req.Descriptors[i]
		flags := flagIf(one.HasCost, hasCost) | flagIf(one.Refund, isRefund) | flagIf(one.Override != nil, hasOverride)
		dst = packNumbers(dst, flags, one.Cost, uint64(len(one.Entries)))
		if o := one.Override; o != nil {
			dst = packNumbers(dst, uint64(o.Count), uint64(o.Period))
		}
		for _, e := range one.Entries {
			dst = packed.AppendWord(packed.AppendWord(dst, e.Key), e.Value)
		}
	}
	return dst
}

func packNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

var errMalformed = errors.New("a chunk is malformed")

// unpackCalls passes each call to visit, which may change it but must not keep it.
func unpackCalls(data []byte, visit func(*recording.Call)) error {
	u := unpacker{data: data, text: string(data)}
	var c recording.Call
	for u.at < len(data) {
		if u.call(&c); u.broken {
			return errMalformed
		}
		visit(&c)
	}
	return nil
}

// An unpacker cuts its strings from one copy of the data, to save allocations.
type unpacker struct {
	data   []byte
	text   string
	at     int
	broken bool
}

func (u *unpacker) call(c *recording.Call) {
	if u.broken = len(u.data)-u.at < 8; u.broken {
		return
	}
	c.Time = time.Unix(0, int64(binary.LittleEndian.Uint64(u.data[u.at:])))
	u.at += 8
	c.Domain, c.Ticket, c.Refused, c.Cost = u.word(), u.word(), u.number() != 0, u.number()
	c.Descriptors = resized(c.Descriptors, u.count())
	for i := range c.Descriptors {
		d, flags := &c.Descriptors[i], u.number()
		*d = limiter.Descriptor{HasCost: flags&hasCost != 0, Refund: flags&isRefund != 0, Cost: u.number(), Entries: resized(d.Entries, u.count())}
		if flags&hasOverride != 0 {
			d.Override = &limiter.Override{Count: uint32(u.number()), Period: time.Duration(u.number())}
		}
		for j := range d.Entries {
			d.Entries[j] = rules.Entry{Key: u.word(), Value: u.word()}
		}
	}
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (u *unpacker) number() uint64 {
	n, size := binary.Uvarint(u.data[u.at:])
	u.at, u.broken = u.at+max(size, 0), u.broken || size <= 0
	return n
}

// count reads a number of items, each of which takes at least a byte.
func (u *unpacker) count() int {
	n := u.number()
	if u.broken = u.broken || n > uint64(len(u.data)-u.at); u.broken {
		return 0
	}
	return int(n)
}

func (u *unpacker) word() string {
	length := u.count()
	u.at += length
	return u.text[u.at-length : u.at]
}
