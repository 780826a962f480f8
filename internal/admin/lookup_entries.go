package admin

import (
	"slices"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A bearing is what some inspections have met, and so what a run-time entry can bear on.
type bearing struct {
	domain    *rules.Domain
	meetings  []meeting
	sent      map[rules.Entry]bool // normalised, with the tiers
	clients   map[rules.Entry]bool // those entries of the asked request that may name a client
	overrides map[string]bool      // the ids of the overrides and grants that changed a limit
	items     map[chosenItem]bool
}

// A chosenItem is the run-time item of a list or a tier that a descriptor has met.
type chosenItem struct {
	kind         control.Kind
	group, value string
}

// entriesBearingOn returns the entries that decide the requests, the overrides that would if
// others did not hold, and whatever else names the client, even without effect.
func (a *api) entriesBearingOn(r *review, asked inspection, others []inspection) []wire.Entry {
	rows := []wire.Entry{}
	b := bearing{
		domain: r.rules.Domain(asked.request.Domain),
		sent:   map[rules.Entry]bool{}, clients: map[rules.Entry]bool{}, overrides: map[string]bool{}, items: map[chosenItem]bool{},
	}
	if b.domain == nil {
		return rows
	}
	b.add(asked)
	for e := range b.sent {
		b.clients[e] = mayNameClient(e)
	}
	for _, other := range others {
		b.add(other)
	}
	for _, e := range a.Control.Select(b.mayBearOn) {
		var reached []meeting
		if e.Kind == control.Override {
			reached = r.reachAmong(e, b.meetings)
		}
		if len(reached) > 0 || b.bearsOn(&e) {
			row := a.entryOf(e)
			r.markOutranked(&row, reached)
			rows = append(rows, row)
		}
	}
	return rows[max(len(rows)-maxRows, 0):]
}

func (b *bearing) add(in inspection) {
	for i, t := range in.traces {
		for _, e := range t.Entries {
			b.sent[e] = true
		}
		b.addItem(control.Tier, t.Member)
		switch t.Listing {
		case rules.Whitelisted:
			b.addItem(control.Whitelist, t.Listed)
		case rules.Blacklisted:
			b.addItem(control.Blacklist, t.Listed)
		}
		if len(in.Outcomes) > 0 {
			b.addMeetings(meetings(b.domain, in.request.Descriptors[i].Entries))
		}
	}
	for _, o := range in.Outcomes {
		for _, id := range o.Limit.Overrides {
			b.overrides[id] = true
		}
	}
}

func (b *bearing) addItem(kind control.Kind, item *rules.Item) {
	if item != nil && item.Position.Line == 0 { // the files' items have a position
		b.items[chosenItem{kind, item.Group, item.Value}] = true
	}
}

// addMeetings keeps one meeting with each limit, as longer descriptors meet the limits of their start again.
func (b *bearing) addMeetings(met []meeting) {
	for _, at := range met {
		if !slices.ContainsFunc(b.meetings, func(other meeting) bool { return other.rule == at.rule }) {
			b.meetings = append(b.meetings, at)
		}
	}
}

// mayBearOn is the quick test that all entries of a large store go through.
func (b *bearing) mayBearOn(e *control.Entry) bool {
	isSent := func(name rules.Entry) bool {
		return b.sent[rules.Entry{Key: name.Key, Value: b.domain.Keys[name.Key].Normalize(name.Value)}]
	}
	return e.Domain == b.domain.Name && (e.Kind == control.Override && (len(e.Entries) == 0 || slices.ContainsFunc(e.Entries, isSent)) || b.bearsOn(e))
}

// bearsOn reports whether an entry changed one of the limits, chose a list or a tier, or names the client.
func (b *bearing) bearsOn(e *control.Entry) bool {
	names := entriesAsRead(b.domain, e)
	if b.overrides[e.ID] || slices.ContainsFunc(names, func(name rules.Entry) bool { return b.clients[name] }) {
		return true
	}
	group := e.Key
	if e.Kind == control.Tier {
		group = e.Tier
	}
	return e.Value != "" && b.items[chosenItem{e.Kind, group, names[0].Value}]
}
