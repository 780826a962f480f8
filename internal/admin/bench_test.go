package admin_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

// BenchmarkControlStoreThroughTheAPI times whole calls on a small and a large store. The audit
// log is full in both: it has the store's import, and single changes up to its 10,000 records.
func BenchmarkControlStoreThroughTheAPI(b *testing.B) {
	for _, store := range []string{"memory", "redis", "postgres"} {
		for _, size := range []int{2_000, 200_000} {
			b.Run(fmt.Sprintf("%s/%d", store, size), func(b *testing.B) {
				cfg := config(b, server.AdminConfig{})
				switch store {
				case "redis":
					cfg.Limiter.Redis.URL = testenv.StartRedis(b).URL
				case "postgres":
					cfg.ControlDB = testenv.StartPostgres(b).URL
				}
				api := bareAPI("http://" + start(b, cfg).at.Admin + wire.Prefix)
				api.fill(b, size)
				api.benchmarkCalls(b)
			})
		}
	}
}

// A bareAPI is an API's address. Unlike a rig, it spends no time on checking answers against the OpenAPI document.
type bareAPI string

func (api bareAPI) call(b *testing.B, route, body, search string) (answer struct{ Total int }) {
	method, path, _ := strings.Cut(route, " ")
	got := send(b, http.DefaultClient, method, string(api)+path, body, wire.SearchHeader, search)
	if got.Status != http.StatusOK {
		b.Fatalf("%s: %d %s", route, got.Status, got.Body)
	}
	must(b, json.Unmarshal([]byte(got.Body), &answer))
	return answer
}

func customer(number int) string { return fmt.Sprintf("%s_%08d", secret, number) }

// fill adds tier members, overrides and blocks, as 8 to 1 to 1, and then fills the audit log.
func (api bareAPI) fill(b *testing.B, size int) {
	const bulk = 1000
	for done := 0; done < size; done += bulk {
		entries := make([]string, bulk)
		for i := range entries {
			format := `{"kind":"tier","tier":"pro","value":"%s"}`
			switch i % 10 {
			case 0:
				format = `{"kind":"blacklist","key":"api_key","value":"%s"}`
			case 1:
				format = `{"kind":"override","descriptor":"api_key=%s","multiplier":2}`
			}
			entries[i] = fmt.Sprintf(format, customer(done+i))
		}
		api.call(b, "POST /entries", `{"reason":"import","entries":[`+strings.Join(entries, ",")+`]}`, "")
	}
	for range control.MaxRecords - size/bulk {
		api.call(b, "POST /clients/reveal", `{"reason":"a ticket","descriptors":["api_key=another_customer"]}`, "")
	}
}

// benchmarkCalls makes the changes last, as their records push the import out of the audit log.
func (api bareAPI) benchmarkCalls(b *testing.B) {
	const override = `"entries":[{"kind":"override","descriptor":"api_key=newcomer","multiplier":2}]}`
	for _, c := range []struct {
		name, route, body, search string
		least                     int // of the answer's total
	}{
		{"audit-page", "GET /audit?offset=5000", "", "", control.MaxRecords},
		{"audit-search", "GET /audit", "", customer(777), 1},
		{"entries-page", "GET /entries", "", "", 2000},
		{"entries-search", "GET /entries", "", customer(777), 1},
		{"dry-run", "POST /entries", `{"reason":"","dry_run":true,` + override, "", 1},
		{"change", "POST /entries", `{"reason":"launch day",` + override, "", 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if total := api.call(b, c.route, c.body, c.search).Total; total < c.least {
					b.Fatalf("the total is %d, want at least %d", total, c.least)
				}
			}
		})
	}
}
