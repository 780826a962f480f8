package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A bucket's name is a hash, so the store cannot say who has one. Weir knows a client only
// while recent traffic, a ban, a run-time entry or a rule names it.
type knownClients struct {
	*api
	domain *rules.Domain
	active func() [][]rules.Entry // those of traffic and bans; it asks the other replicas
}

func (a *api) knownClients(ctx context.Context, d *rules.Domain) knownClients {
	return knownClients{a, d, sync.OnceValue(func() (all [][]rules.Entry) {
		for _, ref := range a.activeRefs(ctx, d) {
			if domain, entries, err := a.Names.Open(ref); err == nil && domain == d.Name {
				all = append(all, entries)
			}
		}
		return all
	})}
}

// activeRefs gives each ref once, with the banned and the refused first. Where plans may
// change, the consumers come before those, since a refusal may be from before an upgrade.
func (a *api) activeRefs(ctx context.Context, d *rules.Domain) (refs []string) {
	view, listed := a.View(ctx), map[string]bool{"": true}
	add := func(ref string) {
		if !listed[ref] {
			listed[ref], refs = true, append(refs, ref)
		}
	}
	if len(keysNotInBucket(d)) > 0 {
		for _, row := range view.Consumers {
			add(row.Ref)
		}
	}
	for _, b := range a.Limiter.Bans() {
		add(b.Ref)
	}
	for _, refusal := range view.Refusals {
		add(refusal.Ref)
	}
	for _, row := range slices.Concat(view.Refused, view.Closest, view.Consumers, view.Spenders, view.Shadow, view.Tenants) {
		add(row.Ref)
	}
	return refs
}

// descriptorsWith returns the descriptors of traffic, bans, overrides and grants that have all the entries.
func (k knownClients) descriptorsWith(entries []rules.Entry) [][]rules.Entry {
	hasAll := func(candidate []rules.Entry) bool { return includes(k.domain, candidate, entries) }
	stored := k.Control.Select(func(e *control.Entry) bool { return e.Domain == k.domain.Name && hasAll(e.Entries) })
	return append(where(k.active(), hasAll), each(stored, func(e control.Entry) []rules.Entry { return e.Entries })...)
}

// includes reports whether a descriptor has all of some normalised entries, in any spelling.
func includes(d *rules.Domain, candidate, entries []rules.Entry) bool {
	for _, wanted := range entries {
		isWanted := func(e rules.Entry) bool {
			return e.Key == wanted.Key && d.Keys[e.Key].Normalize(e.Value) == wanted.Value
		}
		if !slices.ContainsFunc(candidate, isWanted) {
			return false
		}
	}
	return true
}

// named returns the known entries that a whole or masked value names, each with a place that it is known from.
func (k knownClients) named(typed rules.Entry) map[rules.Entry]string {
	d, isNamed, found := k.domain, k.Names.Names(k.domain.Name, typed), map[rules.Entry]string{}
	consider := func(place func() string, entries ...rules.Entry) {
		for _, e := range entries {
			if isNamed(e) {
				found[e] = place()
			}
		}
	}
	consider(func() string { return "recent traffic or a ban" }, slices.Concat(k.active()...)...)
	k.Control.Select(func(e *control.Entry) bool {
		if e.Domain == d.Name {
			consider(func() string { return "the " + string(e.Kind) + " entry " + e.ID }, entriesAsRead(d, e)...)
		}
		return false
	})
	for _, item := range slices.Concat(d.Whitelist, d.Blacklist) {
		consider(item.Position.String, rules.Entry{Key: item.Group, Value: item.Value})
	}
	for _, member := range d.Tiers.Members {
		consider(member.Position.String, rules.Entry{Key: d.Tiers.From, Value: member.Value})
	}
	eachNode(d.Nodes, func(n *rules.Node) {
		for _, value := range n.Selector.Values {
			consider(n.Position.String, rules.Entry{Key: n.Key, Value: value})
		}
	})
	return found
}

// entriesAsRead returns whom a run-time entry is for, in the rules' spelling.
func entriesAsRead(d *rules.Domain, e *control.Entry) []rules.Entry {
	if e.Value != "" {
		return []rules.Entry{{Key: e.Key, Value: control.ItemAsRead(d.Keys[e.Key], e.Value)}}
	}
	return descriptor.Normalize(d.Keys, e.Entries)
}

// unmask puts whole values in place of the masked ones that a caller has pasted, and finds
// the key of a value that stands alone. It never guesses, as the answer would be about someone else.
func (a *api) unmask(ctx context.Context, who wire.Client) (wire.Client, error) {
	if who.Ref != "" || len(who.Descriptors) == 0 || len(who.Descriptors) > maxDescriptors {
		return who, nil // nothing is masked, or the request is refused anyway
	}
	d, err := a.domain(who.Domain)
	if err != nil {
		return who, err
	}
	known := a.knownClients(ctx, d)
	who.Descriptors = slices.Clone(who.Descriptors)
	for i, text := range who.Descriptors {
		if who.Descriptors[i], err = known.unmaskDescriptor(text); err != nil {
			status := http.StatusBadRequest
			if f, ok := errors.AsType[*failure](err); ok {
				status = f.status
			}
			return who, fail(status, "descriptor %d: %v", i+1, err)
		}
	}
	return who, nil
}

func (k knownClients) unmaskDescriptor(text string) (string, error) {
	if domain, entries, err := k.Names.Open(naming.Tidy(text)); err == nil && domain == k.domain.Name {
		return descriptor.Format(entries), nil
	}
	entries, err := descriptor.Parse(text)
	if !strings.Contains(text, "=") {
		entries, err = []rules.Entry{{Value: strings.TrimSpace(text)}}, nil
	}
	if err != nil || len(entries) > maxDescriptors {
		return text, err
	}
	for i, typed := range entries {
		if isStandIn(typed) {
			if entries[i], err = k.onlyOneNamed(typed); err != nil {
				return "", err
			}
		}
	}
	return descriptor.Format(entries), nil
}

// isStandIn reports whether a typed entry must be found among the known clients, and is not one that a client sends.
func isStandIn(typed rules.Entry) bool {
	return typed.Key == "" || naming.IsMasked(typed.Value) || naming.IsMasked(naming.Tidy(typed.Value))
}

func (k knownClients) onlyOneNamed(typed rules.Entry) (rules.Entry, error) {
	const where = "recent traffic, bans, run-time entries and rules"
	if err := k.Names.CheckFingerprints(typed.Value); err != nil {
		return typed, namingFailure(err)
	}
	found := k.named(typed)
	if meant := naming.Tidy(typed.Value); len(found) == 0 && meant != typed.Value && meant != "" {
		typed.Value = meant
		found = k.named(typed)
	}
	switch {
	case len(found) == 1:
		return slices.Collect(maps.Keys(found))[0], nil
	case len(found) > 1:
		return typed, invalid("that names %d clients: %s; give the ref of one in its place, or key=value with the whole value", len(found), k.choices(found))
	case k.freshness().Unread:
		return typed, fail(http.StatusServiceUnavailable, "that cannot be resolved until the control store answers, as %s; write key=value with the whole value", entriesUnread)
	case !naming.IsMasked(typed.Value):
		return typed, invalid("the %s have no client with that value; write it as key=value, with one of the keys %s", where, strings.Join(keysInRules(k.domain), ", "))
	case !strings.Contains(typed.Value, "#"):
		return typed, invalid("a masked name without its fingerprint may be any of many clients; give the whole value, or the name with its ending such as #3fa91c")
	}
	return typed, invalid("the %s of %s have no client with that masked name; give the whole value, or search the audit log for the name", where, quoted(k.domain.Name))
}

// choices describes the first few of some clients whose names may be the same.
func (k knownClients) choices(places map[rules.Entry]string) string {
	const mostNamed = 5
	var all []string
	for e, place := range places {
		name := k.Names.AsWritten(k.domain.Name, []rules.Entry{e})
		all = append(all, fmt.Sprintf("%s (from %s, ref %s)", name.Text, place, name.Ref))
	}
	slices.Sort(all)
	return strings.Join(all[:min(len(all), mostNamed)], ", ")
}
