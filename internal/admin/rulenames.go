package admin

import (
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// ruleStyle writes the values in a domain's rules as clients are named everywhere else.
// Of a rule's many values, those that the search asks for come first.
func (a *api) ruleStyle(domain string, search *naming.Search) ruletext.Style {
	return ruletext.Style{
		Show:   func(key, value string) string { return a.Names.Value(domain, key, value) },
		Wanted: func(e rules.Entry) bool { return search.AsksFor(domain, e) },
	}
}

// clientsAmong names those of the rules' values that one client can send, and so can be looked up.
func (a *api) clientsAmong(d *rules.Domain, entries []rules.Entry) (clients []wire.Subject) {
	for _, e := range entries {
		if !mayNameClient(e) || standsForMany(d, e) || strings.Contains(e.Key, "*") || strings.HasPrefix(e.Value, hashPrefix) {
			continue
		}
		if client := subjectNamed(a.Names.AsWritten(d.Name, []rules.Entry{e})); !slices.Contains(clients, client) {
			clients = append(clients, client)
		}
	}
	return clients
}
