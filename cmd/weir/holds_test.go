package main

import (
	"path/filepath"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func holdingFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "api.yaml")
	testenv.WriteFile(t, path, `domain: api
descriptors:
  - {key: user, rate_limit: [{name: at-once, concurrent: 2}, {name: tokens, rate: 100/year, charge: settled}]}
  - {key: brief, rate_limit: {name: brief, concurrent: 100, max_hold: 1s}}
`)
	return path
}

func TestCommandsShowHolds(t *testing.T) {
	o := startService(t, holdingFile(t), testenv.FreeAddr(t))
	o.run("weir ask user=ann; weir inspect user=ann", exitFine, "1 of 2 (1 in use)", "ok (estimates included)")
	o.run("weir ask user=ann; weir inspect user=ann", exitFindings, "Refused: 2 of 2 slots in use in at-once", "refuses until a request ends")
	o.await("weir rules", `100/year \(settled\)(?s:.*)\nat-once +5m0s +2 +0 +0 +0 +0 `)
	o.run("weir status", exitFine, "no problems")
	o.await("weir ask brief=a; weir status", `PROBLEMS\nholds of brief .* run weir check --envoy`)
	o.run("weir status", exitFindings)
}

func TestCheckAsksForTheRightsOfHoldsIfTheRulesNeedThem(t *testing.T) {
	server := testenv.StartRedis(t)
	testenv.DataACL.Grant(t, server)
	server.Do("acl", "setuser", "weir", "-zlexcount")
	check := "weir check --redis-timeout 1m --redis " + testenv.AsWeirUser(server.URL) + " "
	expectRun(t, nil, check+holdingFile(t), exitFindings, "without ZLEXCOUNT, concurrent and settled limits fail")
	expectRun(t, nil, check+operatedFile(t), exitFine)
}
