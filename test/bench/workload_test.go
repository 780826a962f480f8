package bench

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// ruleFile keeps to the syntax that envoyproxy/ratelimit reads too.
const ruleFile = `domain: load
descriptors:
  - {key: visitor, rate_limit: {unit: minute, requests_per_unit: 100}}
  - {key: customer, rate_limit: {unit: minute, requests_per_unit: 100000000}}
  - {key: tenant, rate_limit: {unit: minute, requests_per_unit: 100000000}}
  - {key: site, rate_limit: {unit: second, requests_per_unit: 10000000}}
`

// A workload makes the messages of one connection.
type workload struct {
	name string
	next func(*rand.Rand) func() []byte
}

func workloads() []workload {
	return []workload{
		{"spread", among("visitor", 1_000_000)},
		{"hot", among("customer", 1)},
		{"abuse", among("visitor", 1)},
		{"layered", func(random *rand.Rand) func() []byte {
			customers := rand.NewZipf(random, 1.1, 1, 100_000)
			return func() []byte {
				n := customers.Uint64()
				return withDescriptor(withDescriptor(withDescriptor(newMessage(), "customer", n), "tenant", n%100), "site", 0)
			}
		}},
	}
}

// among picks one of so many clients at random.
func among(key string, clients uint64) func(*rand.Rand) func() []byte {
	return func(random *rand.Rand) func() []byte {
		return func() []byte { return withDescriptor(newMessage(), key, random.Uint64N(clients)) }
	}
}

// withGroups returns a rule file with a rule of its own for each of so many groups of visitors.
// Its buckets outlive a benchmark, so that more clients are more keys in Redis.
func withGroups(groups uint64) string {
	text := []byte("domain: load\ndescriptors:\n")
	for n := range groups {
		text = fmt.Appendf(text, "  - {key: group, value: '%d', descriptors: [{key: visitor, rate_limit: 100/week}]}\n", n)
	}
	return string(text)
}

// amongGroups picks one of so many visitors at random, and sends its group too.
func amongGroups(clients, groups uint64) func(*rand.Rand) func() []byte {
	return func(random *rand.Rand) func() []byte {
		return func() []byte {
			n := random.Uint64N(clients)
			return field(newMessage(), 2, withEntry(withEntry(make([]byte, 0, 64), "group", n%groups), "visitor", n))
		}
	}
}

func newMessage() []byte { return field(make([]byte, 0, 96), 1, []byte("load")) }

func withDescriptor(message []byte, key string, value uint64) []byte {
	var descriptor [48]byte
	return field(message, 2, withEntry(descriptor[:0], key, value))
}

func withEntry(descriptor []byte, key string, value uint64) []byte {
	var entry [48]byte
	return field(descriptor, 1, field(field(entry[:0], 1, []byte(key)), 2, strconv.AppendUint(nil, value, 10)))
}

func field(dst []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, number, protowire.BytesType), value)
}
