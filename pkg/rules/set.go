package rules

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A Set is the rules of all domains. It never changes, so it is safe to share.
type Set struct {
	hash     string
	digest   string
	domains  map[string]*Domain
	warnings Problems

	hasPenalty bool
}

// Warnings returns the places that loaded, but may not mean what their writer meant. They are sorted by position.
func (s *Set) Warnings() []Problem { return s.warnings }

// Hash identifies the rule files by their names and content, wherever their folder lies.
func (s *Set) Hash() string { return s.hash }

// Digest is like Hash, but leaves the files' names out. Renaming changes it only
// if that puts the files of one domain in another order, in which they then merge.
func (s *Set) Digest() string { return s.digest }

// Domain returns the named domain, or nil.
func (s *Set) Domain(name string) *Domain { return s.domains[name] }

// Domains returns the domains, sorted by name.
func (s *Set) Domains() []*Domain {
	return slices.SortedFunc(maps.Values(s.domains), func(a, b *Domain) int { return strings.Compare(a.Name, b.Name) })
}

// FirstThatHolds returns a limit that needs reports, or nil if the rules have none.
//
// Deprecated: exported only for Weir's own packages.
func (s *Set) FirstThatHolds() *Limit {
	for _, d := range s.Domains() {
		if limit := firstThatHolds(d.Nodes); limit != nil {
			return limit
		}
	}
	return nil
}

func firstThatHolds(nodes []*Node) *Limit {
	for _, n := range nodes {
		if at := slices.IndexFunc(n.Limits, (*Limit).Holds); at >= 0 {
			return n.Limits[at]
		}
		if limit := firstThatHolds(n.Children); limit != nil {
			return limit
		}
	}
	return nil
}

// Headers is a set of styles of rate-limit headers.
type Headers uint8

// The header styles.
const (
	XRateLimitHeaders Headers = 1 << iota
	IETFHeaders
	IETFRevision12 // beside IETFHeaders: the draft's revision 12, in place of 10
	GitHubHeaders  // beside XRateLimitHeaders: X-RateLimit-Used and X-RateLimit-Resource
)

// headerChoices are what `headers` may say.
func headerChoices() ([]string, []Headers) {
	const ietf12 = IETFHeaders | IETFRevision12
	return []string{"none", "x-ratelimit", "ietf", "both", "ietf-12", "both-12", "github"},
		[]Headers{0, XRateLimitHeaders, IETFHeaders, XRateLimitHeaders | IETFHeaders, ietf12, XRateLimitHeaders | ietf12, XRateLimitHeaders | GitHubHeaders}
}

// String is the word for the styles in rule files.
func (h Headers) String() string {
	words, styles := headerChoices()
	return words[max(slices.Index(styles, h), 0)]
}

// A Body is a style of a refusal's body.
type Body uint8

// The styles of body.
const (
	JSONBody    Body = iota
	ProblemBody      // as in RFC 9457
	NoBody
)

// bodyChoices are what `body` may say, in the order of the styles.
func bodyChoices() []string { return []string{"json", "problem", "none"} }

// String is the word for the style in rule files.
func (b Body) String() string { return bodyChoices()[b] }

// A Domain is the rules for one domain of requests. Treat it as read-only.
type Domain struct {
	Name         string
	Position     Position // of the first document that names it
	Headers      Headers
	Body         Body
	Hierarchical bool
	Zone         *time.Location // of calendar windows; nil means UTC
	ShardBy      string

	// Compat is nil unless the rules were loaded with one.
	//
	// Deprecated: exported only for Weir's own packages.
	Compat *Compat
	// Keys holds the options under `keys`.
	//
	// Deprecated: exported only for Weir's own packages.
	Keys map[string]KeyOptions
	// Whitelist and Blacklist hold the items that the files list.
	//
	// Deprecated: exported only for Weir's own packages.
	Whitelist, Blacklist []Item
	// Tiers holds what the files say under `tiers`.
	//
	// Deprecated: exported only for Weir's own packages.
	Tiers Tiers
	// Nodes holds the top-level `descriptors`, in file order.
	//
	// Deprecated: exported only for Weir's own packages.
	Nodes []*Node

	algorithm   bucket.Algorithm
	notInBucket []string // the keys with `in_bucket: false`
	keyRules    table[*keyRules]
	addressUses table[addressUse]
	members     valueSet // its ids are indexes into Tiers.Members
	index       nodeIndex
	sharing     []*Node // the nodes with ShareThreshold, at any depth
	added       *added  // nil without additions
}

// An Item is a value, pattern, range or hash in a list or a tier. Its Value may be a secret.
//
// Deprecated: exported only for Weir's own packages.
type Item struct {
	Group    string // for an item of a list, its key; for a member of a tier, the tier's name
	Value    string
	Position Position
}

// Tiers says how a descriptor gets its tier entry.
//
// Deprecated: exported only for Weir's own packages.
type Tiers struct {
	From    string // empty in a domain without tiers
	Default string // if empty, only members get a tier
	Members []Item
	// Declared holds each name under `members` as a Group, also one with no members, which is filled at run time.
	Declared []Item
}

// tierKey is the key of the entry that Tiers inserts.
const tierKey = "tier"

// keyRules holds a key's options and lists together, so that each entry of a
// request needs only one lookup.
type keyRules struct {
	KeyOptions
	whitelist, blacklist valueSet
}

// rulesFor returns the key's rules, adding them if it has none yet.
func (d *Domain) rulesFor(key string) *keyRules {
	r := d.keyRules.get(key)
	if r == nil {
		r = &keyRules{}
		d.keyRules.put(key, r)
	}
	return r
}

// indexPatterns is called once all the domain's files have been read.
func (d *Domain) indexPatterns() {
	for _, r := range d.keyRules.all {
		r.whitelist.patterns.Index()
		r.blacklist.patterns.Index()
	}
	d.members.patterns.Index()
	d.index.indexPatterns(d.Nodes)
}
