package admin_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/server"
)

// blocks returns blacklist entries for so many numbered keys.
func blocks(first, count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"kind":"blacklist","key":"api_key","value":"KEY_%04d"}`, first+i)
	}
	return strings.Join(entries, ",")
}

func TestTheAuditLogFindsOneKeyAmongAPaste(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	var wanted wire.Entry
	for first := 0; first < 5000; first += 1000 {
		if added := r.add(blocks(first, 1000)); first == 3000 {
			wanted = added[777]
		}
	}
	record := ok[wire.Audit](r, "GET /audit?offset=1&limit=1", "").Records[0]
	equal(t, "the count, and the first items", fmt.Sprint(record.Count, len(record.Items)), "1000 20")
	for _, text := range []string{"KEY_3777", "api_key=KEY_3777", wanted.ID} {
		found := search[wire.Audit](r, "/audit", text)
		equal(t, "records with "+text, found.Total, 1)
		equal(t, "the record", fmt.Sprint(found.Records[0].ID, found.Records[0].Found, len(found.Records[0].Items)), fmt.Sprint(record.ID, 1, 1))
		equal(t, "its client", found.Records[0].Items[0].Subject, wanted.Subject)
	}
	// Another key may share the fingerprint, so these need not find it alone.
	for _, text := range []string{wanted.Client, wanted.Client[strings.Index(wanted.Client, "#"):]} {
		contains(t, fmt.Sprint(search[wire.Audit](r, "/audit", text)), wanted.Ref)
	}
	equal(t, "records with a hidden part of a key", search[wire.Audit](r, "/audit", "0123456789_37").Total, 0)
	byReason := search[wire.Audit](r, "/audit?offset=1&limit=2", "a test")
	equal(t, "a page of a search", fmt.Sprint(byReason.Total, len(byReason.Records), byReason.Records[0].ID == record.ID), "5 2 true")

	items := ok[wire.AuditItems](r, "GET /audit/items?offset=777&record="+record.ID, "")
	equal(t, "a page of items", fmt.Sprint(items.Total, len(items.Items), items.Unnamed), "1000 100 0")
	equal(t, "the value behind its first ref", r.reveal(`"ref":"`+items.Items[0].Ref+`"`), "api_key="+secret+"_3777")
	equal(t, "items with the key", search[wire.AuditItems](r, "/audit/items?record="+record.ID, "KEY_3777").Total, 1)
	r.call(http.StatusNotFound, "GET /audit/items?record=0123456789ab", "")
}

func TestTheAuditLogFindsTheRangeThatHoldsAnAddress(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	r.add(`{"kind":"blacklist","key":"tenant","value":"198.51.100.0/24"}`)
	equal(t, "records", search[wire.Audit](r, "/audit", "198.51.100.7").Total, 1)
}

func TestTheAuditLogSaysWhatItDoesNotName(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	var ids []string
	for first := 0; first < 1000; first += 200 {
		for _, e := range r.add(strings.ReplaceAll(blocks(first, 200), "KEY", strings.Repeat("k", 4000))) {
			ids = append(ids, e.ID)
		}
	}
	r.call(http.StatusOK, "POST /entries/remove", `{"reason":"all at once","ids":["`+strings.Join(ids, `","`)+`"]}`)
	found := search[wire.Audit](r, "/audit", "all at once")
	items := ok[wire.AuditItems](r, "GET /audit/items?limit=1&record="+found.Records[0].ID, "")
	equal(t, "some are unnamed", items.Unnamed > 0, true)
	equal(t, "named and unnamed", items.Total+items.Unnamed, 1000)
	equal(t, "those that the search left out", found.Unnamed, items.Unnamed)
}

func TestRecordsOfResetLiftAndRevealNameTheirClient(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	r.spend(10, "api_key", secret)
	ban := ok[wire.Bans](r, "GET /bans", "").Bans[0]
	lift := func(more string) wire.Removed {
		return ok[wire.Removed](r, "POST /bans/lift", `{"ids":["`+ban.ID+`"],`+more+`}`)
	}
	tried := lift(`"reason":"","dry_run":true`)
	equal(t, "a dry run", fmt.Sprint(tried.DryRun, tried.Removed, len(tried.Effects)), "true 1 1")
	equal(t, "its effect", tried.Effects[0].Client+": "+tried.Effects[0].After, ban.Client+": not banned")
	equal(t, "bans after it", ok[wire.Bans](r, "GET /bans", "").Total, 1)
	equal(t, "records after it", ok[wire.Audit](r, "GET /audit", "").Total, 0)

	lift(`"reason":"they fixed it"`)
	r.call(http.StatusOK, "POST /clients/reset", `{"reason":"our fault","descriptors":["api_key=KEY"],"limit":"daily"}`)
	r.reveal(`"descriptors":["api_key=KEY"]`)
	records := ok[wire.Audit](r, "GET /audit", "").Records
	equal(t, "the client of the lift", records[2].Items[0].Subject, ban.Subject)
	for _, record := range records[:2] {
		equal(t, "the client of the "+record.Action, r.reveal(`"ref":"`+record.Items[0].Ref+`"`), "api_key="+secret)
	}
}
