package fleet

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"sync"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A message is, in little-endian order and with times in microseconds:
//
//	version (1 byte), sender (8), the sender's uptime (8), then batches
//	batch:  number (8), count (2), then that many reports
//	report: wireReport, then the name of the calendar's time zone,
//	        and for an anchored window the anchor (8) and its months (1)
const (
	wireVersion = 1
	headerSize  = 1 + 8 + 8
	batchSize   = 8 + 2
	reportSize  = 16 + 4 + 3 + 6*8
	anchorSize  = 8 + 1
)

type wireReport struct {
	Key                                  [16]byte
	Group                                uint32
	Algorithm, Align, ZoneSize           uint8
	Count                                float64
	Period, Burst, Window, Amount, Since int64
}

// A senderID is new at each start, so a restarted sender's numbers meet no old ones.
type senderID uint64

func newSenderID() senderID {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return senderID(binary.LittleEndian.Uint64(random[:]))
}

type message struct {
	sender  senderID
	uptime  time.Duration
	batches []batch
}

// A batch never changes once it has its number. Numbers start at 1.
type batch struct {
	number  uint64
	reports []spending
}

func (s *spending) zoneName() string {
	if s.limit.Zone == nil {
		return ""
	}
	return s.limit.Zone.String()
}

func (s *spending) wireSize() int {
	size := reportSize + len(s.zoneName())
	if s.limit.Align == bucket.Anchored {
		size += anchorSize
	}
	return size
}

func header(sender senderID, uptime time.Duration) []byte {
	dst := binary.LittleEndian.AppendUint64([]byte{wireVersion}, uint64(sender))
	return binary.LittleEndian.AppendUint64(dst, uint64(uptime.Microseconds()))
}

func (b batch) encode() []byte {
	dst := binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint64(nil, b.number), uint16(len(b.reports)))
	for _, s := range b.reports {
		l, zone := s.limit, s.zoneName()
		dst, _ = binary.Append(dst, binary.LittleEndian, wireReport{ // fails only for a type of no fixed size
			s.key, s.group, uint8(l.Algorithm), uint8(l.Align), uint8(len(zone)),
			l.Count, l.Period.Microseconds(), l.Burst, int64(s.window), s.amount, s.since.Microseconds(),
		})
		dst = append(dst, zone...)
		if l.Align == bucket.Anchored {
			dst = append(binary.LittleEndian.AppendUint64(dst, uint64(l.Anchor)), uint8(l.Months))
		}
	}
	return dst
}

var errTruncated = errors.New("the message is cut short")

// A decoder reads messages. It keeps the time zones that they name.
type decoder struct{ zones sync.Map }

// decode accepts a message whole or not at all.
func (d *decoder) decode(data []byte) (m message, err error) {
	if len(data) < headerSize {
		return m, errTruncated
	}
	if data[0] != wireVersion {
		return m, fmt.Errorf("the message has version %d, and this Weir reads %d", data[0], wireVersion)
	}
	uptime := int64(binary.LittleEndian.Uint64(data[9:]))
	if uptime < 0 || uptime > (100*bucket.Year).Microseconds() {
		return m, errors.New("the message has an impossible time")
	}
	m.sender, m.uptime = senderID(binary.LittleEndian.Uint64(data[1:])), time.Duration(uptime)*time.Microsecond
	for data = data[headerSize:]; len(data) > 0; {
		if len(data) < batchSize {
			return m, errTruncated
		}
		b, count := batch{number: binary.LittleEndian.Uint64(data)}, int(binary.LittleEndian.Uint16(data[8:]))
		if data = data[batchSize:]; b.number == 0 || b.number > bucket.MaxCount || len(data) < count*reportSize {
			return m, errors.New("a batch has an impossible number or size")
		}
		b.reports = make([]spending, count)
		for i := range b.reports {
			if b.reports[i], data, err = d.decodeReport(data, uptime); err != nil {
				return m, err
			}
		}
		m.batches = append(m.batches, b)
	}
	return m, nil
}

func (d *decoder) decodeReport(data []byte, uptime int64) (s spending, rest []byte, err error) {
	if len(data) < reportSize || len(data) < reportSize+int(data[22]) {
		return s, nil, errTruncated
	}
	// By hand, because a large fleet sends thousands a second.
	number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(data[23+8*i:])) }
	r := wireReport{
		[16]byte(data), binary.LittleEndian.Uint32(data[16:]), data[20], data[21], data[22],
		math.Float64frombits(uint64(number(0))), number(1), number(2), number(3), number(4), number(5),
	}
	if !r.possible(uptime) {
		return s, nil, errors.New("a report has an impossible limit, amount or time")
	}
	s = spending{key: r.Key, group: r.Group, window: bucket.Instant(r.Window), amount: r.Amount, since: time.Duration(r.Since) * time.Microsecond}
	s.limit = bucket.Limit{
		Algorithm: bucket.Algorithm(r.Algorithm), Align: bucket.Align(r.Align),
		Count: r.Count, Period: time.Duration(r.Period) * time.Microsecond, Burst: r.Burst,
	}
	end := reportSize + int(r.ZoneSize)
	rest = data[end:]
	if s.limit.Align == bucket.Anchored {
		if len(rest) < anchorSize {
			return s, nil, errTruncated
		}
		s.limit.Anchor, s.limit.Months = bucket.Instant(binary.LittleEndian.Uint64(rest)), int(rest[anchorSize-1])
		rest = rest[anchorSize:]
	}
	if s.limit.Align >= bucket.Calendar && s.limit.Validate() != nil {
		return s, nil, errors.New("a report has a period or an anchor that the calendar does not have")
	}
	s.limit.Zone, err = d.zone(string(data[reportSize:end]))
	return s, rest, err
}

func (r *wireReport) possible(uptime int64) bool {
	algorithm, align := bucket.Algorithm(r.Algorithm), bucket.Align(r.Align)
	return algorithm <= bucket.SlidingWindowLog && align <= bucket.Anchored &&
		(align == bucket.Epoch || algorithm == bucket.FixedWindow) &&
		r.Count >= 0 && r.Count <= bucket.MaxCount && r.Burst >= 0 && r.Burst <= bucket.MaxCount &&
		r.Period >= bucket.MinPeriod.Microseconds() && r.Period <= bucket.MaxPeriod.Microseconds() &&
		r.Amount >= -bucket.MaxCost && r.Amount <= bucket.MaxCost && r.Since >= 0 && r.Since <= uptime
}

func (d *decoder) zone(name string) (*time.Location, error) {
	if name == "" {
		return nil, nil
	}
	if zone, ok := d.zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, errors.New("a report has an unknown time zone")
	}
	if filepath.Clean(name) == name { // which bounds the names to those of real zones
		d.zones.Store(name, zone)
	}
	return zone, nil
}
