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

// Open's errors.
var (
	ErrBadRef   = errors.New("the ref is damaged, or comes from another installation; take it from a fresh listing")
	ErrNoSecret = errors.New("refs cannot be read until the control store has answered once")
)

// seal encrypts a client's entries into a ref, or returns "" without a secret. With a ref,
// an operator can act on a client without seeing its values. It reveals only their length.
func seal(secret []byte, domain string, entries []rules.Entry) string {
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
	sealed = aead.Seal(sealed, nonce, text, nil)
	return base64.RawURLEncoding.EncodeToString(sealed)
}

// refFormat is the first byte of every ref. In base64 it makes the ref start with
// "r" and never with "-", which a command would take for a flag.
const refFormat = 0xac

// Open returns the client that a ref stands for.
func (n *Namer) Open(ref string) (domain string, entries []rules.Entry, err error) {
	aead, err := cipherOf(n.secret())
	if err != nil {
		return "", nil, err
	}
	head := 1 + aead.NonceSize()
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(ref)
	if err != nil || len(sealed) < head || sealed[0] != refFormat {
		return "", nil, ErrBadRef
	}
	text, err := aead.Open(nil, sealed[1:head], sealed[head:], nil)
	if err != nil {
		return "", nil, ErrBadRef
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
