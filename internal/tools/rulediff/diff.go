// Package rulediff says in words how two sets of rules differ in effect. It
// masks the values that may be secrets.
package rulediff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Kind is a sort of change.
type Kind string

// The kinds of change.
const (
	Added     Kind = "added"
	Removed   Kind = "removed"
	Raised    Kind = "raised"
	Lowered   Kind = "lowered"
	Changed   Kind = "changed"
	Reordered Kind = "reordered"
	Reset     Kind = "reset" // counters start afresh
)

// A Change is one effect of an edit.
type Change struct {
	Domain  string `json:"domain"`
	Subject string `json:"subject"` // a rule, a list or a setting
	Kind    Kind   `json:"kind"`
	Text    string `json:"text"`
	File    string `json:"file"` // the new one, except for what is removed
	Line    int    `json:"line"`
}

func (c Change) String() string {
	return fmt.Sprintf("%s: %s (%s:%d)", c.Subject, c.Text, mask.Plain(c.File), c.Line)
}

// A Detail is a Change with the values that its subject and text show.
type Detail struct {
	Change
	Entries []rules.Entry // whole, so they may be secrets
}

// Compare returns the changes from one set to another, by domain, in words that are safe in public places.
func Compare(before, after *rules.Set) []Change {
	changes := []Change{}
	for _, detail := range CompareInStyle(before, after, func(string) ruletext.Style { return ruletext.Style{} }) {
		changes = append(changes, detail.Change)
	}
	return changes
}

// CompareInStyle is Compare for a reader who is shown each domain's values in a style of their own.
func CompareInStyle(before, after *rules.Set, styleOf func(domain string) ruletext.Style) (changes []Detail) {
	whole := func(d *rules.Domain) subject {
		return subject{changes: &changes, keys: d.Keys, style: styleOf(d.Name), domain: d.Name, name: "domain", at: d.Position}
	}
	for _, d := range before.Domains() {
		if after.Domain(d.Name) == nil {
			whole(d).say(Removed, "removed, so its requests are no longer limited")
		}
	}
	for _, d := range after.Domains() {
		s, old := whole(d), before.Domain(d.Name)
		if old == nil {
			s.say(Added, "added")
			old = &rules.Domain{Headers: ruletext.DefaultHeaders(d)}
		}
		s.compareSettings(old, d)
		s.compareList("whitelist", old.Whitelist, d.Whitelist)
		s.compareList("blacklist", old.Blacklist, d.Blacklist)
		s.compareMembers(old.Tiers, d.Tiers)
		s.compareSiblings(old.Nodes, d.Nodes)
	}
	return changes
}

// A subject is the thing that changes are being recorded of.
type subject struct {
	changes      *[]Detail
	keys         map[string]rules.KeyOptions // of the new rules
	style        ruletext.Style
	domain, name string
	at           rules.Position
	path         string        // the nodes that lead to it, with a separator after each
	shown        []rules.Entry // the values that its changes show
}

func (s subject) about(name string, at rules.Position) subject {
	s.name, s.at = name, at
	return s
}

// aboutNode goes down to one of the subject's children.
func (s subject) aboutNode(n *rules.Node) subject {
	step := s.style.Node(n)
	s = s.about(s.path+step.Text, n.Position).showing(step)
	s.path = s.name + ", "
	return s
}

// showing notes that the subject's changes will show a phrase.
func (s subject) showing(p ruletext.Phrase) subject {
	s.shown = slices.Concat(s.shown, p.Entries)
	return s
}

func (s subject) say(kind Kind, format string, args ...any) {
	text := mask.Plain(fmt.Sprintf(format, args...))
	change := Change{mask.Plain(s.domain), mask.Plain(s.name), kind, text, s.at.File, s.at.Line}
	*s.changes = append(*s.changes, Detail{change, s.shown})
}

// setting records a change of a value that is no secret.
func (s subject) setting(name string, before, after any) {
	if before != after {
		s.say(Changed, "%s changed from %s to %s", name, cmp.Or(fmt.Sprint(before), "none"), cmp.Or(fmt.Sprint(after), "none"))
	}
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func zoneName(zone *time.Location) string { return cmp.Or(zone, time.UTC).String() }

func (s subject) compareSettings(a, b *rules.Domain) {
	s.setting("matching", choose(a.Hierarchical, "hierarchical", "exact"), choose(b.Hierarchical, "hierarchical", "exact"))
	s.setting("headers", a.Headers, b.Headers)
	s.setting("body", a.Body, b.Body)
	s.setting("timezone", zoneName(a.Zone), zoneName(b.Zone))
	s.setting("shard_by", a.ShardBy, b.ShardBy)
	s.setting("tiers.from", a.Tiers.From, b.Tiers.From)
	s.setting("tiers.default", a.Tiers.Default, b.Tiers.Default)

	keys := slices.AppendSeq(slices.Collect(maps.Keys(a.Keys)), maps.Keys(b.Keys))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		s, x, y := s.about("key "+key, s.at), a.Keys[key], b.Keys[key]
		s.setting("normalize", normalization(x), normalization(y))
		s.setting("ipv4_prefix", cmp.Or(x.IPv4Prefix, 32), cmp.Or(y.IPv4Prefix, 32))
		s.setting("ipv6_prefix", cmp.Or(x.IPv6Prefix, 128), cmp.Or(y.IPv6Prefix, 128))
		s.setting("secret", secrecy(x), secrecy(y))
		x.Secret, x.NotSecret = y.Secret, y.NotSecret // which name no bucket
		s.setting("in_bucket", !x.NotInBucket, !y.NotInBucket)
		switch {
		case a.Name == "": // a new domain has no counters yet
		case x.NotInBucket != y.NotInBucket:
			s.say(Reset, "counters start afresh for every limit that this key leads to")
		case x != y && !y.NotInBucket:
			s.say(Reset, "counters start afresh for the values that this affects")
		}
	}
}

func secrecy(o rules.KeyOptions) string {
	return choose(o.Secret, "true", choose(o.NotSecret, "false", ""))
}

func normalization(o rules.KeyOptions) string {
	return strings.Trim(choose(o.Path, "path", "")+"+"+choose(o.Lowercase, "lowercase", ""), "+")
}
