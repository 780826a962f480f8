package naming

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/address"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/normalize"
	"github.com/weir-ratelimit/weir/internal/text/pattern"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

var (
	maskedValue     = regexp.MustCompile(`\.\.\.(#[0-9a-fA-F]{6})?$|\.\.\.[^#]*#[0-9a-fA-F]{6}$|^#[0-9a-fA-F]{6}$`)
	withFingerprint = regexp.MustCompile(`^(?:(.*)#)?([0-9a-fA-F]{6})$`)
)

// IsMasked reports whether a typed value is a masked one or a fingerprint, which no client sends.
func IsMasked(value string) bool { return maskedValue.MatchString(withDots(value)) }

// withDots undoes what chat programs and word processors make of three dots.
func withDots(text string) string { return strings.ReplaceAll(text, "…", mask.Hidden) }

// A term is one typed value, which may be whole, masked or a fragment, with its key if that was typed too.
type term struct {
	key       string
	spellings []string // of the value, under each setting of `normalize`
	hashes    []string // of those, as lists hold them
	fragment  string   // the value in lower case

	hasFingerprint bool
	fingerprint    fingerprint
	stub           string // what stands before the fingerprint
}

func newTerm(key, value string) term {
	t := term{key: key, fragment: strings.ToLower(withDots(value))}
	for _, steps := range []normalize.Steps{{}, {Lowercase: true}, {Path: true}, {Path: true, Lowercase: true}} {
		if steps.Path && IsMasked(value) {
			continue // a path would lose the fingerprint, as it loses all that follows a "#"
		}
		if spelling := steps.Value(value); !slices.Contains(t.spellings, spelling) {
			sum := sha256.Sum256([]byte(spelling))
			t.spellings = append(t.spellings, spelling)
			t.hashes = append(t.hashes, "sha256:"+hex.EncodeToString(sum[:]))
		}
	}
	if parts := withFingerprint.FindStringSubmatch(withDots(value)); parts != nil {
		_, err := hex.Decode(t.fingerprint[:], []byte(parts[2]))
		t.hasFingerprint, t.stub = err == nil, parts[1]
	}
	return t
}

func (t *term) allowsKey(key string) bool { return t.key == "" || t.key == key }

// isMaskOf reports whether the term is the entry's fingerprint or masked name.
func (t *term) isMaskOf(e rules.Entry, options rules.KeyOptions, prints *fingerprinter) bool {
	if !t.hasFingerprint || prints.of(e.Value) != t.fingerprint {
		return false
	}
	// The name may have been copied before the key's `secret` was changed.
	return t.stub == "" || t.stub == visiblePart(options, e.Key, e.Value) || t.stub == mask.Secret(e.Value)
}

// isCoveredBy reports whether an item of a list or a rule holds the term's value.
func (t *term) isCoveredBy(item string) bool {
	if slices.Contains(t.spellings, item) || slices.Contains(t.hashes, item) {
		return true
	}
	if pattern.IsGlob(item) {
		return slices.ContainsFunc(t.spellings, pattern.NewGlob(item).Matches)
	}
	if !strings.ContainsAny(t.spellings[0], ".:") || !strings.ContainsAny(item, ".:") {
		return false // neither is an address, and parsing them would be slow
	}
	wanted, isAddress := address.Locate(t.spellings[0])
	network, isRange := address.ParseItem(item)
	return isAddress && isRange && network.Bits() <= wanted.Bits() && network.Contains(wanted.Addr())
}

// isVisibleIn reports whether the term is a part of what operators see of a value. The hidden
// part never counts, or a search could spell a secret out letter by letter.
func (t *term) isVisibleIn(e rules.Entry, options rules.KeyOptions) bool {
	mayBe := containsFold(e.Value, strings.TrimSuffix(t.fragment, mask.Hidden)) // far quicker than masking
	return mayBe && containsFold(visiblePart(options, e.Key, e.Value), t.fragment)
}

func containsFold(text, lowerCase string) bool {
	return strings.Contains(strings.ToLower(text), lowerCase)
}
