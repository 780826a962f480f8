package naming

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"

	"github.com/weir-ratelimit/weir/internal/text/packed"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// The errors of Open and CheckFingerprints.
var (
	ErrBadRef   = errors.New("the ref is damaged, or comes from another installation; take it from a fresh listing")
	ErrNoSecret = errors.New("refs, fingerprints and masked names cannot be resolved until the control store answers; give the whole value, or ask a replica that has read the store")

	ErrTemporaryRef  = errors.New("the ref is a temporary one, which opens only on the replica that gave it, until that restarts; take it from a fresh listing")
	ErrTemporaryName = errors.New("the fingerprint is a temporary one, which holds only on the replica that gave it, until the control store answers; take the name from a fresh listing")
)

// seal encrypts a client's entries into a ref. With a ref,
// an operator can act on a client without seeing its values. It reveals only their length.
func (n *Namer) seal(domain string, entries []rules.Entry) string {
	secret, temporary := n.secretInUse()
	aead, err := cipherOf(secret)
	if err != nil {
		return ""
	}
	text := packed.AppendWord(nil, domain)
	for _, e := range entries {
		text = packed.AppendWord(text, e.Key)
		text = packed.AppendWord(text, e.Value)
	}
	// The nonce is derived from the text, so that a client always has the same ref.
	// GCM is unsafe if different texts share a nonce, but here only equal ones do.
	nonce := mac(mac(secret, []byte("ref nonce")), text)[:aead.NonceSize()]
	sealed := append([]byte{refFormat}, nonce...)
	if temporary {
		sealed[0] = temporaryRefFormat
	}
	sealed = aead.Seal(sealed, nonce, text, nil)
	return base64.RawURLEncoding.EncodeToString(sealed)
}

// One of these is the first byte of every ref. In base64 it makes the ref start with
// "r" or "t", and never with "-", which a command would take for a flag.
const refFormat, temporaryRefFormat = 0xac, 0xb4

// Open returns the client that a ref stands for. The Namer's own temporary refs outlast the wait for the secret.
func (n *Namer) Open(ref string) (domain string, entries []rules.Entry, err error) {
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(ref)
	if err != nil || len(sealed) == 0 || sealed[0] != refFormat && sealed[0] != temporaryRefFormat {
		return "", nil, ErrBadRef
	}
	secret, notOurs := n.secret(), ErrBadRef
	if sealed[0] == temporaryRefFormat {
		secret, notOurs = n.own, ErrTemporaryRef
	}
	aead, err := cipherOf(secret)
	if err != nil {
		return "", nil, err
	}
	head := 1 + aead.NonceSize()
	if len(sealed) < head {
		return "", nil, ErrBadRef
	}
	text, err := aead.Open(nil, sealed[1:head], sealed[head:], nil)
	if err != nil {
		return "", nil, notOurs
	}
	domain, text = packed.CutWord(text)
	return domain, packed.Entries(text), nil
}

func cipherOf(secret []byte) (cipher.AEAD, error) {
	if len(secret) == 0 {
		return nil, ErrNoSecret
	}
	block, err := aes.NewCipher(mac(secret, []byte("ref key")))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

func mac(key, text []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(text)
	return h.Sum(nil)
}
