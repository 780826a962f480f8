package admin_test

import (
	"fmt"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/server"
)

func TestATopListSaysWhenItLacksClients(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	lastPage := func() string {
		top := search[wire.Ranking](r, "/top?offset=150", "")
		return fmt.Sprint(len(top.Rows), top.Total, top.Truncated)
	}
	for i := range 200 {
		r.spend(1, "api_key", fmt.Sprint(secret, i))
	}
	equal(t, "rows, total and truncated", lastPage(), "50 200 false")
	r.spend(1, "api_key", "one more")
	equal(t, "with one client more", lastPage(), "50 200 true")
	equal(t, "the refused are truncated", search[wire.Ranking](r, "/top?by=refused", "").Truncated, false)
}

func TestEveryListOfTrafficIsSearchedAndPaged(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	for i := range 3 {
		r.spend(3, "api_key", fmt.Sprint(secret, i))
		r.spend(3-i, "tenant", fmt.Sprint("shop", i))
		r.spend(3-i, fmt.Sprint("unknown", i), "x")
	}
	client := r.lookUp("api_key=KEY1").Descriptors[0]

	equal(t, "the refusal of a key", search[wire.Refusals](r, "/refusals", "KEY1").Refusals[0].Subject, client)
	refusals := search[wire.Refusals](r, "/refusals?offset=2", "")
	equal(t, "the last refusal, of all", fmt.Sprint(len(refusals.Refusals), refusals.Total), "1 3")

	equal(t, "tenants found", search[wire.Ranking](r, "/tenants", "shop2").Total, 1)
	equal(t, "the second tenant", search[wire.Ranking](r, "/tenants?offset=1", "shop").Rows[0].Client, "tenant=shop1")

	shadow := search[wire.Shadow](r, "/shadow", "KEY1")
	equal(t, "a key under a shadow limit", fmt.Sprint(len(shadow.Limits[0].Clients), shadow.Limits[0].Clients[0].Subject, shadow.Truncated), fmt.Sprint(1, client, false))
	equal(t, "two of three clients are truncated", search[wire.Shadow](r, "/shadow?limit=2", "").Truncated, true)
	equal(t, "shadow limits found by a stranger", search[wire.Shadow](r, "/shadow", "KEY9").Total, 0)

	equal(t, "shapes found", search[wire.Unmatched](r, "/unmatched", "unknown2").Total, 1)
	equal(t, "the second shape", search[wire.Unmatched](r, "/unmatched?offset=1", "").Shapes[0].Shape, "unknown1")
}
