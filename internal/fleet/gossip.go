package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	// DefaultBandwidth is the most bytes a second that a replica sends to all its peers together.
	DefaultBandwidth = 2_000_000

	maxReportAge = 5 * time.Second
	// maxWaiting is more reports than can go out in maxReportAge. Keeping
	// further ones would leave no room for a busy bucket's next spending.
	maxWaiting = 10_000
	// Each batch goes out in so many rounds, so that a lost packet loses nothing.
	copies = 3
	// packetSize fits any network, with room for encryption and headers, which take packetOverhead.
	packetSize, packetOverhead = 1200, 90
	// maxPackets bounds a round in a small fleet, whose bandwidth would allow a flood.
	maxPackets = 18
	// maxPacketRate is what a peer may send a second: twice what it should.
	maxPacketRate = 2 * 2 * maxPackets * float64(time.Second/interval)

	maxSenders = 4096
	senderLife = 10 * time.Minute
)

// Gossip tells every peer what this replica admitted alone, and charges what they tell.
type Gossip struct {
	id        senderID
	clock     Clock
	local     Charger
	embedded  bool
	bandwidth int
	tally     tally
	decoder   decoder
	counts    counter

	// Round's alone.
	numbered uint64
	rounds   [copies][][]byte // the encoded batches of the last rounds, newest first

	mu      sync.Mutex
	senders map[senderID]*sender
	lag     time.Duration
	lagAt   time.Duration
}

// NewGossip returns the gossip of a replica whose local buckets are charged by
// local. With Redis only what is decided without it is reported; on the embedded store, everything.
func NewGossip(local Charger, embedded bool, bandwidth int, clock Clock) *Gossip {
	return &Gossip{id: newSenderID(), clock: clock, local: local, embedded: embedded, bandwidth: bandwidth, senders: map[senderID]*sender{}}
}

// Note takes a request that has been decided.
func (g *Gossip) Note(req store.Request) {
	g.tally.note(req, g.clock.Uptime, func(b *store.Bucket) bool { return g.embedded || b.Err != nil })
}

// Round returns the packets to send to each of so many peers. Call it about every interval.
func (g *Gossip) Round(peers int) [][]byte {
	budget := g.bandwidth / int(time.Second/interval) / max(peers, 1)
	// A round's batches take a third of the budget, and at least one report: the rest is for copies.
	share := min(budget, maxPackets*packetSize) / copies
	share -= (share/packetSize + 1) * (packetOverhead + headerSize + batchSize)
	reports, stale := g.tally.take(max(share, reportSize+40), maxWaiting, g.clock.Uptime()-maxReportAge)

	copy(g.rounds[1:], g.rounds[:])
	g.rounds[0] = nil
	for len(reports) > 0 {
		n, size := 0, headerSize+batchSize
		for ; n < len(reports) && size+reports[n].wireSize() <= packetSize; n++ {
			size += reports[n].wireSize()
		}
		g.numbered++
		g.rounds[0], reports = append(g.rounds[0], batch{g.numbered, reports[:n]}.encode()), reports[n:]
	}

	var packets [][]byte
	sent, now := 0, g.clock.Uptime()
	for _, encoded := range slices.Concat(g.rounds[:]...) {
		if len(packets) == 0 || len(packets[len(packets)-1])+len(encoded) > packetSize {
			packets, sent = append(packets, header(g.id, now)), sent+packetOverhead+headerSize
		}
		packets[len(packets)-1], sent = append(packets[len(packets)-1], encoded...), sent+len(encoded)
	}
	g.counts.update(func(c *Counts) { c.SentBytes, c.Stale = c.SentBytes+uint64(sent*peers), c.Stale+uint64(stale) })
	return packets
}

// Receive charges what is new in a peer's packet. It does not keep the packet.
func (g *Gossip) Receive(packet []byte) {
	if len(packet) > packetSize {
		g.counts.update(func(c *Counts) { c.Rejected++ })
		return
	}
	m, err := g.decoder.decode(packet)
	if err != nil {
		g.counts.update(func(c *Counts) { c.Malformed++ })
		return
	}
	news, sentAt := g.admit(m)
	for _, b := range news {
		g.counts.charged(charge(context.Background(), g.local, b.reports, sentAt, maxReportAge, g.clock.Now()))
	}
}

// admit returns the batches that are new, and the sender's uptime now.
func (g *Gossip) admit(m message) (news []batch, sentAt time.Duration) {
	now := g.clock.Uptime()
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.senders[m.sender]
	if s == nil {
		if len(g.senders) >= maxSenders { // not before, as a forgotten sender's packet would count anew
			maps.DeleteFunc(g.senders, func(_ senderID, s *sender) bool { return now-s.heard > senderLife })
		}
		if len(g.senders) < maxSenders && m.sender != g.id {
			s = &sender{offset: now - m.uptime, heard: now}
			g.senders[m.sender] = s
		}
	}
	if s == nil || !s.pace.allows(maxPacketRate, now) {
		g.counts.update(func(c *Counts) { c.Rejected++ })
		return nil, 0
	}
	sentAt = s.uptime(m.uptime, now)
	news = slices.DeleteFunc(m.batches, func(b batch) bool { return !s.first(b.number) })
	g.counts.update(func(c *Counts) { c.Repeated += uint64(len(m.batches) - len(news)) })
	for _, b := range news {
		for _, r := range b.reports {
			if age := sentAt - r.since; age > g.lag || now-g.lagAt > maxReportAge {
				g.lag, g.lagAt = age, now
			}
		}
	}
	return news, sentAt
}

// Lag is the greatest age on arrival of a report in the last seconds, not counting the quickest way over the network.
func (g *Gossip) Lag() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.clock.Uptime()-g.lagAt > 2*maxReportAge {
		return 0
	}
	return g.lag
}

// Counts returns the counts so far.
func (g *Gossip) Counts() Counts {
	counts := g.counts.read()
	_, _, dropped := g.tally.backlog(0)
	counts.Lost += dropped
	return counts
}

// A sender is what is remembered of one run of one peer.
type sender struct {
	pace   pace
	heard  time.Duration
	offset time.Duration // our uptime less the sender's, by the quickest packet
	late   bool          // its packets have all come late
	lateAt time.Duration // since this uptime of its own
	newest uint64
	seen   [8]uint64 // a bit for each of the last numbers, by the number's remainder
}

// uptime estimates the sender's, which needs no agreement on the time of day.
func (s *sender) uptime(stamped, now time.Duration) time.Duration {
	const drift = 1000 // two clocks run apart by less than one part in so many
	s.offset, s.heard = min(s.offset+(now-s.heard)/drift, now-stamped), now
	switch {
	case now-stamped-s.offset <= fresh:
		s.late = false
	case !s.late:
		s.late, s.lateAt = true, stamped
	case stamped-s.lateAt > maxReportAge:
		// No queue lasts so long: the sender's clock stood still, as on a paused machine.
		s.late, s.offset = false, now-stamped
	}
	return now - s.offset
}

// first reports whether a batch's number is new. One that is too far behind to tell is not.
func (s *sender) first(number uint64) bool {
	const window = uint64(len(s.seen) * 64)
	if number+window <= s.newest {
		return false
	}
	for n := max(s.newest+1, max(number, window)-window+1); n <= number; n++ {
		s.seen[n%window/64] &^= 1 << (n % 64)
	}
	s.newest = max(s.newest, number)
	word, bit := &s.seen[number%window/64], uint64(1)<<(number%64)
	was := *word & bit
	*word |= bit
	return was == 0
}
