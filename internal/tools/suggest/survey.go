package suggest

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// These bound a survey, whatever the recording holds.
const (
	mostShapes  = 200
	mostEntries = 8
	mostTracked = 50_000 // values of one key
	// fewValues is the most that a key may have and still be taken for a kind of request.
	fewValues = 12
)

// A survey is what the first reading finds.
type survey struct {
	shapes  []*shape // in the order in which they were first seen
	byName  map[string]*shape
	keys    map[[2]string]*key // by domain and name
	beyond  int64              // descriptors of shapes beyond the bound
	scratch []byte
}

// A shape is the keys of a descriptor, in order.
type shape struct {
	domain   string
	keys     []*key
	requests int64
}

// A key is what one domain's calls have shown of it.
type key struct {
	name    string
	seen    map[uint64]struct{}
	repeats int64
	values  []string // the first few
	roles   [recording.NamesClient + 1]int
	hasIPv6 bool
	splits  bool // its values have a limit each
}

func newSurvey() *survey {
	return &survey{byName: map[string]*shape{}, keys: map[[2]string]*key{}}
}

func (s *survey) add(c *recording.Call) {
	for _, d := range c.Descriptors {
		entries := d.Entries
		if slices.ContainsFunc(entries, isReserved) {
			entries = slices.DeleteFunc(slices.Clone(entries), isReserved)
		}
		if len(entries) == 0 {
			continue
		}
		found := s.shapeOf(c.Domain, entries[:min(len(entries), mostEntries)])
		if found == nil {
			s.beyond++
			continue
		}
		found.requests++
		for i, k := range found.keys {
			k.add(entries[i])
		}
	}
}

func isReserved(e rules.Entry) bool { return rules.IsReserved(e.Key) }

// shapeOf returns nil if there are too many shapes.
func (s *survey) shapeOf(domain string, entries []rules.Entry) *shape {
	s.scratch = packed.AppendWord(s.scratch[:0], domain)
	for _, e := range entries {
		s.scratch = packed.AppendWord(s.scratch, e.Key)
	}
	if found := s.byName[string(s.scratch)]; found != nil || len(s.shapes) == mostShapes {
		return found
	}
	found := &shape{domain: domain}
	for _, e := range entries {
		id := [2]string{domain, e.Key}
		if s.keys[id] == nil {
			s.keys[id] = &key{name: e.Key, seen: map[uint64]struct{}{}}
		}
		found.keys = append(found.keys, s.keys[id])
	}
	s.shapes, s.byName[string(s.scratch)] = append(s.shapes, found), found
	return found
}

func (k *key) add(e rules.Entry) {
	hash := xxhash.Sum64String(e.Value)
	if _, isRepeat := k.seen[hash]; isRepeat {
		k.repeats++
		return
	}
	if len(k.seen) == mostTracked {
		return
	}
	k.seen[hash] = struct{}{}
	role := recording.RoleOf(e)
	k.roles[role]++
	k.hasIPv6 = k.hasIPv6 || role == recording.NamesAddress && strings.Count(e.Value, ":") > 1
	if len(k.values) < fewValues {
		k.values = append(k.values, e.Value)
	}
}

// role is that of most of the key's values.
func (k *key) role() recording.Role {
	return recording.Role(slices.Index(k.roles[:], slices.Max(k.roles[:])))
}

func (k *key) hasFewValues() bool { return len(k.seen) <= fewValues }

// changesEachTime is true of a request's id, or of a time.
func (k *key) changesEachTime() bool { return k.repeats < int64(len(k.seen))/10 }

func (k *key) namesClients() bool {
	return !k.hasFewValues() && !k.changesEachTime() && k.role() != recording.NamesNoClient
}

// namesKinds reports whether each of the key's values may get a rule of its own. Those are written
// into the file, so nothing counts that may be a secret, or that the loader could read as a pattern.
func (k *key) namesKinds() bool {
	const longestWord = 19 // anything longer may be a token
	isWritable := func(value string) bool {
		isWord := value != "" && strings.TrimFunc(value, isWordRune) == ""
		return isWord && (len(value) <= longestWord || mask.NamesKind(k.name) && !strings.ContainsAny(value, "0123456789"))
	}
	return k.hasFewValues() && len(k.values) > 1 && k.role() <= recording.MayNameClient &&
		!slices.ContainsFunc(k.values, func(value string) bool { return !isWritable(value) })
}

func isWordRune(r rune) bool {
	return r == '-' || r == '_' || r == '.' || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z'
}

// isPlan reports whether the key's name says that each client has one of its values.
func (k *key) isPlan() bool {
	name := strings.ToLower(k.name)
	return strings.HasSuffix(name, "tier") || strings.HasSuffix(name, "plan")
}
