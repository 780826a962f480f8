package admin_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

var networkWords = regexp.MustCompile(`(dial|read|write) tcp|i/o timeout|deadline exceeded|EOF|redis: |failed to connect`)

// inWords is call, for an answer that must not quote the network's errors.
func (r *rig) inWords(status int, route, body string) string {
	r.t.Helper()
	answer := r.call(status, route, body)
	if networkWords.MatchString(answer) {
		r.t.Errorf("%s answers %s", route, answer)
	}
	return answer
}

const newBlock = `{"reason":"r","entries":[{"kind":"blacklist","key":"api_key","value":"KEY"}]}`

func TestAnOutageOfRedisIsToldInWords(t *testing.T) {
	t.Parallel()
	redis, cfg := testenv.StartRedis(t), config(t, server.AdminConfig{})
	cfg.Limiter.Redis.URL = redis.URL
	r := start(t, cfg)
	r.spend(9, "api_key", secret)
	ban := ok[wire.Bans](r, "GET /bans", "").Bans[0]
	redis.Kill()
	cause := redis.Addr + " refuses connections"
	testenv.Eventually(t, "the outage to be noticed", func() bool {
		r.spend(5, "api_key", "another")
		store := ok[wire.Store](r, "GET /store", "")
		return store.Shards[0].Breaker == "open" && store.Control.Error == "the control store is unavailable: "+cause
	})

	r.inWords(http.StatusOK, "GET /store", "")
	contains(t, r.inWords(http.StatusOK, "GET /replicas", ""), "Redis at "+redis.Addr)
	for route, body := range map[string]string{
		"GET /audit":          "",
		"POST /entries":       newBlock,
		"POST /bans/lift":     `{"reason":"r","ids":["` + ban.ID + `"]}`,
		"POST /clients/reset": `{"reason":"r","descriptors":["api_key=KEY"]}`,
	} {
		contains(t, r.inWords(http.StatusServiceUnavailable, route, body), redis.Addr)
	}
	contains(t, r.call(http.StatusServiceUnavailable, "POST /clients/reset", `{"reason":"r","descriptors":["api_key=another"]}`), "nothing was reset")
	equal(t, "passed after a reset that failed", r.spend(1, "api_key", "another"), 0)
}

func TestAnAbsentDatabaseIsToldInWords(t *testing.T) {
	address, cfg := testenv.FreeAddr(t), config(t, server.AdminConfig{})
	cfg.ControlDB = "postgres://weir@" + address + "/weir"
	r := start(t, cfg)
	contains(t, r.inWords(http.StatusServiceUnavailable, "POST /entries", newBlock), "the control store is unavailable: "+address+" refuses connections")
	contains(t, r.inWords(http.StatusOK, "GET /store", ""), address+" refuses connections")
}

func TestAReplicaThatStartsDuringAnOutageSaysWhatItCannotKnow(t *testing.T) {
	t.Parallel()
	redis, cfg := testenv.StartRedis(t), config(t, server.AdminConfig{})
	cfg.Limiter.Redis.URL = redis.URL
	first := start(t, cfg)
	lasting := first.add(`{"kind":"blacklist","key":"api_key","value":"KEY"}`)[0].Subject
	redis.Kill()
	r := start(t, cfg)

	equal(t, "the entries", ok[wire.Entries](r, "GET /entries", "").Freshness, wire.Freshness{Unread: true})
	equal(t, "the bans are partial", ok[wire.Bans](r, "GET /bans", "").Partial, true)
	found := r.lookUp("api_key=KEY")
	contains(t, found.Summary, "Unknown: this replica has not read the run-time entries")
	contains(t, strings.Join(found.Unseen, " "), "bans of other replicas are unknown")
	contains(t, r.inWords(http.StatusServiceUnavailable, "GET /entries/export", ""), "has not read the run-time entries")
	contains(t, r.inWords(http.StatusServiceUnavailable, "POST /entries/remove", `{"reason":"","dry_run":true,"ids":["5f2c9a1e"]}`), "has not read")

	const unresolved = "cannot be resolved until the control store answers"
	_, fingerprint, _ := strings.Cut(lasting.Client, "#")
	contains(t, r.call(http.StatusServiceUnavailable, "POST /clients/lookup", `{"ref":"`+lasting.Ref+`"}`), unresolved)
	for _, text := range []string{lasting.Client, "#" + fingerprint, fingerprint} {
		contains(t, r.call(http.StatusServiceUnavailable, "POST /clients/lookup", `{"descriptors":["`+text+`"]}`), unresolved)
	}
	contains(t, r.call(http.StatusServiceUnavailable, "GET /top", "", wire.SearchHeader, "#"+fingerprint), unresolved)

	temporary := found.Descriptors[0]
	contains(t, temporary.Client, "api_key=sk_l...#temp-")
	r.spend(1, "api_key", secret)
	testenv.Eventually(t, "the request to be counted", func() bool { return search[wire.Ranking](r, "/top", "KEY").Total == 1 })
	equal(t, "found by its temporary name", r.lookUp(temporary.Client).Descriptors[0], temporary)
	testenv.Eventually(t, "the first replica's export to be stale", func() bool { return ok[wire.Export](first, "GET /entries/export", "").Stale })

	redis.Restart()
	byRef := `{"ref":"` + temporary.Ref + `"}`
	testenv.Eventually(t, "the temporary ref to lead to the block", func() bool {
		found = ok[wire.Lookup](r, "POST /clients/lookup", byRef)
		return found.Reason == "blacklisted" && found.Descriptors[0] == lasting && !found.Unread
	})
	contains(t, first.call(http.StatusBadRequest, "POST /clients/lookup", byRef), "the ref is a temporary one")
	contains(t, r.call(http.StatusBadRequest, "POST /clients/lookup", `{"descriptors":["`+temporary.Client+`"]}`), "the fingerprint is a temporary one")
}
