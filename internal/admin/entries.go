package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func (a *api) listEntries(ctx context.Context, c call) (wire.Entries, error) {
	known := []string{wire.KindOverride, wire.KindGrant, wire.KindWhitelist, wire.KindBlacklist, wire.KindTier, wire.KindRollback}
	kinds := known
	if c.Get("kind") != "" {
		kinds = strings.Split(c.Get("kind"), ",")
	}
	for _, kind := range kinds {
		if !slices.Contains(known, kind) {
			return wire.Entries{}, invalid("the kind %s is unknown; the kinds are %s", quoted(kind), strings.Join(known, ", "))
		}
	}
	r, freshness := a.newReview(ctx), a.freshness()
	var shown []control.Entry
	total := 0
	for e := range r.entries {
		if !c.inDomain(e.Domain) || !slices.Contains(kinds, string(e.Kind)) || !findsEntry(c.search, r.rules, e) {
			continue
		}
		if c.isOnPage(total) {
			shown = append(shown, *e)
		}
		total++
	}
	rows := each(shown, a.entryOf)
	r.markRivals(rows, shown)
	return wire.Entries{Entries: rows, Total: total, Freshness: freshness}, nil
}

// isOnPage is for lists that are too long to collect. It reports whether the call asks for a row, counted from 0.
func (c call) isOnPage(row int) bool { return row >= c.offset && row-c.offset < c.rows }

// findsEntry goes by the entry's values, not by its row, which would take far longer to make.
func findsEntry(search *naming.Search, set *rules.Set, e *control.Entry) bool {
	return search == nil || search.FindsEntries(e.Domain, e.Client(set)...) ||
		search.FindsID(e.ID) || search.FindsText(string(e.Kind), e.Tier, e.Limit, e.Hash, e.Author, e.Reason, e.Problem)
}

func (a *api) removeEntries(ctx context.Context, c call, in wire.RemoveRequest) (wire.Removed, error) {
	if err := checkBulk(in.Reason, in.Caution, "ids", len(in.IDs)); err != nil {
		return wire.Removed{}, err
	}
	change := control.Change{Remove: slices.Compact(slices.Sorted(slices.Values(in.IDs))), Reason: in.Reason}
	if in.DryRun {
		return a.previewRemoval(a.newReview(ctx), change)
	}
	_, err := a.apply(ctx, c, change)
	return wire.Removed{Removed: len(change.Remove)}, err
}

func (a *api) previewRemoval(r *review, change control.Change) (wire.Removed, error) {
	if err := a.checkEntriesRead(); err != nil {
		return wire.Removed{}, err
	}
	isUnknown := func(id string) bool {
		_, ok := r.entry(id)
		return !ok
	}
	if at := slices.IndexFunc(change.Remove, isUnknown); at >= 0 {
		return wire.Removed{}, fail(http.StatusNotFound, "no entry has the id %s; list the entries again", quoted(mask.Short(change.Remove[at], 16)))
	}
	answer := wire.Removed{Removed: len(change.Remove), Preview: wire.Preview{DryRun: true}}
	a.previewChange(r, change, &answer.Preview)
	return answer, nil
}

// apply stores a change with its audit record, and returns the added entries.
func (a *api) apply(ctx context.Context, c call, change control.Change) (wire.Entries, error) {
	change.Author = c.name
	added, err := a.Control.Apply(ctx, change)
	return wire.Entries{Entries: each(added, a.entryOf), Total: len(added)}, controlFailure(err)
}

func controlFailure(err error) error {
	switch {
	case errors.Is(err, control.ErrInvalid), errors.Is(err, control.ErrFull):
		return invalid("%v", err)
	case errors.Is(err, control.ErrNotFound):
		return fail(http.StatusNotFound, "%v", err)
	}
	return err
}

func (a *api) entryOf(e control.Entry) wire.Entry {
	who := subjectNamed(a.Names.AsWritten(e.Domain, e.Client(a.Limiter.Rules())))
	out := wire.Entry{
		ID: e.ID, Kind: string(e.Kind), Subject: who, Limit: e.Limit,
		Multiplier: e.Multiplier, Tokens: e.Extra, Tier: e.Tier, Version: e.Hash, Problem: e.Problem,
		Expires: e.Expires, Reason: e.Reason, Author: e.Author, Created: e.Created,
	}
	switch e.Kind {
	case control.Whitelist:
		out.Summary = "always allowed"
	case control.Blacklist:
		out.Summary = "always refused"
	case control.Tier:
		out.Summary = "in tier " + e.Tier
	case control.Rollback:
		out.Summary = "rolled back to " + e.Hash
	case control.Grant:
		out.Summary = "+" + strconv.FormatInt(e.Extra, 10) + " tokens"
		if e.GrantsSlots() {
			out.Summary = "+" + strconv.FormatInt(e.Extra, 10) + " at once"
		}
	default:
		out.Summary = amountOf(e)
		if e.Multiplier == 0 {
			out.Rate = e.Rate()
		}
	}
	if e.Limit != "" {
		out.Summary += " on " + e.Limit
	}
	if e.Problem != "" {
		out.Summary = "no effect: " + e.Problem
	}
	return out
}

// amountOf writes an override's multiplier or rate.
func amountOf(e control.Entry) string {
	if e.Multiplier != 0 {
		return "x" + strconv.FormatFloat(e.Multiplier, 'f', -1, 64)
	}
	return e.Rate()
}
