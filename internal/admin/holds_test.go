package admin_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// The limits of team share a label, and the rate's period is the other's max_hold.
const holdingRules = `domain: api
descriptors:
  - key: user
    rate_limit:
      - {name: at-once, concurrent: 3, max_hold: 1h}
      - {name: tokens, rate: 100/year, algorithm: fixed_window, charge: settled, max_hold: 1h}
  - {key: job, rate_limit: {name: jobs, concurrent: 3, max_hold: 1h}}
  - {key: team, rate_limit: [10/day, {concurrent: 2, max_hold: 1d}]}
  - {key: brief, rate_limit: {name: brief, concurrent: 1000, max_hold: 1s}}
`

func startHolding(t *testing.T) *rig {
	cfg := config(t, server.AdminConfig{})
	testenv.WriteFile(t, cfg.Rules, holdingRules)
	return start(t, cfg)
}

// hold makes a request, and returns the function that reports its end.
func (r *rig) hold(key, value string) (report func()) {
	r.t.Helper()
	ask := func(more string) string {
		body := fmt.Sprintf(`{"domain":"api","descriptors":[{"entries":[%s{"key":%q,"value":%q}]}]}`, more, key, value)
		return send(r.t, http.DefaultClient, http.MethodPost, "http://"+r.at.HTTP+"/json", body).Body
	}
	var answer struct{ DynamicMetadata struct{ Ticket string } }
	must(r.t, json.Unmarshal([]byte(ask("")), &answer))
	equal(r.t, "the length of the ticket", len(answer.DynamicMetadata.Ticket), 22)
	return func() { ask(fmt.Sprintf(`{"key":"weir.ticket","value":%q},`, answer.DynamicMetadata.Ticket)) }
}

// capacities are those of a client's buckets.
func (r *rig) capacities(descriptor string) string {
	var all []int64
	for _, b := range r.lookUp(descriptor).Buckets {
		all = append(all, b.Capacity)
	}
	return fmt.Sprint(all)
}

func TestALookUpShowsSlotsInUse(t *testing.T) {
	r := startHolding(t)
	end := r.hold("job", "a")
	r.spend(1, "job", "a")
	equal(t, "with room", r.lookUp("job=a").Summary, "Allowed: 2 of 3 slots in use in jobs.")
	r.spend(1, "job", "a")
	equal(t, "when full", r.lookUp("job=a").Summary,
		"Refused: 3 of 3 slots in use in jobs; a slot is freed when its request ends, or else after the max_hold that it began with (now 1h).")
	end()
	r.add(`{"kind":"override","descriptor":"job=a","multiplier":0.5}`)
	b := r.lookUp("job=a").Buckets[0]
	equal(t, "a lowered limit", fmt.Sprintln(*b.InUse, b.Capacity, b.Debt, b.MaxHoldSeconds, b.Exceeded), "2 1 0 3600 true\n")

	r.spend(2, "user", "ann")
	found := r.lookUp("user=ann")
	equal(t, "a settled limit", found.Summary, "Allowed: 98 of 100 left in tokens (100/year, estimates included).")
	equal(t, "its bucket", found.Buckets[1].Settled && found.Buckets[1].InUse == nil, true)
	contains(t, r.call(http.StatusBadRequest, "POST /clients/lookup", `{"descriptors":["job=a, weir.ticket=KEY"]}`), "leave weir.ticket out")
}

func TestAResetFreesSlots(t *testing.T) {
	r := startHolding(t)
	r.spend(3, "user", "ann")
	effects := ok[wire.Reset](r, "POST /clients/reset", `{"descriptors":["user=ann"],"reason":"","dry_run":true}`).Effects
	contains(t, fmt.Sprint(effects), "at-once 3 of 3 in use 0 of 3 in use frees the slots", "tokens 97 of 100 left 100 of 100 left forgets the estimates")
	ok[wire.Reset](r, "POST /clients/reset", `{"descriptors":["user=ann"],"reason":"a test"}`)
	equal(t, "passed", r.spend(4, "user", "ann"), 3)
}

func TestAGrantGivesSlotsOnlyByName(t *testing.T) {
	r := startHolding(t)
	body := func(descriptor, limit string) string {
		return fmt.Sprintf(`{"descriptors":[%q],"limit":%q,"tokens":5,"reason":"a test"}`, descriptor, limit)
	}
	ok[wire.Entries](r, "POST /clients/grant", body("user=ann", ""))
	equal(t, "without a name", r.capacities("user=ann"), "[3 105]")
	ok[wire.Entries](r, "POST /clients/grant", body("team=red", "team"))
	equal(t, "by a shared label", r.capacities("team=red"), "[15 2]")
	contains(t, r.call(http.StatusBadRequest, "POST /clients/grant", body("job=a", "")), "only if it names the limit", "jobs")

	granted := ok[wire.Entries](r, "POST /clients/grant", body("user=ann", "at-once")).Entries[0]
	equal(t, "by name", r.capacities("user=ann"), "[8 105]")
	equal(t, "its summary", granted.Summary, "+5 at once on at-once")
	equal(t, "its lifetime", granted.Expires.Sub(granted.Created).Round(time.Hour), 24*time.Hour)
	equal(t, "passed", r.spend(9, "user", "ann"), 8)

	testenv.WriteFile(t, r.rules, strings.Replace(holdingRules, "max_hold: 1h", "max_hold: 2h", 1))
	testenv.Eventually(t, "the reload", func() bool { return r.lookUp("user=ann").Buckets[0].MaxHoldSeconds == 7200 })
	equal(t, "under another max_hold", r.capacities("user=ann"), "[8 105]")
}

func TestNoOverrideOfSlotsFailsSilently(t *testing.T) {
	r := startHolding(t)
	r.add(`{"kind":"override","descriptor":"team=red","rate":"20/day"}`)
	for entry, doubt := range map[string]string{
		`"descriptor":"job=a","rate":"9/minute"`:                             "a rate does not change slots",
		`"descriptor":"user=ann","limit":"at-once","rate":"9/minute"`:        "a rate does not change slots",
		`"descriptor":"job=a","multiplier":1.2`:                              "slots are rounded down",
		`"descriptor":"job=a","limit":"jobs","multiplier":1.2,"raise":true`:  "give a higher multiplier",
		`"descriptor":"team=red","limit":"team","multiplier":2,"raise":true`: "raise that rate and not the slots",
	} {
		contains(t, r.call(http.StatusBadRequest, "POST /entries", `{"reason":"a test","entries":[{"kind":"override",`+entry+`}]}`), doubt)
	}
	preview := ok[wire.Entries](r, "POST /entries", `{"reason":"","dry_run":true,"entries":[{"kind":"override","descriptor":"user=ann","rate":"500/year"}]}`)
	contains(t, fmt.Sprint(preview.Effects), "tokens 100/year 500/year", "at-once 3 at once 3 at once")

	for _, want := range []string{"[6]", "[12]"} {
		r.add(`{"kind":"override","descriptor":"job=a","limit":"jobs","multiplier":2,"raise":true}`)
		equal(t, "after a raise", r.capacities("job=a"), want)
	}
	exported := ok[wire.Export](r, "GET /entries/export", "").YAML
	_, err := rules.Parse([]rules.File{{Path: "api.yaml", Data: []byte(holdingRules)}, {Path: "export.yaml", Data: []byte(exported)}}, rules.Options{})
	must(t, err)
}

func TestHoldsThatLapseAreAProblem(t *testing.T) {
	r := startHolding(t)
	problems := func() string { return strings.Join(ok[wire.Replicas](r, "GET /replicas", "").HoldProblems, "\n") }
	holdsOf := func(node int) wire.Holds {
		return *ok[wire.Rules](r, "GET /rules", "").Domains[0].Nodes[node].Limits[0].Holds
	}
	r.hold("job", "a")()
	equal(t, "the holds of jobs", holdsOf(1), wire.Holds{Taken: 1, Ended: 1})
	equal(t, "before any lapse", problems(), "")

	var reports []func()
	testenv.Eventually(t, "holds to lapse often", func() bool {
		reports = append(reports, r.hold("brief", "a"))
		return holdsOf(3).OftenOverdue
	})
	contains(t, problems(), "holds of brief (", fmt.Sprintf("%d taken, %d lapsed, 0 reported late; no report ends any", len(reports), holdsOf(3).Lapsed))
	for _, report := range reports {
		report()
	}
	contains(t, problems(), "requests probably take longer")
	holds := holdsOf(3)
	equal(t, "reports", holds.Ended+holds.Late+holds.Unheld, int64(len(reports)))
}
