package server

import (
	"fmt"
	"strings"
	"testing"
)

func TestMetricsCountWarningsAndAnchorsButNotUsage(t *testing.T) {
	cfg, _ := testConfig(t)
	writeRules(t, cfg.Rules, "{name: quota, rate: 4/year, algorithm: fixed_window, align: anchor, warn_at: 75%}")
	at := start(t, cfg)
	with := func(anchor string) string {
		return fmt.Sprintf(`{"domain":"api","descriptors":[{"entries":[{"key":"user","value":"ann"},{"key":"weir.anchor","value":%q}]}]}`, anchor)
	}
	for _, body := range []string{with("2020-01-01"), with("soon"), with(""), ask} {
		fetch(t, at.HTTP+"/json", body, 200)
		fetch(t, at.HTTP+"/usage", body, 200)
	}
	fetch(t, at.HTTP+"/json", with("2020-01-01"), 429)
	page := fetch(t, at.HTTP+"/metrics", "", 200)
	for _, line := range []string{
		`rate_limit_requests_total{domain="api",result="within_limit",rule="quota"} 4`,
		`rate_limit_check_duration_seconds_count 5`,
		`rate_limit_warnings_total{domain="api",rule="quota"} 2`,
		`rate_limit_anchors_total{domain="api",result="valid",rule="quota"} 2`,
		`rate_limit_anchors_total{domain="api",result="missing",rule="quota"} 2`,
		`rate_limit_anchors_total{domain="api",result="malformed",rule="quota"} 1`,
	} {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
}
