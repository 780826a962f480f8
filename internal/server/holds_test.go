package server

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMetricsTellReportsFromRequests(t *testing.T) {
	cfg, lines := testConfig(t)
	writeRules(t, cfg.Rules, "[{name: at-once, concurrent: 3}, {name: usage, rate: 5/day, charge: always}]")
	at := start(t, cfg)
	var answer struct{ DynamicMetadata struct{ Ticket string } }
	must(t, json.Unmarshal([]byte(fetch(t, at.HTTP+"/json", ask, 200)), &answer))
	ticket := answer.DynamicMetadata.Ticket
	report := func(key, ticket, more string) string {
		return fmt.Sprintf(`{"entries":[{"key":%q,"value":"ann"},{"key":"weir.ticket","value":%q}]%s}`, key, ticket, more)
	}
	for _, call := range [][2]string{
		{"api", report("user", ticket, "") + "," + report("other", ticket, "")},
		{"api", report("other", ticket, "")},
		{"api", report("user", "none", `,"hitsAddend":50`)}, // beyond the limit, and no refusal
		{"api", report("user", "none", "") + `,{"entries":[{"key":"path","value":"/"}]}`},
		{"typo", report("user", ticket, "")},
	} {
		fetch(t, at.HTTP+"/json", fmt.Sprintf(`{"domain":%q,"descriptors":[%s]}`, call[0], call[1]), 200)
	}
	page := fetch(t, at.HTTP+"/metrics", "", 200)
	for _, line := range []string{
		`rate_limit_requests_total{domain="api",result="within_limit",rule="usage"} 1`,
		`rate_limit_requests_total{domain="api",result="no_limit",rule=""} 1`,
		`rate_limit_check_duration_seconds_count 2`,
		`rate_limit_unmatched_descriptors_total{domain="api"} 1`,
		`rate_limit_unknown_domain_requests_total 0`,
		`rate_limit_reports_total{domain="api",result="matched"} 1`,
		`rate_limit_reports_total{domain="api",result="stray"} 1`,
		`rate_limit_reports_total{domain="api",result="charged"} 1`,
		`rate_limit_reports_total{domain="api",result="ignored"} 1`,
		`rate_limit_reports_total{domain="(unknown)",result="stray"} 1`,
		`rate_limit_holds_total{domain="api",event="taken",rule="at-once"} 1`,
		`rate_limit_holds_total{domain="api",event="ended",rule="at-once"} 1`,
		`rate_limit_slots_in_use{domain="api",rule="at-once"} 1`,
		`rate_limit_slots{domain="api",rule="at-once"} 3`,
		`rate_limit_write_back_pending_reports 0`,
	} {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	if n := strings.Count(page, "\nrate_limit_requests_total{"); n != 2 {
		t.Errorf("%d series of requests, want 2", n)
	}
	if log := logged(t, lines); strings.Contains(page+log, ticket) || strings.Contains(log, "does not share holds") {
		t.Errorf("the ticket or a warning shows:\n%s", log)
	}
}

func TestReportsThatAreDroppedAtTheEndAreLogged(t *testing.T) {
	silent, err := listen("127.0.0.1:0") // never answers
	must(t, err)
	t.Cleanup(func() { must(t, silent.Close()) })
	cfg, lines := testConfig(t)
	cfg.Limiter.Redis.URL = "redis://" + silent.Addr().String()
	writeRules(t, cfg.Rules, "{concurrent: 3}")
	t.Run("until the server has stopped", func(t *testing.T) {
		at := start(t, cfg)
		var answer struct{ DynamicMetadata struct{ Ticket string } }
		must(t, json.Unmarshal([]byte(fetch(t, at.HTTP+"/json", ask, 200)), &answer))
		const report = `{"domain":"api","descriptors":[{"entries":[{"key":"user","value":"ann"},{"key":"weir.ticket","value":%q}]}]}`
		fetch(t, at.HTTP+"/json", fmt.Sprintf(report, answer.DynamicMetadata.Ticket), 200)
	})
	if log := logged(t, lines); !strings.Contains(log, `their estimates stand" reports=1`) {
		t.Errorf("log: %s", log)
	}
}

func TestGossipWithoutRedisWarnsOfHolds(t *testing.T) {
	for limit, want := range map[string]bool{"{concurrent: 3}": true, "{rate: 9/day, charge: settled}": true, "9/day": false} {
		cfg, lines := testConfig(t)
		cfg.Fleet.Gossip.Listen, cfg.Fleet.Gossip.KeyFile = "127.0.0.1:0", filepath.Join(t.TempDir(), "gossip.key")
		must(t, os.WriteFile(cfg.Fleet.Gossip.KeyFile, []byte(base64.StdEncoding.EncodeToString(make([]byte, 32))), 0o600))
		writeRules(t, cfg.Rules, limit)
		start(t, cfg)
		if log := logged(t, lines); strings.Contains(log, "gossip does not share holds") != want {
			t.Errorf("%s: want a warning: %v, got\n%s", limit, want, log)
		}
	}
}
