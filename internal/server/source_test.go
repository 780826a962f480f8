package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv/xdsenv"
)

func TestRulesOverXDS(t *testing.T) {
	const call = `{"domain":"api","descriptors":[{"entries":[{"key":"api_key","value":"k"}]}]}`
	source := xdsenv.New(t, "default")
	source.Start()
	cfg, _ := testConfig(t)
	cfg.XDS.Server = source.Addr
	at := start(t, cfg)
	fetch(t, at.HTTP+"/healthz", "", 200)
	fetch(t, at.HTTP+"/readyz", "", 503)
	fetch(t, at.HTTP+"/json", call, 200)
	for _, route := range []string{"/versions", "/replicas", "/entries", "/entries/export"} {
		fetch(t, at.Admin+"/api/v1"+route, "", 200)
	}

	source.Push("1", xdsenv.PerKey("api", 1))
	fetch(t, at.HTTP+"/readyz", "", 200)
	fetch(t, at.HTTP+"/json", call, 200)
	fetch(t, at.HTTP+"/json", call, 429)

	source.Push("2")
	fetch(t, at.HTTP+"/readyz", "", 200)
	fetch(t, at.HTTP+"/json", call, 200)

	resp, err := http.Post("http://"+at.Admin+"/api/v1/versions/rollback", "application/json", strings.NewReader(`{"reason":"the rules were lost"}`))
	must(t, err)
	var answer any
	must(t, json.NewDecoder(resp.Body).Decode(&answer))
	must(t, resp.Body.Close())
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("rollback: %d %v", resp.StatusCode, answer)
	}
	fetch(t, at.HTTP+"/json", call, 429)
}
