package admin

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir-ratelimit/weir/internal/observe/insight"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/spelling"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A review holds one call's picture of the rules, the entries and the traffic.
// Each part is worked out when it is first needed, and then serves all items of a bulk change.
type review struct {
	rules   *rules.Set
	entry   func(id string) (control.Entry, bool)
	entries iter.Seq[*control.Entry] // visits them all, so a usual change does without it

	keysOf            func(*rules.Domain) *knownKeys
	tiersOf           func(*rules.Domain) knownTiers
	tiersWithMembers  func(*rules.Domain) map[string]bool
	blacklistedHashes func(*rules.Domain) map[rules.Entry]bool
}

func (a *api) newReview(ctx context.Context) *review {
	r := &review{rules: a.Limiter.Rules(), entry: a.Control.Entry, entries: a.Control.NewestFirst, tiersOf: oncePerDomain(findTiers)}
	r.keysOf = oncePerDomain(func(d *rules.Domain) *knownKeys {
		return &knownKeys{inRules: keysInRules(d), inTraffic: sync.OnceValue(func() []string { return keysInTraffic(a.View(ctx), d.Name) })}
	})
	r.blacklistedHashes = oncePerDomain(func(d *rules.Domain) map[rules.Entry]bool { return hashBlacklist(d, r.entries) })
	r.tiersWithMembers = oncePerDomain(func(d *rules.Domain) map[string]bool { return tiersOfMembers(d, r.entries) })
	return r
}

func oncePerDomain[T any](find func(*rules.Domain) T) func(*rules.Domain) T {
	found := map[*rules.Domain]T{}
	return func(d *rules.Domain) T {
		if _, ok := found[d]; !ok {
			found[d] = find(d)
		}
		return found[d]
	}
}

// knownKeys are the keys that a domain's requests are known to have.
type knownKeys struct {
	inRules   []string
	inTraffic func() []string // asks the other replicas, so it comes second
}

func (k *knownKeys) has(key string) bool {
	fits := func(known string) bool {
		prefix, _, isPattern := strings.Cut(known, "*")
		return known == key || isPattern && strings.HasPrefix(key, prefix)
	}
	return slices.ContainsFunc(k.inRules, fits) || slices.Contains(k.inTraffic(), key)
}

func (k *knownKeys) hint(key string) string {
	if near := spelling.Nearest(key, k.inRules); near != "" {
		return "did you mean `" + near + "`?"
	}
	return "use a key that Envoy sends"
}

func keysInRules(d *rules.Domain) []string {
	keys := map[string]bool{d.Tiers.From: true}
	for key := range d.Keys {
		keys[key] = true
	}
	for _, item := range slices.Concat(d.Whitelist, d.Blacklist) {
		keys[item.Group] = true
	}
	eachNode(d.Nodes, func(n *rules.Node) { keys[n.Key] = true })
	delete(keys, "")
	return slices.Sorted(maps.Keys(keys))
}

func keysInTraffic(view insight.View, domain string) (keys []string) {
	for _, shape := range view.Unmatched {
		if shape.Domain == domain {
			keys = append(keys, shape.Keys...)
		}
	}
	for _, refusal := range view.Refusals {
		if entries, err := descriptor.Parse(refusal.Descriptor); err == nil && refusal.Domain == domain {
			keys = append(keys, each(entries, func(e rules.Entry) string { return e.Key })...)
		}
	}
	return keys
}

// knownTiers are those that `tiers` names, and those that a node has limits for.
type knownTiers struct {
	names []string
	nodes []*rules.Node
}

func findTiers(d *rules.Domain) (known knownTiers) {
	names := map[string]bool{d.Tiers.Default: true}
	for _, tier := range d.Tiers.Declared {
		names[tier.Group] = true
	}
	eachNode(d.Nodes, func(n *rules.Node) {
		if n.Key != tierKey || n.Selector.Kind == rules.AnyValue {
			return
		}
		known.nodes = append(known.nodes, n)
		for _, value := range n.Selector.Values {
			names[value] = true
		}
	})
	delete(names, "")
	known.names = slices.Sorted(maps.Keys(names))
	return known
}

// tiersOfMembers returns the tiers that run-time entries have put clients in.
func tiersOfMembers(d *rules.Domain, entries iter.Seq[*control.Entry]) map[string]bool {
	tiers := map[string]bool{}
	for e := range entries {
		if e.Kind == control.Tier && e.Domain == d.Name {
			tiers[e.Tier] = true
		}
	}
	return tiers
}

// hashBlacklist returns the blacklist's items as hashes, which is all that a hash can be compared with.
func hashBlacklist(d *rules.Domain, entries iter.Seq[*control.Entry]) map[rules.Entry]bool {
	hashes := map[rules.Entry]bool{}
	add := func(key, value string) {
		if !isHash(value) {
			value = hashed(d, rules.Entry{Key: key, Value: value})
		}
		hashes[rules.Entry{Key: key, Value: strings.ToLower(value)}] = true
	}
	for _, item := range d.Blacklist {
		add(item.Group, item.Value)
	}
	for e := range entries {
		if e.Kind == control.Blacklist && e.Domain == d.Name {
			add(e.Key, e.Value)
		}
	}
	return hashes
}

func eachNode(nodes []*rules.Node, visit func(*rules.Node)) {
	for _, n := range nodes {
		visit(n)
		eachNode(n.Children, visit)
	}
}
