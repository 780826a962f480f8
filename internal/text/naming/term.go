package naming

import (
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
	maskedValue     = regexp.MustCompile(`\.\.\.$|(^|\.\.\.[^#]*)#(temp-)?[0-9a-fA-F]{6}$`)
	withFingerprint = regexp.MustCompile(`^(?:(.*)(#|#temp-))?([0-9a-fA-F]{6})$`)
	fingerprintIn   = regexp.MustCompile(`(?:^|=|\.\.\.[^#]*)(#|#temp-)[0-9a-fA-F]{6}\b`)
)

// IsMasked reports whether a typed value is a masked one or a fingerprint, which no client sends.
func IsMasked(value string) bool { return maskedValue.MatchString(withDots(value)) }

// CheckFingerprints says why a fingerprint in a typed text can match nobody, if it was made with another secret than the one in use.
func (n *Namer) CheckFingerprints(text string) error {
	_, temporary := n.secretInUse()
	for _, found := range fingerprintIn.FindAllStringSubmatch(withDots(Tidy(text)), -1) {
		switch mark := found[1]; {
		case temporary && mark == lastingMark:
			return ErrNoSecret
		case !temporary && mark == temporaryMark:
			return ErrTemporaryName
		}
	}
	return nil
}

// withDots undoes what chat programs and word processors make of three dots.
func withDots(text string) string { return strings.ReplaceAll(text, "…", mask.Hidden) }

// A term is one typed value, which may be whole, masked or a fragment, with its key if that was typed too.
type term struct {
	key       string
	spellings []spelling
	fragment  string // the value in lower case

	hasFingerprint bool
	fingerprint    fingerprint
	stub           string // what stands before the fingerprint
}

func newTerm(key, value string, prints *fingerprinter) *term {
	t := &term{key: key, spellings: spellingsOf(value, prints), fragment: strings.ToLower(withDots(value))}
	if parts := withFingerprint.FindStringSubmatch(withDots(value)); parts != nil {
		_, err := hex.Decode(t.fingerprint[:], []byte(parts[3]))
		t.hasFingerprint, t.stub = err == nil, parts[1]
	}
	return t
}

func (t *term) allowsKey(key string) bool { return t.key == "" || t.key == key }

// under returns the term as a key with these options reads it.
func (t *term) under(options rules.KeyOptions) *spelling {
	steps := normalize.Steps{Path: options.Path, Lowercase: options.Lowercase}
	return &t.spellings[slices.IndexFunc(t.spellings, func(s spelling) bool { return s.steps == steps })]
}

func (t *term) isPartOfKey(key string) bool { return t.key == "" && containsFold(key, t.fragment) }

func (t *term) findsValue(e rules.Entry, options rules.KeyOptions, prints *fingerprinter) bool {
	return t.allowsKey(e.Key) && (t.isCoveredBy(e.Value, options) || t.isMaskOf(e, options, prints) || t.isVisibleIn(e, options))
}

// isShownIn reports whether a row's text, in lower case, shows the term. Read as a path, a value
// loses its query, so that reading counts only for the paths in the text.
func (t *term) isShownIn(text string, paths []string) bool {
	if t.key != "" && !strings.Contains(text, strings.ToLower(t.key)+"=") {
		return false
	}
	return strings.Contains(text, t.fragment) || slices.ContainsFunc(t.spellings, func(s spelling) bool {
		if s.steps.Path {
			return slices.ContainsFunc(paths, s.isShownIn)
		}
		return s.isShownIn(text)
	})
}

// isMaskOf reports whether the term is the entry's fingerprint or masked name.
func (t *term) isMaskOf(e rules.Entry, options rules.KeyOptions, prints *fingerprinter) bool {
	if !t.hasFingerprint || prints.of(e.Value) != t.fingerprint {
		return false
	}
	// The name may have been copied before the key's `secret` was changed.
	return t.stub == "" || t.stub == VisiblePart(options, e.Key, e.Value) || t.stub == mask.Secret(e.Value)
}

// isCoveredBy reports whether an item of a list or a rule holds the term's value.
func (t *term) isCoveredBy(item string, options rules.KeyOptions) bool {
	sent, read := &t.spellings[0], t.under(options)
	if item == sent.value || item == read.value || item == sent.hash || item == read.hash {
		return true
	}
	if pattern.IsGlob(item) {
		return pattern.NewGlob(item).Matches(read.value)
	}
	if !strings.ContainsAny(sent.value, ".:") || !strings.ContainsAny(item, ".:") {
		return false // neither is an address, and parsing them would be slow
	}
	wanted, isAddress := address.Locate(sent.value)
	network, isRange := address.ParseItem(item)
	return isAddress && isRange && network.Bits() <= wanted.Bits() && network.Contains(wanted.Addr())
}

// isVisibleIn reports whether the term is a part of what operators see of a value. The hidden
// part never counts, or a search could spell a secret out letter by letter.
func (t *term) isVisibleIn(e rules.Entry, options rules.KeyOptions) bool {
	mayBe := containsFold(e.Value, strings.TrimSuffix(t.fragment, mask.Hidden)) // far quicker than masking
	return mayBe && containsFold(VisiblePart(options, e.Key, e.Value), t.fragment)
}

func containsFold(text, lowerCase string) bool {
	return strings.Contains(strings.ToLower(text), lowerCase)
}
