package admin_test

import (
	"net/http"
	"regexp"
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
}

func TestAnAbsentDatabaseIsToldInWords(t *testing.T) {
	address, cfg := testenv.FreeAddr(t), config(t, server.AdminConfig{})
	cfg.ControlDB = "postgres://weir@" + address + "/weir"
	r := start(t, cfg)
	contains(t, r.inWords(http.StatusServiceUnavailable, "POST /entries", newBlock), "the control store is unavailable: "+address+" refuses connections")
	contains(t, r.inWords(http.StatusOK, "GET /store", ""), address+" refuses connections")
}
