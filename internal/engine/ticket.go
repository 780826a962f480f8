package engine

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Ticket is what a request that holds something is given, and what its report brings back.
// The zero Ticket stands for any text that Weir did not issue.
type Ticket struct {
	ID store.Ticket
	// issued is the store's time in milliseconds, wrapped around, or 0 if that is unknown.
	// It decides nothing, and only tells a late report from one that went to the wrong bucket.
	issued uint32
}

const ticketBytes = len(store.Ticket{}) + 4

func newTicket() (t Ticket) {
	rand.Read(t.ID[:])
	return t
}

// IsZero reports whether there is no ticket.
func (t Ticket) IsZero() bool { return t.ID == store.Ticket{} }

func millisOf(now bucket.Instant) uint32 { return uint32(now / 1000) }

// isOlderThan is right for tickets of up to 24 days.
func (t Ticket) isOlderThan(age time.Duration, now bucket.Instant) bool {
	return t.issued != 0 && time.Duration(int32(millisOf(now)-t.issued))*time.Millisecond >= age
}

// String is the ticket in 22 characters that are safe in a URL.
func (t Ticket) String() string {
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(t.ID[:], t.issued))
}

func parseTicket(text string) Ticket {
	var raw [ticketBytes]byte
	if len(text) != base64.RawURLEncoding.EncodedLen(len(raw)) {
		return Ticket{}
	}
	if n, err := base64.RawURLEncoding.Strict().Decode(raw[:], []byte(text)); err != nil || n != len(raw) {
		return Ticket{}
	}
	return Ticket{store.Ticket(raw[:]), binary.BigEndian.Uint32(raw[len(store.Ticket{}):])}
}
