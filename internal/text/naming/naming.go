// Package naming is the one way in which operators are shown a client: its
// descriptor with secret values masked, a fingerprint after each of those, and a
// ref that stands for the whole. It also finds clients again, by any of the three.
package naming

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	longestValue = 128 // in bytes, as it is shown
	longestName  = 400

	// These start a fingerprint.
	lastingMark   = "#"
	temporaryMark = "#temp-"
)

// A Name is a client as operators see it.
type Name struct {
	Domain string
	Text   string // its descriptor, masked
	Ref    string
}

// A Namer names clients. Replicas that have the same secret and rules give a client
// the same name. While the secret is unknown, a Namer uses one of its own, and marks its
// fingerprints and refs as temporary. It is safe for concurrent use.
type Namer struct {
	secret func() []byte
	rules  func() *rules.Set
	own    []byte
}

// New returns a Namer that asks for the secret and the rules each time. While they are
// unknown, the functions return nil.
func New(secret func() []byte, inForce func() *rules.Set) *Namer {
	return &Namer{secret, inForce, []byte(rand.Text())}
}

// secretInUse returns the shared secret, or else the Namer's own.
func (n *Namer) secretInUse() (secret []byte, temporary bool) {
	if shared := n.secret(); len(shared) > 0 {
		return shared, false
	}
	return n.own, true
}

// Name names a client by its values after `keys`, so that all its spellings are named alike.
func (n *Namer) Name(domain string, entries []rules.Entry) Name {
	return n.AsWritten(domain, descriptor.Normalize(n.keysOf(domain), entries))
}

// Ref is the Ref of a client's Name, without the cost of masking.
func (n *Namer) Ref(domain string, entries []rules.Entry) string {
	return n.seal(domain, descriptor.Normalize(n.keysOf(domain), entries))
}

// AsWritten is Name for values that must not be normalised: patterns, and those that already are.
func (n *Namer) AsWritten(domain string, entries []rules.Entry) Name {
	if len(entries) == 0 {
		return Name{Domain: domain}
	}
	return Name{Domain: domain, Text: n.Text(domain, entries), Ref: n.seal(domain, entries)}
}

// Text writes a descriptor, masked.
func (n *Namer) Text(domain string, entries []rules.Entry) string {
	shown := make([]rules.Entry, len(entries))
	for i, e := range entries {
		shown[i] = rules.Entry{Key: e.Key, Value: n.Value(domain, e.Key, e.Value)}
	}
	return mask.Short(descriptor.Format(shown), longestName)
}

// Value writes one value. Unless it is shown whole, it ends with its fingerprint.
func (n *Namer) Value(domain, key, value string) string {
	shown := VisiblePart(n.keysOf(domain)[key], key, value)
	if shown == value {
		return shown
	}
	return shown + n.newFingerprinter().ending(value)
}

func (n *Namer) keysOf(domain string) map[string]rules.KeyOptions {
	if set := n.rules(); set != nil {
		if d := set.Domain(domain); d != nil {
			return d.Keys
		}
	}
	return nil
}

// IsSecret reports whether operators see a value masked.
func IsSecret(options rules.KeyOptions, key, value string) bool {
	return !options.NotSecret && VisiblePart(options, key, value) != value
}

// VisiblePart is a value without its fingerprint. It goes by the key's `secret`, or without that by what the key and the value look like.
func VisiblePart(options rules.KeyOptions, key, value string) string {
	switch {
	case options.Secret:
		return mask.Secret(value)
	case options.NotSecret, key == rules.AnchorKey && looksLikeTime(value):
		return mask.Short(value, longestValue)
	}
	return mask.ForOperators(key, value)
}

// looksLikeTime keeps an anchor masked if Envoy has been wired to send something else as one.
func looksLikeTime(value string) bool {
	return len(value) <= len(time.RFC3339Nano) && strings.Trim(value, "0123456789-+:.TZ") == ""
}

// A fingerprint tells masked values apart. It is keyed with the secret, so that nobody can
// guess a value by it. It is short enough to be read out, so two of many values may share one.
type fingerprint [3]byte

func (f fingerprint) String() string { return hex.EncodeToString(f[:]) }

// A fingerprinter reuses its memory, so it is not safe for concurrent use.
type fingerprinter struct {
	mac     hash.Hash
	mark    string
	scratch []byte
}

func (n *Namer) newFingerprinter() *fingerprinter {
	secret, temporary := n.secretInUse()
	f := &fingerprinter{mac: hmac.New(sha256.New, secret), mark: lastingMark}
	if temporary {
		f.mark = temporaryMark
	}
	return f
}

// ending is a value's fingerprint as it is shown.
func (f *fingerprinter) ending(value string) string { return f.mark + f.of(value).String() }

func (f *fingerprinter) of(value string) fingerprint {
	f.scratch = append(append(f.scratch[:0], "fingerprint "...), value...)
	f.mac.Reset()
	f.mac.Write(f.scratch)
	f.scratch = f.mac.Sum(f.scratch[:0])
	return fingerprint(f.scratch)
}
