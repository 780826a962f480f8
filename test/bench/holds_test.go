package bench

import (
	"bytes"
	"errors"
	"strconv"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// BenchmarkHolds gives the cost of a request that holds something, with its report, beside a plain request.
// Its figures are for each request, so "calls/s" leaves the reports out.
func BenchmarkHolds(b *testing.B) {
	b.Run("kinds", func(b *testing.B) {
		compareCost(b, []contender{
			{"plain", func(b *testing.B) service { return startWeir(b, perVisitor("100/minute")) }},
			{"concurrent", func(b *testing.B) service { return startHolding(b, "{concurrent: 100}") }},
			{"settled", func(b *testing.B) service {
				return startHolding(b, "{rate: 100/minute, charge: settled, max_hold: 1m}")
			}},
		}, func(service) workload { return workload{next: among("visitor", 1_000_000)} })
	})
	b.Run("slots", func(b *testing.B) {
		// The load's own requests in flight add a few slots to each of these clients.
		const clients = 20
		inUse := func(slots int) contender {
			return contender{strconv.Itoa(slots), func(b *testing.B) service {
				s := startHolding(b, "{concurrent: "+strconv.Itoa(slots+connections*maxOpen)+", max_hold: 1h}")
				takeSlots(b, s, clients, slots)
				return s
			}}
		}
		compareCost(b, []contender{inUse(10), inUse(10_000)}, func(service) workload { return workload{next: among("visitor", clients)} })
	})
}

func perVisitor(limit string) string {
	return "domain: load\ndescriptors: [{key: visitor, rate_limit: " + limit + "}]\n"
}

func startHolding(b *testing.B, limit string) service {
	s := startWeir(b, perVisitor(limit))
	s.report = reportOn
	return s
}

// takeSlots opens so many requests for each client, and never ends them.
func takeSlots(b *testing.B, s service, clients, slots int) {
	request := testenv.Request("load", "visitor", "0")
	for client := 1; client < clients; client++ {
		request.Descriptors = append(request.Descriptors, testenv.Request("load", "visitor", strconv.Itoa(client)).GetDescriptors()...)
	}
	caller := testenv.RateLimitClient(b, s.addr)
	for taken := 1; taken <= slots; taken++ {
		answer, err := caller.ShouldRateLimit(b.Context(), request)
		if err != nil || int(answer.GetStatuses()[0].GetLimitRemaining()) != slots+connections*maxOpen-taken {
			b.Fatalf("taking slot %d: got %v, %v", taken, answer, err)
		}
	}
}

// reportOn repeats a request's one descriptor with the answer's ticket. It says
// that 2 were used where 1 was estimated, so that a settled bucket has to change.
func reportOn(request, answer []byte) ([]byte, error) {
	// In the metadata, the field's name is followed by a Value that holds 22 bytes of text.
	_, rest, found := bytes.Cut(answer, []byte("ticket\x12\x18\x1a\x16"))
	if !found {
		return nil, errors.New("a request got no ticket")
	}
	descriptor, _ := protowire.ConsumeBytes(request[len(newMessage())+1:])
	descriptor = field(bytes.Clone(descriptor), 1, field(field(nil, 1, []byte("weir.ticket")), 2, rest[:22]))
	descriptor = field(descriptor, 3, []byte{1 << 3, 2})
	return field(newMessage(), 2, descriptor), nil
}
