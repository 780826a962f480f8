// Package standin replaces secret values in a recording with stand-ins that the rules treat alike.
//
// A stand-in is a token inside as much of the value as the rules' patterns ask for: the rule for
// sk_live_* makes sk_live_anon-3fa9… of a key. The token is keyed with the fleet's secret, so it
// is the same in every recording, and cannot be guessed from the value.
//
// No other text can meet an item that names one value. Such a value gets a token that is a plain
// hash, so that a replay can find the item in its own rules (restore.go).
package standin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	anonymousMark = "anon-"
	namedMark     = "named-"
	tokenDigits   = 20

	// These bound what is remembered. Forgetting changes no stand-in.
	mostRemembered = 100_000
	mostKeys       = 1000
	longestKept    = 256 // bytes of a value that is remembered, or scrambled
)

// A Maker makes stand-ins under one set of rules. It is not safe for concurrent use.
type Maker struct {
	rules   *rules.Set
	mac     hash.Hash
	keys    map[domainKey]*keyView
	made    map[madeFor]string
	misfits int
	scratch []byte
}

type domainKey struct{ domain, key string }

type madeFor struct {
	view  *keyView
	value string
}

// NewMaker returns a Maker. The secret must be the same for stand-ins to be.
func NewMaker(set *rules.Set, secret []byte) *Maker {
	return &Maker{rules: set, mac: hmac.New(sha256.New, secret), keys: map[domainKey]*keyView{}, made: map[madeFor]string{}}
}

// Replace changes each of the call's values that operators would see masked.
func (m *Maker) Replace(c *recording.Call) {
	for _, d := range c.Descriptors {
		for i, e := range d.Entries {
			d.Entries[i].Value = m.standInFor(m.viewOf(c.Domain, e.Key), e.Value)
		}
	}
}

// Gap says for how many values no stand-in was found that meets the same rules.
func (m *Maker) Gap() string {
	if m.misfits == 0 {
		return ""
	}
	return fmt.Sprintf("%d stand-ins meet their rules only if the replay's rules name the real value; run-time entries come from `weir export`", m.misfits)
}

func (m *Maker) viewOf(domain, key string) *keyView {
	view := m.keys[domainKey{domain, key}]
	if view == nil {
		if len(m.keys) >= mostKeys {
			clear(m.keys)
			clear(m.made)
		}
		key = strings.Clone(key)
		view = newKeyView(m.rules.Domain(domain), key)
		m.keys[domainKey{strings.Clone(domain), key}] = view
	}
	return view
}

func (m *Maker) standInFor(view *keyView, sent string) string {
	standIn, ok := m.made[madeFor{view, sent}]
	if ok {
		return standIn
	}
	sent = strings.Clone(sent) // so that what is remembered does not pin the chunk that it was cut from
	standIn = m.make(view, sent)
	if len(m.made) >= mostRemembered {
		clear(m.made)
	}
	if len(sent) <= longestKept {
		m.made[madeFor{view, sent}] = standIn
	}
	return standIn
}

func (m *Maker) make(view *keyView, sent string) string {
	// All spellings of a value are one client, and so get one stand-in.
	value := view.options.Normalize(sent)
	if view.key == rules.TicketKey || sent == "" || !view.isSecret(sent) {
		return sent
	}
	if value != sent && !view.isSecret(value) {
		return value
	}
	if sum, isNamed := view.names(sent, value); isNamed {
		return m.named(view, value, sum)
	}
	if standIn, ok := m.disguise(view, value, view.treatment(sent)); ok {
		return standIn
	}
	// A run-time entry names it, or a regex that leaves it no other spelling.
	m.misfits++
	return m.named(view, value, sha256.Sum256([]byte(value)))
}

// named gives a stand-in that still meets the value's patterns, should the replay's rules not name it.
// Those are taken to be the patterns of a value that differs from it only at the end.
func (m *Maker) named(view *keyView, value string, sum [sha256.Size]byte) string {
	similar := value + "0"
	return m.frameFor(view, similar, view.treatment(similar)).around(namedToken(sum))
}

// disguise tries the stand-ins that keep most of a value's meaning first, and those that show most of its form last.
func (m *Maker) disguise(view *keyView, value string, want treatment) (standIn string, ok bool) {
	if standIn, isAddress := m.otherAddress(view, value, want); isAddress {
		return standIn, standIn != ""
	}
	if mask.IsPath(view.key, value) && !view.options.Secret {
		if standIn = mask.ReplaceInPath(value, m.tokenInPath); view.treatment(standIn) == want {
			return standIn, true
		}
	}
	if standIn = m.frameFor(view, value, want).around(m.token(value)); view.treatment(standIn) == want {
		return standIn, true
	}
	return m.lookAlike(view, value, want)
}

func (m *Maker) token(value string) string {
	return anonymousMark + hex.EncodeToString(m.sum("stand-in ", value)[:tokenDigits/2])
}

func (m *Maker) tokenInPath(part string) string {
	if part[0] == '?' {
		return "?" + m.token(part)
	}
	return m.token(part)
}

// sum is good until it is called again.
func (m *Maker) sum(purpose, value string) []byte {
	m.scratch = append(append(m.scratch[:0], purpose...), value...)
	m.mac.Reset()
	m.mac.Write(m.scratch)
	m.scratch = m.mac.Sum(m.scratch[:0])
	return m.scratch
}

// namedToken is made from a value's SHA-256, which is all that a `sha256:` item has of it.
func namedToken(sum [sha256.Size]byte) string {
	twice := sha256.Sum256(sum[:])
	return namedMark + hex.EncodeToString(twice[:tokenDigits/2])
}
