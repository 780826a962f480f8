package admin

import (
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const maxDescriptors = 32 // in a request, and entries in each

func (a *api) subject(domain string, entries []rules.Entry) wire.Subject {
	return subjectNamed(a.Names.Name(domain, entries))
}

func subjectNamed(n naming.Name) wire.Subject {
	return wire.Subject{Domain: n.Domain, Client: n.Text, Ref: n.Ref}
}

// domain finds a domain of the rules in force, or without a name their only one.
func (a *api) domain(name string) (*rules.Domain, error) {
	set := a.Limiter.Rules()
	if name == "" {
		var err error
		if name, err = descriptor.OnlyDomain(set); err != nil {
			return nil, invalid("%v; name one as `domain`", err)
		}
	}
	if d := set.Domain(name); d != nil {
		return d, nil
	}
	return nil, invalid("the rules have no domain %s; they have %s", quoted(name), strings.Join(descriptor.Domains(set), ", "))
}

// resolve reads the domain and the descriptors that a caller names, by text or by a ref.
func (a *api) resolve(who wire.Client) (*rules.Domain, [][]rules.Entry, error) {
	var all [][]rules.Entry
	if who.Ref != "" {
		domain, entries, err := a.Names.Open(who.Ref)
		switch {
		case err != nil:
			return nil, nil, namingFailure(err)
		case len(who.Descriptors) > 0:
			return nil, nil, invalid("give a descriptor or a ref, not both")
		case who.Domain != "" && who.Domain != domain:
			return nil, nil, invalid("the ref is of the domain %s; leave `domain` out", quoted(domain))
		}
		who.Domain, all = domain, append(all, entries)
	}
	for i, text := range who.Descriptors {
		entries, err := descriptor.Parse(text)
		if err != nil {
			return nil, nil, invalid("descriptor %d: %v", i+1, err)
		}
		if i >= maxDescriptors || len(entries) > maxDescriptors {
			return nil, nil, invalid("give at most %d descriptors, of at most %[1]d entries each", maxDescriptors)
		}
		if descriptor.IsReport(entries) {
			return nil, nil, invalid("descriptor %d: leave %s out; it belongs to one request, and names no client", i+1, rules.TicketKey)
		}
		all = append(all, entries)
	}
	d, err := a.domain(who.Domain)
	return d, all, err
}

// request is what Envoy would send for a client.
func (a *api) request(who wire.Client) (limiter.Request, error) {
	if who.Ref == "" && len(who.Descriptors) == 0 {
		return limiter.Request{}, invalid(`name the client by a descriptor, such as "api_key=k1", or by a ref`)
	}
	d, all, err := a.resolve(who)
	if err != nil {
		return limiter.Request{}, err
	}
	return limiter.Request{Domain: d.Name, Descriptors: each(all, func(entries []rules.Entry) limiter.Descriptor {
		return limiter.Descriptor{Entries: entries}
	})}, nil
}

// pickEntry returns the entry with a key, or without a key the only one.
func (a *api) pickEntry(domain string, entries []rules.Entry, key string) (rules.Entry, error) {
	at := slices.IndexFunc(entries, func(e rules.Entry) bool { return e.Key == key || key == "" && len(entries) == 1 })
	if at >= 0 {
		return entries[at], nil
	}
	if key == "" {
		return rules.Entry{}, invalid("the ref stands for %s; pick one entry as `key`", a.Names.Text(domain, entries))
	}
	return rules.Entry{}, invalid("the ref stands for %s, which has no key %s", a.Names.Text(domain, entries), quoted(key))
}
