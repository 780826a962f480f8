package admin

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/address"
	"github.com/weir-ratelimit/weir/internal/text/normalize"
	"github.com/weir-ratelimit/weir/internal/text/quantity"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	// overrideLifetime keeps a fix made on call from staying for good.
	overrideLifetime = 24 * time.Hour
	hashPrefix       = "sha256:"
)

func (a *api) newEntry(in wire.NewEntry) (control.Entry, error) {
	who := wire.Client{Domain: in.Domain, Ref: in.Ref}
	if in.Descriptor != "" {
		who.Descriptors = []string{in.Descriptor}
	}
	d, named, err := a.resolve(who)
	if err != nil {
		return control.Entry{}, err
	}
	var entries []rules.Entry
	if len(named) > 0 {
		entries = withoutReserved(named[0])
	}
	if len(named) > 0 && len(entries) == 0 {
		return control.Entry{}, invalid("%s names no client; add the entries that do", rules.AnchorKey)
	}
	e, lifetime := control.Entry{ID: newID, Kind: control.Kind(in.Kind), Domain: d.Name}, time.Duration(0)
	switch e.Kind {
	case control.Override:
		e.Entries, lifetime = entries, overrideLifetime
		err = fillOverride(&e, in, d)
	case control.Whitelist, control.Blacklist, control.Tier:
		err = a.fillItem(&e, in, d, entries)
	default:
		err = invalid("`kind` must be override, whitelist, blacklist or tier; grants and rollbacks have routes of their own")
	}
	if err == nil {
		e.Expires, err = expiry(in.TTL, lifetime)
	}
	return e, err
}

func fillOverride(e *control.Entry, in wire.NewEntry, d *rules.Domain) error {
	e.Limit, e.Multiplier = in.Limit, in.Multiplier
	stray := slices.IndexFunc(e.Entries, func(entry rules.Entry) bool { return !hasKey(d.Nodes, entry.Key) })
	switch {
	case stray >= 0:
		return invalid("no rule of the domain %s has the key %s, so the override would change nothing", quoted(d.Name), quoted(e.Entries[stray].Key))
	case in.Key+in.Value+in.Tier != "":
		return invalid(`an override takes no key, value or tier; say whom it is for as a descriptor, such as "tier=pro"`)
	case (in.Rate == "") == (in.Multiplier == 0):
		return invalid("an override needs either a rate, such as 500/minute, or a multiplier above 0")
	case in.Limit != "" && !hasLimit(d.Nodes, in.Limit):
		return invalid("the domain %s has no limit %s; take its name or label from the rule tree or a look-up", quoted(d.Name), quoted(in.Limit))
	case in.Raise && in.Limit == "":
		return invalid("name the `limit` to raise")
	case in.Rate != "":
		rate, bad := quantity.ParseRate(in.Rate)
		if bad != nil {
			return invalid("`rate`: %v", bad)
		}
		e.Count, e.Period = rate.Count, rate.Period
	}
	return nil
}

// hasKey gives a key with a pattern the benefit of the doubt.
func hasKey(nodes []*rules.Node, key string) bool {
	return slices.ContainsFunc(nodes, func(n *rules.Node) bool {
		return n.Key == key || strings.Contains(n.Key, "*") || hasKey(n.Children, key)
	})
}

func hasLimit(nodes []*rules.Node, label string) bool {
	return slices.ContainsFunc(nodes, func(n *rules.Node) bool {
		return slices.ContainsFunc(n.Limits, func(l *rules.Limit) bool { return l.Label == label }) || hasLimit(n.Children, label)
	})
}

// fillItem fills in an entry of a list or a tier. entries are a ref's, if there is one.
func (a *api) fillItem(e *control.Entry, in wire.NewEntry, d *rules.Domain, entries []rules.Entry) error {
	e.Key, e.Value, e.Tier = in.Key, in.Value, in.Tier
	isTier := e.Kind == control.Tier
	if isTier {
		e.Key = d.Tiers.From
	}
	switch {
	case in.Descriptor+in.Limit+in.Rate != "" || in.Multiplier != 0 || in.Raise:
		return invalid("only an override takes a descriptor, a limit, a rate or a multiplier; give a key and a value")
	case isTier != (in.Tier != ""):
		return invalid("an entry of the kind tier, and no other, needs `tier`")
	case isTier && e.Key == "":
		return invalid("the domain %s has no `tiers`; add them to its rules first", quoted(d.Name))
	case isTier && cmp.Or(in.Key, e.Key) != e.Key:
		return invalid("this domain's tiers go by %s; leave `key` out", quoted(e.Key))
	case (in.Value == "") == (in.Ref == ""):
		return invalid("give either a value or a ref")
	case in.Ref != "":
		picked, err := a.pickEntry(d.Name, entries, e.Key)
		e.Key, e.Value = picked.Key, literal(d, picked)
		return err
	case e.Key == "":
		return invalid("name the value's `key`, such as api_key")
	}
	return nil
}

// literal returns an item that holds just the entry's value. A client chose
// that value, and may have made it look like a pattern or a range that holds others.
func literal(d *rules.Domain, e rules.Entry) string {
	e.Value = d.Keys[e.Key].Normalize(e.Value)
	if place, _ := address.Locate(e.Value); place.IsSingleIP() {
		return place.Addr().String() // without a port, which the client's next connection would change
	}
	mayBeRange := strings.Index(e.Value, "/") > 0
	if mayBeRange || e.Value == "" || isPatternOrHash(d, e.Key, e.Value) || !utf8.ValidString(e.Value) || len(e.Value) > control.MaxValue {
		return hashed(d, e)
	}
	return e.Value
}

func stepsOf(d *rules.Domain, key string) normalize.Steps {
	return normalize.Steps{Path: d.Keys[key].Path, Lowercase: d.Keys[key].Lowercase}
}

func isPatternOrHash(d *rules.Domain, key, item string) bool {
	return stepsOf(d, key).Written(item).Patterns != nil || isHash(item)
}

func isHash(item string) bool { return strings.HasPrefix(strings.ToLower(item), hashPrefix) }

// hashed returns the item for a value as lists see it, after `keys`.
func hashed(d *rules.Domain, e rules.Entry) string {
	sum := sha256.Sum256([]byte(d.Keys[e.Key].Normalize(e.Value)))
	return hashPrefix + hex.EncodeToString(sum[:])
}

// expiry reads a ttl. A lifetime of 0, and the zero time, mean never.
func expiry(ttl string, lifetime time.Duration) (time.Time, error) {
	if ttl == "never" || ttl == "" && lifetime == 0 {
		return time.Time{}, nil
	}
	if ttl != "" {
		rate, bad := quantity.ParseRate("1/" + ttl)
		if bad != nil {
			return time.Time{}, invalid("`ttl` must be a time such as 90m, 12h or 7d, or never")
		}
		lifetime = rate.Period
	}
	return time.Now().Add(lifetime), nil
}
