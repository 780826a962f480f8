package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/naming"
)

const bulkSecret = "sk_live_0123456789abcdef_"

func (r *replica) newest() Record { return must(r.Audit(r.t.Context(), 0, 1))[0] }

func (r *replica) scan() (all []Record) {
	r.t.Helper()
	r.check(r.ScanAudit(r.t.Context(), func(record Record) { all = append(all, record) }))
	return all
}

func bulkChangeIsNamedWhole(t *testing.T, open opener) {
	a := open.replica(t)
	added := a.add(append(members(299, bulkSecret), Entry{Kind: Blacklist, Domain: "api", Key: "user", Value: "Mallory_The_Scraper"})...)
	b := open.replica(t).sync()
	listed := b.newest()
	expect(t, "the count, and the items in the list", fmt.Sprint(listed.Count, len(listed.Items)), "300 20")

	whole, names := must(b.WholeRecord(t.Context(), listed.ID)), naming.New(b.Secret, b.Files)
	expect(t, "items", len(whole.Items), 300)
	expect(t, "items in a scan", len(b.scan()[0].Items), 300)
	name := names.Name("api", added[299].clientAsWritten())
	expect(t, "the last item", whole.Items[299], Item{"api", name.Text, name.Ref, "blacklist (" + added[299].ID + ")"})

	stored := fmt.Sprintf("%s %s", must(b.backend.records(t.Context(), 0, 1)), must(b.backend.wholeRecords(t.Context(), []string{listed.ID})))
	expect(t, "a key is stored in clear", strings.Contains(stored, bulkSecret), false)
	for _, id := range []string{"0123456789ab", "written", "\x00"} {
		_, err := b.WholeRecord(t.Context(), id)
		expect(t, "ErrNoRecord", errors.Is(err, ErrNoRecord), true)
	}
}

func wholeRecordsAreBounded(t *testing.T, open opener) {
	a := open.replica(t)
	a.check(a.Record(t.Context(), Record{Action: "reset", Items: []Item{{Client: "k=v", Ref: "r"}}}))
	for range 5 {
		w := must((&Record{Action: "lift", Items: make([]Item, 100)}).encode())
		w.room = 2*len(w.whole) + 1
		a.check(a.backend.appendRecord(t.Context(), w))
	}
	var kept []int
	for _, r := range a.scan() {
		kept = append(kept, len(r.Items))
		expect(t, "items by id", len(must(a.WholeRecord(t.Context(), r.ID)).Items), len(r.Items))
	}
	expect(t, "items of each record", fmt.Sprint(kept), "[100 100 20 20 20 1]")
}

func auditPages(t *testing.T, open opener) {
	const records = 2*pieceRecords + 7
	a := open.replica(t)
	expect(t, "an empty log", must(a.CountRecords(t.Context())), 0)
	for i := range records {
		a.check(a.Record(t.Context(), Record{Action: "reset", Reason: fmt.Sprint(i)}))
	}
	expect(t, "the count", must(a.CountRecords(t.Context())), records)
	page := must(a.Audit(t.Context(), 50, 150))
	expect(t, "a page", fmt.Sprint(len(page), " ", page[0].Reason, " ", page[149].Reason), "150 156 7")
	expect(t, "the last page", len(must(a.Audit(t.Context(), 200, 100))), 7)
	expect(t, "past the end", len(must(a.Audit(t.Context(), records, 100))), 0)

	visits := 0
	a.check(a.ScanAudit(t.Context(), func(Record) {
		if visits++; visits%50 == 0 {
			a.check(a.Record(t.Context(), Record{Action: "reset"}))
		}
	}))
	expect(t, "visits while records are added", visits, records)
}

func auditBesideTheRelease(t *testing.T, open opener) {
	const released = `{"format":1,"time":"2026-01-01T00:00:00Z","author":"ann","action":"add","domain":"api","details":["blacklist k=v (a)"],"count":30}`
	a := open.replica(t)
	a.check(a.backend.appendRecord(t.Context(), recordWrite{record: []byte(released)}))
	id := a.newest().ID
	a.add(members(30, bulkSecret)...)
	expect(t, "the items of its record", fmt.Sprint(must(open.replica(t).WholeRecord(t.Context(), id)).Items), "[blacklist k=v (a)]")

	var asItReads struct {
		Format, Count int
		Details       []string
	}
	a.check(json.Unmarshal(must(a.backend.records(t.Context(), 0, 1))[0], &asItReads))
	expect(t, "what it reads of ours", fmt.Sprint(asItReads.Format, asItReads.Count, len(asItReads.Details)), "1 30 20")
}

func TestARecordStaysWithinItsBytes(t *testing.T) {
	escaped := func(n int) string { return strings.Repeat("<", n) } // six bytes each in JSON
	r := Record{Time: time.Now(), Author: escaped(MaxReason), Reason: escaped(MaxReason), Action: "change", Domain: escaped(MaxValue)}
	for range 1000 {
		r.Items = append(r.Items, Item{Client: escaped(400), Ref: strings.Repeat("r", MaxValue)})
	}
	w := must(r.encode())
	expect(t, "the record fits", len(w.record) <= maxRecordBytes, true)
	expect(t, "the whole one fits", len(w.whole) <= maxWholeBytes, true)
	whole := rawRecord{text: w.whole}.decode()
	expect(t, "it counts what it leaves out", whole.Count == 1000 && len(whole.Items) > 500 && len(whole.Items) < 1000, true)
	expect(t, "an equal record has the same id", must(r.encode()).id == w.id, false)
}
