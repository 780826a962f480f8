package control

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Kind says what an entry does.
type Kind string

// The kinds.
const (
	Override  Kind = "override"
	Grant     Kind = "grant"
	Whitelist Kind = "whitelist"
	Blacklist Kind = "blacklist"
	Tier      Kind = "tier"
	Rollback  Kind = "rollback"
)

// Bounds on what is stored.
const (
	MaxValue  = 4096 // bytes of a key, a value or a name
	MaxReason = 1024 // bytes of a reason or an author
	maxMatch  = 16
)

// An Entry is one run-time change. It is added and removed, never edited.
// Its values are clients', so mask them before showing them.
type Entry struct {
	ID      string    `json:"id"`      // set by Apply
	Created time.Time `json:"created"` // set by Apply
	Kind    Kind      `json:"kind"`
	Domain  string    `json:"domain,omitempty"` // none in a rollback
	Expires time.Time `json:"expires,omitzero"` // zero for never
	Author  string    `json:"author,omitempty"` // by default the Change's
	Reason  string    `json:"reason,omitempty"` // by default the Change's

	// Of a list or a tier.
	Key   string `json:"key,omitempty"` // in a tier, Apply fills in the domain's tiers.from
	Tier  string `json:"tier,omitempty"`
	Value string `json:"value,omitempty"`

	// Of an override or a grant, as in rules.Override. Only a grant has Extra. One of slots has no Period.
	Entries    []rules.Entry `json:"entries,omitempty"`
	Limit      string        `json:"limit,omitempty"`
	Count      float64       `json:"count,omitempty"`
	Period     time.Duration `json:"period,omitempty"`
	Multiplier float64       `json:"multiplier,omitempty"`
	Extra      int64         `json:"extra,omitempty"`

	// Of a rollback, which replaces any earlier one. It carries its rules, so that it outlives the stored versions.
	Files   []rules.File `json:"files,omitempty"`
	Hash    string       `json:"hash,omitempty"`    // of Files; set by Apply
	Against string       `json:"against,omitempty"` // the hash of the files that it stands in for; set by Apply

	// Problem says why the entry does not fit this replica's rules, if it does not.
	Problem string `json:"-"`
}

func (e *Entry) expired(now time.Time) bool { return !e.Expires.IsZero() && !e.Expires.After(now) }

// GrantsSlots tells a grant of slots from one of tokens.
func (e *Entry) GrantsSlots() bool { return e.Kind == Grant && e.Period == 0 }

// check finds what is wrong with an entry under any rules.
func (e *Entry) check(now time.Time) error {
	texts := []string{e.Domain, e.Key, e.Tier, e.Value, e.Limit}
	for _, pair := range e.Entries {
		texts = append(texts, pair.Key, pair.Value)
	}
	switch {
	case !slices.Contains([]Kind{Override, Grant, Whitelist, Blacklist, Tier, Rollback}, e.Kind):
		return fmt.Errorf("unknown kind %q", mask.Short(string(e.Kind), 40))
	case slices.ContainsFunc(texts, func(s string) bool { return len(s) > MaxValue || !utf8.ValidString(s) }):
		return fmt.Errorf("a key, value or name must be UTF-8, in at most %d bytes (a list or a tier takes any value as sha256:<hex>)", MaxValue)
	case len(e.Entries) > maxMatch:
		return fmt.Errorf("an override takes at most %d descriptor entries", maxMatch)
	case e.expired(now):
		return errors.New("the expiry is in the past")
	case (e.Kind == Grant) != (e.Extra != 0):
		return errors.New("a grant, and only a grant, has extra tokens")
	case (e.Kind == Rollback) != (len(e.Files) > 0):
		return errors.New("a rollback, and only a rollback, has rule files")
	}
	return checkAttribution(e.Author, e.Reason)
}

func checkAttribution(author, reason string) error {
	if max(len(author), len(reason)) > MaxReason {
		return fmt.Errorf("a reason or an author may have at most %d bytes", MaxReason)
	}
	return nil
}

// addTo adds the entry to its domain's additions.
func (e *Entry) addTo(domains map[string]rules.Additions) {
	a := domains[e.Domain]
	switch e.Kind {
	case Whitelist:
		a.Whitelist = append(a.Whitelist, rules.Item{Group: e.Key, Value: e.Value})
	case Blacklist:
		a.Blacklist = append(a.Blacklist, rules.Item{Group: e.Key, Value: e.Value})
	case Tier:
		a.Members = append(a.Members, rules.Item{Group: e.Tier, Value: e.Value})
	case Override, Grant:
		a.Overrides = append(a.Overrides, rules.Override{
			ID: e.ID, Entries: e.Entries, Limit: e.Limit, Count: e.Count, Period: e.Period, Multiplier: e.Multiplier, Extra: e.Extra,
		})
	default:
		return
	}
	domains[e.Domain] = a
}

// String describes the entry in a line, with clients' values masked.
func (e Entry) String() string { return e.describe(e.clientAsWritten(), mask.Value) }

// Rate writes an override's rate as a rule file would.
func (e Entry) Rate() string {
	return ruletext.Rate(&rules.Limit{Limit: bucket.Limit{Count: e.Count, Period: e.Period}})
}

// describe puts the client, if it is given one, among the words for what the entry does.
func (e Entry) describe(client []rules.Entry, show func(key, value string) string) string {
	words := []string{string(e.Kind)}
	if e.Kind == Tier {
		words = append(words, e.Tier)
		if len(client) > 0 {
			words = append(words, "for")
		}
	}
	for _, p := range client {
		words = append(words, cmp.Or(p.Key, "member")+"="+show(p.Key, p.Value))
	}
	if e.Limit != "" {
		words = append(words, "limit "+e.Limit)
	}
	switch {
	case e.Kind == Rollback:
		words = append(words, "to "+e.Hash)
	case e.Kind != Override && e.Kind != Grant:
	case e.Extra != 0:
		words = append(words, fmt.Sprintf("+%d", e.Extra))
	case e.Multiplier != 0:
		words = append(words, fmt.Sprintf("x%v", e.Multiplier))
	default:
		words = append(words, "to "+e.Rate())
	}
	if !e.Expires.IsZero() {
		words = append(words, "until "+e.Expires.UTC().Format(time.RFC3339))
	}
	return mask.Short(strings.Join(words, " "), maxDetail)
}
