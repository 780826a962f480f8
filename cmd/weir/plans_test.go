package main

import (
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestCommandsShowPlans(t *testing.T) {
	o := startService(t, testenv.Root()+"/examples/paid-plans/rules/paid-plans.yaml", testenv.FreeAddr(t))
	const inspect = "weir inspect --domain paid-plans plan=pro,customer=acme"
	o.run("weir rules --domain paid-plans", exitFine, "not in buckets: plan", "100000/month (from the anchor, warns at 80%)", "3000/minute (not advertised)")
	o.run(inspect, exitFine, "renews is unknown")
	o.run("weir ask --domain paid-plans plan=free,customer=acme,weir.anchor=2020-01-15T07:30:00Z; "+inspect, exitFine, "99999 of 100000", "ok, renews ", "-15T07:30:00Z")
}
