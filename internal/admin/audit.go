package admin

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
)

// record audits a change that has been made, and that leaves no entry.
func (a *api) record(ctx context.Context, c call, r control.Record) error {
	r.Author, r.Count = c.name, len(r.Details)
	if err := a.Control.Record(ctx, r); err != nil {
		a.Log.WithError(err).WithFields(logrus.Fields{"author": r.Author, "action": r.Action, "what": recordOf(r).What, "reason": r.Reason}).
			Warn("a change was made, but is missing from the audit log")
		return fmt.Errorf("the %s was made, but only this replica's log records it: %w", r.Action, err)
	}
	return nil
}

func (a *api) audit(ctx context.Context, c call) (wire.Audit, error) {
	records, err := a.Control.Audit(ctx, 0)
	records = where(records, func(r control.Record) bool {
		return c.search.FindsText(append([]string{r.Author, r.Action, r.Reason}, r.Details...)...)
	})
	return wire.Audit{Records: page(c, records, recordOf), Total: len(records)}, err
}

func (a *api) auditItems(ctx context.Context, c call) (wire.AuditItems, error) {
	records, err := a.Control.Audit(ctx, 0)
	if err != nil {
		return wire.AuditItems{}, err
	}
	for _, r := range records {
		if record := recordOf(r); record.ID == c.Get("record") {
			items := where(record.Items, func(item wire.AuditItem) bool { return c.search.FindsText(item.What) })
			return wire.AuditItems{Items: page(c, items, same), Total: len(items), Unnamed: r.Count - len(r.Details)}, nil
		}
	}
	return wire.AuditItems{}, fail(http.StatusNotFound, "the audit log has no record %s; give an `id` from it as `record`", quoted(c.Get("record")))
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
		ID: strconv.FormatInt(r.Time.UnixNano(), 36), Time: r.Time, Author: r.Author, Action: r.Action, What: what, Reason: r.Reason, Count: r.Count,
		Items: each(r.Details, func(detail string) wire.AuditItem {
			return wire.AuditItem{Subject: wire.Subject{Domain: r.Domain}, What: detail}
		}),
	}
}
