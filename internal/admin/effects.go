package admin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A dry run shows the effects of its first items only, as nobody reads more.
const (
	maxPreviewedItems = 100
	maxLimitsPerItem  = 10
)

// previewChange puts together the rules that a change would put in force, and
// compares how the clients of its entries stand under those and under today's.
func (a *api) previewChange(r *review, change control.Change, preview *wire.Preview) {
	before, after := a.Control.Preview(change)
	items, isRemoval := change.Add, len(change.Add) == 0
	if isRemoval {
		items = r.entriesWithIDs(change.Remove)
	}
	preview.OmittedItems = max(len(items)-maxPreviewedItems, 0)
	for _, e := range items[:len(items)-preview.OmittedItems] {
		row := a.entryOf(e)
		effects := effectsOf(e, before, after)
		if len(effects) == 0 { // no probe can show it, so the entry's own words must do
			effects = []wire.Effect{{Before: "without the entry", After: row.Summary}}
			if isRemoval {
				effects[0].Before, effects[0].After = effects[0].After, effects[0].Before
			}
		}
		for _, effect := range effects {
			effect.Subject = row.Subject
			if !isRemoval {
				effect.Note = lifetimeOf(e)
			}
			preview.Effects = append(preview.Effects, effect)
		}
	}
}

// entriesWithIDs returns those that still exist, oldest first.
func (r *review) entriesWithIDs(ids []string) (found []control.Entry) {
	for _, id := range ids {
		if e, ok := r.entry(id); ok {
			found = append(found, e)
		}
	}
	slices.SortStableFunc(found, func(a, b control.Entry) int { return a.Created.Compare(b.Created) })
	return found
}

func effectsOf(e control.Entry, before, after *rules.Set) []wire.Effect {
	switch {
	case e.Problem != "" || e.Kind == control.Rollback || before.Domain(e.Domain) == nil || isHash(e.Value):
		return nil
	case e.Kind == control.Override || e.Kind == control.Grant:
		reached, sure := reach(before, e)
		reached = append(reached, slotsMissedBy(before, e)...) // to show that they stay as they are
		if len(reached) == 0 && sure {
			return []wire.Effect{{Limit: e.Limit, Before: "meets no such limit", After: "no change"}}
		}
		return each(reached[:min(len(reached), maxLimitsPerItem)], func(at meeting) wire.Effect {
			return wire.Effect{Limit: at.rule.Label, Before: allowanceOf(at.under(before)), After: allowanceOf(at.under(after))}
		})
	}
	item := rules.Entry{Key: e.Key, Value: e.Value}
	return []wire.Effect{{Before: standingOf(before, e.Domain, item), After: standingOf(after, e.Domain, item)}}
}

// allowanceOf writes a limit's rate, and its burst where the rate does not tell it.
func allowanceOf(l *rules.Limit) string {
	rate := ruletext.Rate(l)
	if l.Algorithm != bucket.TokenBucket || strings.HasPrefix(rate, fmt.Sprintf("%d/", l.Capacity())) {
		return rate
	}
	return fmt.Sprintf("%s, burst %d", rate, l.Capacity())
}

// standingOf says which list holds a value, or else its tier and the first limits that it meets.
func standingOf(set *rules.Set, domain string, item rules.Entry) string {
	d := set.Domain(domain)
	trace := d.Trace([]rules.Entry{item})
	switch trace.Listing {
	case rules.Blacklisted:
		return "always refused"
	case rules.Whitelisted:
		return "always allowed"
	}
	standing := "on no list"
	if trace.Tier != "" {
		standing = "in tier " + trace.Tier
	}
	for _, entries := range probe(d, []rules.Entry{item}, "").probes {
		if enforced := slices.DeleteFunc(meetings(d, entries), func(at meeting) bool { return at.rule.Shadow }); len(enforced) > 0 {
			return standing + ": " + strings.Join(each(enforced, func(at meeting) string { return allowanceOf(at.under(set)) }), " and ")
		}
	}
	return standing
}

func lifetimeOf(e control.Entry) string {
	if e.Expires.IsZero() {
		return "until it is removed"
	}
	return "until " + e.Expires.UTC().Format(time.DateTime) + " UTC"
}
