package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/naming"
)

// record audits a change that has been made, and that leaves no entry.
func (a *api) record(ctx context.Context, c call, r control.Record) error {
	r.Author = c.name
	if err := a.Control.Record(ctx, r); err != nil {
		r.Count, r.Details = len(r.Items), each(firstItems(r.Items), control.Item.String)
		a.Log.WithError(err).WithFields(logrus.Fields{"author": r.Author, "action": r.Action, "what": recordOf(r).What, "reason": r.Reason}).
			Warn("a change was made, but is missing from the audit log")
		return fmt.Errorf("the %s was made, but only this replica's log records it: %w", r.Action, err)
	}
	return nil
}

func (a *api) audit(ctx context.Context, c call) (wire.Audit, error) {
	if c.search != nil {
		return a.searchAudit(ctx, c)
	}
	records, err := a.Control.Audit(ctx, c.offset, c.rows)
	if err != nil {
		return wire.Audit{}, err
	}
	total, err := a.Control.CountRecords(ctx)
	return wire.Audit{Records: each(records, recordOf), Total: total}, err
}

// searchAudit goes through the whole log, and keeps only the page's records.
func (a *api) searchAudit(ctx context.Context, c call) (wire.Audit, error) {
	answer := wire.Audit{Records: []wire.AuditRecord{}}
	err := a.Control.ScanAudit(ctx, func(r control.Record) {
		answer.Unnamed += r.Count - len(r.Items)
		found := a.findItems(c.search, r.Items)
		if len(found) > 0 {
			r.Items = found
		} else if !c.search.FindsID(r.ID) && !c.search.FindsText(r.Author, r.Action, r.Domain, r.Reason) {
			return
		}
		if c.isOnPage(answer.Total) {
			row := recordOf(r)
			row.Found = len(found)
			answer.Records = append(answer.Records, row)
		}
		answer.Total++
	})
	return answer, err
}

func (a *api) auditItems(ctx context.Context, c call) (wire.AuditItems, error) {
	r, err := a.Control.WholeRecord(ctx, c.Get("record"))
	if errors.Is(err, control.ErrNoRecord) {
		return wire.AuditItems{}, fail(http.StatusNotFound, "%v; take an id from the log's rows", err)
	}
	items := r.Items
	if c.search != nil {
		items = a.findItems(c.search, items)
	}
	return wire.AuditItems{Items: page(c, items, auditItemOf), Total: len(items), Unnamed: r.Count - len(r.Items)}, err
}

// findItems goes by the values in an item's ref where it can. Among so many items two may share
// a fingerprint, and only the values show that a range, a pattern or a hash holds a client.
func (a *api) findItems(search *naming.Search, items []control.Item) (found []control.Item) {
	findsClient := func(item control.Item) bool {
		if domain, entries, err := a.Names.Open(item.Ref); err == nil {
			return search.FindsEntries(domain, entries...)
		}
		return search.FindsText(item.Client)
	}
	for _, item := range items {
		if search.FindsText(item.What) || findsClient(item) {
			found = append(found, item)
		}
	}
	return found
}

func recordOf(r control.Record) wire.AuditRecord {
	what := strings.Join(r.Details, "; ")
	if more := r.Count - len(r.Details); more > 0 {
		what += fmt.Sprintf("; and %d more", more)
	}
	if r.Domain != "" {
		what = r.Domain + ": " + what
	}
	return wire.AuditRecord{
		ID: r.ID, Time: r.Time, Author: r.Author, Action: r.Action, What: what, Reason: r.Reason, Count: r.Count,
		Items: each(firstItems(r.Items), auditItemOf),
	}
}

func firstItems(items []control.Item) []control.Item {
	return items[:min(len(items), control.FirstItems)]
}

func itemOf(who wire.Subject, what string) control.Item {
	return control.Item{Domain: who.Domain, Client: who.Client, Ref: who.Ref, What: what}
}

func auditItemOf(item control.Item) wire.AuditItem {
	return wire.AuditItem{Subject: wire.Subject{Domain: item.Domain, Client: item.Client, Ref: item.Ref}, What: item.What}
}
