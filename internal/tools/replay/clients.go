package replay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// mostNamed is how many clients a list names.
const mostNamed = 10

// A clientID is a hash, so that a client who is never refused costs a few bytes.
type clientID uint64

// A client is the entries that name one. Requests that name none count as one client. Its memory is reused.
type client struct {
	keys    recording.ClientKeys
	id      clientID
	domain  string
	entries []rules.Entry
	scratch []byte
}

func (c *client) set(domain string, entries []rules.Entry) {
	c.domain, c.entries = domain, c.keys.AppendClient(c.entries[:0], entries)
	c.scratch = packed.AppendWord(c.scratch[:0], domain)
	for _, e := range c.entries {
		c.scratch = append(recording.AppendIdentity(packed.AppendWord(c.scratch, e.Key), e.Value), 0)
	}
	c.id = clientID(xxhash.Sum64(c.scratch))
}

// victims counts the requests to which something has happened, by client.
type victims struct {
	requests int64
	byClient map[clientID]*victim
}

type victim struct {
	id       clientID
	domain   string
	entries  []rules.Entry
	requests int64
	line     int // of the first
}

func (v *victims) add(c *client, line int) {
	if v.byClient == nil {
		v.byClient = map[clientID]*victim{}
	}
	known := v.byClient[c.id]
	if known == nil {
		known = &victim{id: c.id, domain: c.domain, entries: slices.Clone(c.entries), line: line}
		v.byClient[c.id] = known
	}
	known.requests++
	v.requests++
}

// affected needs each client's requests in all, and a way to name one.
func (v *victims) affected(sent map[clientID]int64, name func(*victim) string) Affected {
	all := slices.SortedFunc(maps.Values(v.byClient), func(a, b *victim) int {
		return cmp.Or(cmp.Compare(b.requests, a.requests), cmp.Compare(a.line, b.line), cmp.Compare(a.id, b.id))
	})
	result := Affected{Requests: v.requests, Clients: len(all), Most: []Client{}}
	for _, one := range all[:min(len(all), mostNamed)] {
		result.Most = append(result.Most, Client{Name: name(one), Requests: one.requests, Of: sent[one.id], Line: one.line})
	}
	return result
}
