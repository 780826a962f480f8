package penalty

import (
	"net/netip"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// mostSealedBytes bounds the entries that a ban keeps whole. A client with longer ones gets no ref.
const mostSealedBytes = 1024

// A Subject tells an operator whose bucket is banned. It is stored in Redis,
// so it holds no client's value in the clear.
type Subject struct {
	Domain  string        `json:"domain"`
	Limit   string        `json:"limit"`
	Entries []rules.Entry `json:"entries"`
}

// A Sealer encrypts a client's entries into a ref, or returns "" if it cannot.
type Sealer func(domain string, entries []rules.Entry) (ref string)

// packEntries returns a copy of the entries to seal later, or nil if they are too long.
func (s Subject) packEntries() (text []byte) {
	for _, e := range s.Entries {
		if len(text)+len(e.Key)+len(e.Value) > mostSealedBytes {
			return nil
		}
		text = packed.AppendWord(text, e.Key)
		text = packed.AppendWord(text, e.Value)
	}
	return text
}

// masked returns a copy of bounded size that is safe to store and show.
func (s Subject) masked() Subject {
	const mostEntries, mostBytes = 8, 64
	entries := make([]rules.Entry, min(len(s.Entries), mostEntries))
	for i := range entries {
		e := s.Entries[i]
		// The strings are cloned, or they would keep the whole request in memory.
		entries[i] = rules.Entry{
			Key:   strings.Clone(mask.Short(e.Key, mostBytes)),
			Value: strings.Clone(mask.Short(maskValue(e), mostBytes)),
		}
	}
	return Subject{Domain: s.Domain, Limit: s.Limit, Entries: entries}
}

// maskValue hides a client's value. Of an IP address it keeps the network.
func maskValue(e rules.Entry) string {
	address, err := netip.ParseAddr(e.Value)
	if err != nil {
		return mask.Value(e.Key, e.Value)
	}
	address = address.Unmap()
	bits := 48
	if address.Is4() {
		bits = 24
	}
	return netip.PrefixFrom(address, bits).Masked().String()
}
