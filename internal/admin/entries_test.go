package admin_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/server"
)

func idsOf(entries []wire.Entry) string {
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return strings.Join(ids, " ")
}

func TestEntriesArePagedNewestFirst(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	first := r.add(blocks(0, 1000))
	member := r.add(`{"kind":"tier","tier":"pro","value":"KEY_pro"}`)[0]
	last := r.add(blocks(1000, 200))
	for query, want := range map[string]string{
		"limit=2":                            "1201 " + last[199].ID + " " + last[198].ID,
		"limit=3&offset=199":                 "1201 " + last[0].ID + " " + member.ID + " " + first[999].ID,
		"limit=2&offset=199&kind=blacklist":  "1200 " + last[0].ID + " " + first[999].ID,
		"limit=2&offset=499":                 "1201 " + first[701].ID + " " + first[700].ID,
		"offset=1200":                        "1201 " + first[0].ID,
		"offset=9223372036854775807":         "1201 ",
		"kind=tier,override":                 "1 " + member.ID,
		"kind=blacklist&domain=another_name": "0 ",
	} {
		got := ok[wire.Entries](r, "GET /entries?"+query, "")
		equal(t, query, fmt.Sprint(got.Total, " ", idsOf(got.Entries)), want)
	}
}

func TestEntriesAreFoundByWhatTheyHold(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	wanted := r.add(blocks(0, 1000))[777]
	others := r.add(`{"kind":"whitelist","key":"tenant","value":"198.51.100.0/24"},
		{"kind":"blacklist","key":"api_key","value":"revoked_*"},
		{"kind":"tier","tier":"pro","value":"paying_customer"},
		{"kind":"override","descriptor":"tenant=acme","limit":"yearly","multiplier":2}`)
	for text, want := range map[string]string{
		"KEY_0777": wanted.ID, "api_key=KEY_0777": wanted.ID, wanted.ID: wanted.ID,
		"198.51.100.7": others[0].ID, "revoked_17": others[1].ID, "PRO": others[2].ID, "acm": others[3].ID, "yearly": others[3].ID,
		"tenant=KEY_0777": "", "0123456789_07": "", wanted.ID[1:]: "",
	} {
		equal(t, text, idsOf(search[wire.Entries](r, "/entries", text).Entries), want)
	}
	// Another key may share the fingerprint, so the masked name need not find it alone.
	contains(t, idsOf(search[wire.Entries](r, "/entries", wanted.Client).Entries), wanted.ID)
	byReason := search[wire.Entries](r, "/entries?offset=3&limit=1", "a test")
	equal(t, "a page of a search", fmt.Sprint(byReason.Total, " ", idsOf(byReason.Entries)), "1004 "+others[0].ID)
}

func TestAnOverrideIsMarkedAsOutrankedByOneOnAnotherPage(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	holder := r.add(`{"kind":"override","descriptor":"tenant=acme","limit":"yearly","multiplier":2}`)[0]
	r.call(http.StatusOK, "POST /entries", `{"reason":"a test","force":true,"entries":[{"kind":"override","descriptor":"tenant=acme","multiplier":3}]}`)
	equal(t, "what outranks it", fmt.Sprint(ok[wire.Entries](r, "GET /entries?limit=1", "").Entries[0].OutrankedBy), "["+holder.ID+"]")
}
