package admin

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/observe/insight"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// defaultRuleRows is far above other lists' default, so that most trees come whole.
const defaultRuleRows = 5000

func (a *api) rules(ctx context.Context, c call) (wire.Rules, error) {
	view, set := a.View(ctx), a.Limiter.Rules()
	rows := &pager{offset: c.offset, limit: c.rows}
	if c.Get("limit") == "" {
		rows.limit = defaultRuleRows
	}
	out := wire.Rules{Hash: set.Hash(), Coverage: coverageOf(view), ReloadErrors: reloadErrors(view.Replicas), Domains: []wire.Domain{}}
	for _, d := range set.Domains() {
		if c.inDomain(d.Name) {
			t := ruleTree{api: a, domain: d, search: c.search, view: &view, rows: rows}
			out.Domains = append(out.Domains, t.describe())
		}
	}
	out.Total = rows.total
	return out, nil
}

// reloadErrors gives each error once, after the names of the replicas that have it.
func reloadErrors(replicas []insight.Replica) []string {
	names := map[string][]string{}
	for _, r := range replicas {
		if r.ReloadError != "" {
			names[r.ReloadError] = append(names[r.ReloadError], r.Name)
		}
	}
	return each(slices.Sorted(maps.Keys(names)), func(text string) string { return strings.Join(names[text], ", ") + ": " + text })
}

func tierNames(d *rules.Domain) []string {
	names := append(each(d.Tiers.Declared, func(m rules.Item) string { return m.Group }), d.Tiers.Default)
	for _, n := range d.Nodes {
		if n.Key == "tier" && (n.Selector.Kind == rules.Value || n.Selector.Kind == rules.Values) {
			names = append(names, n.Selector.Values...)
		}
	}
	slices.Sort(names)
	return where(slices.Compact(names), func(name string) bool { return name != "" })
}
