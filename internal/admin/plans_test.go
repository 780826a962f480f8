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
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
)

const planRules = `domain: api
keys: {plan: {in_bucket: false}}
descriptors:
  - key: plan
    value: free
    descriptors:
      - key: customer
        rate_limit: &quota {name: quota, rate: 4/30d, algorithm: fixed_window, align: anchor, warn_at: 50%, advertise: false}
  - key: plan
    value: pro
    descriptors: [{key: customer, rate_limit: {<<: *quota, rate: 10/30d}}]
`

// A planRig has customers whose windows began 20 days ago.
type planRig struct {
	*rig
	anchor, later string // entries; the later one would open a fresh window
	renewal       time.Time
}

func onBothStores(t *testing.T, test func(*testing.T, planRig)) {
	for _, store := range []string{"memory", "redis"} {
		t.Run(store, func(t *testing.T) {
			cfg := config(t, server.AdminConfig{})
			testenv.WriteFile(t, cfg.Rules, planRules)
			if store == "redis" {
				cfg.Limiter.Redis.URL = testenv.StartRedis(t).URL
				cfg.Limiter.Redis.Timeout = 5 * time.Second
			}
			now := time.Now().UTC().Truncate(time.Second)
			entry := func(days int) string { return "weir.anchor=" + now.AddDate(0, 0, days).Format(time.RFC3339) }
			test(t, planRig{start(t, cfg), entry(-20), entry(-1), now.AddDate(0, 0, 10)})
		})
	}
}

// spendAs makes n real checks with the anchor in front, and returns how many passed.
func (r planRig) spendAs(n int, client string) (passed int) {
	r.t.Helper()
	entries, err := descriptor.Parse(r.anchor + ", " + client)
	must(r.t, err)
	var sent []map[string]string
	for _, e := range entries {
		sent = append(sent, map[string]string{"key": e.Key, "value": e.Value})
	}
	body, err := json.Marshal(map[string]any{"domain": "api", "descriptors": []any{map[string]any{"entries": sent}}})
	must(r.t, err)
	for range n {
		if send(r.t, http.DefaultClient, http.MethodPost, "http://"+r.at.HTTP+"/json", string(body)).Status == http.StatusOK {
			passed++
		}
	}
	return passed
}

const onFree, onPro = "plan=free, customer=acme", "plan=pro, customer=acme"

func TestTheRuleTreeHasTheSettingsForPlans(t *testing.T) {
	cfg := config(t, server.AdminConfig{})
	testenv.WriteFile(t, cfg.Rules, planRules)
	r := start(t, cfg)
	d := search[wire.Rules](r, "/rules", "anchor").Domains[0]
	equal(t, "the keys", fmt.Sprint(d.NotInBucket), "[plan]")
	equal(t, "the terms", d.Nodes[0].Children[0].Limits[0].PlanTerms, wire.PlanTerms{Anchored: true, WarnAt: 50, Unadvertised: true})
}

func TestALookUpShowsTheAnchoredWindowOrSaysThatItCannot(t *testing.T) {
	onBothStores(t, func(t *testing.T, r planRig) {
		found := r.lookUp(onFree)
		equal(t, "the renewal of an untouched bucket", found.Buckets[0].RenewsAt, time.Time{})
		contains(t, fmt.Sprint(found.Unseen), "renews is unknown")
		equal(t, "the hints", len(found.Explanation.Descriptors[0].Hints), 0)
		found = r.lookUp(r.anchor + ", " + onFree)
		equal(t, "the renewal by the anchor", found.Buckets[0].RenewsAt, r.renewal)
		equal(t, "the parts, caveats and doubts", fmt.Sprint(len(found.Parts), found.Unseen, found.Doubts), "2 [] []")
		contains(t, found.Buckets[0].Client, ", "+r.anchor)

		r.spendAs(3, onFree)
		equal(t, "what a later anchor would find", r.lookUp(onFree + ", " + r.later).Buckets[0].Remaining, 4)
		b := r.lookUp(onFree).Buckets[0]
		equal(t, "the bucket", fmt.Sprint(b.Remaining, b.Warns, b.RenewsAt), fmt.Sprint(1, true, r.renewal))
		equal(t, "what passes after the look-ups", r.spendAs(2, onFree), 1)

		r.spendAs(3, onPro)
		equal(t, "the debt after a downgrade", r.lookUp(onFree).Buckets[0].Debt, 3)
		testenv.Eventually(t, "the latest plan", func() bool { return strings.HasPrefix(r.lookUp("customer=acme").OtherBuckets[0].Client, "plan=pro") })
		contains(t, fmt.Sprint(r.lookUp("customer=acme").Unseen), "does not store a client's plan")
	})
}

func TestAGrantFollowsTheCustomerToTheEndOfItsWindow(t *testing.T) {
	onBothStores(t, func(t *testing.T, r planRig) {
		grant := func(who string) string { return `{"reason":"a test","tokens":2,` + who + `}` }
		byName := grant(`"descriptors":["` + onFree + `"]`)
		contains(t, r.call(http.StatusBadRequest, "POST /clients/grant", byName), "weir.anchor", "ttl")
		byRef := grant(`"ref":"` + r.lookUp(onFree + ", " + r.anchor).Buckets[0].Ref + `"`)
		for _, body := range []string{byRef, byName} {
			equal(t, "the expiry", ok[wire.Entries](r.rig, "POST /clients/grant", body).Entries[0].Expires.UTC(), r.renewal)
			equal(t, "what passes", r.spendAs(9, onFree), map[string]int{byRef: 6, byName: 2}[body])
		}
		equal(t, "what passes after an upgrade", r.spendAs(9, onPro), 6)
		equal(t, "what another customer has", r.capacities("plan=free, customer=bob"), "[4]")
		contains(t, r.call(http.StatusOK, "POST /clients/grant", grant(`"dry_run":true,"descriptors":["`+onFree+`"]`)), "has used 14 of 8", "more than 6")
	})
}

func TestAResetClearsEveryPlanWithAnyAnchor(t *testing.T) {
	onBothStores(t, func(t *testing.T, r planRig) {
		for _, typed := range []string{onFree, onPro + ", " + r.anchor, r.later + ", " + onFree} {
			equal(t, "what passes", r.spendAs(11, onPro), 10)
			r.call(http.StatusOK, "POST /clients/reset", `{"reason":"a test","force":true,"descriptors":["`+typed+`"]}`)
		}
		r.spendAs(1, onPro)
		b := r.lookUp(onPro).Buckets[0]
		equal(t, "the bucket", fmt.Sprint(b.Remaining, b.RenewsAt), fmt.Sprint(9, r.renewal))
	})
}

func TestAnOverrideHoldsUnderThePlansThatItNames(t *testing.T) {
	onBothStores(t, func(t *testing.T, r planRig) {
		r.spendAs(4, onFree)
		both := func() string { return r.capacities(onFree) + r.capacities(onPro) }
		r.add(`{"kind":"override","descriptor":"customer=acme","multiplier":2}`)
		r.add(`{"kind":"override","descriptor":"plan=free","multiplier":5}`)
		equal(t, "the customer's outranks the plan's", both(), "[8][20]")
		r.add(`{"kind":"override","ref":"` + r.lookUp(onFree + ", " + r.anchor).Buckets[0].Ref + `","limit":"quota","rate":"9/30d"}`)
		equal(t, "with one that names both", both(), "[9][20]")
		equal(t, "what passes", r.spendAs(9, onFree), 5)
		equal(t, "the renewal", r.lookUp(onFree).Buckets[0].RenewsAt, r.renewal)
		r.call(http.StatusBadRequest, "POST /entries", `{"reason":"a test","entries":[{"kind":"override","descriptor":"`+r.anchor+`","limit":"quota","multiplier":2}]}`)
	})
}
