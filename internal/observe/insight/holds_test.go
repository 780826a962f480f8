package insight

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

func newHoldingFleet(t *testing.T) *fleet {
	f := newFleet(t)
	const text = "{domain: api, descriptors: [{key: tenant, rate_limit: {name: at-once, concurrent: 3}}, {key: path, rate_limit: 9/day}]}"
	set, err := rules.Parse([]rules.File{{Path: "api.yaml", Data: []byte(text)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	f.limiter.SetRules(set)
	return f
}

func (f *fleet) hold(in *Insight, descriptor string) (ticket string) {
	req, d := f.decide(descriptor)
	in.Observe(req, d, 0)
	return d.Hold.Ticket()
}

func TestReportsAreNoRequests(t *testing.T) {
	f := newHoldingFleet(t)
	a, b := f.replica("a"), f.replica("b")
	first, second := f.hold(a, "tenant=acme"), f.hold(a, "tenant=acme")
	f.send(b, 2, "weir.ticket="+first+", tenant=acme")
	f.send(b, 1, "weir.ticket="+second+", tenant=acme", "path=/a")
	f.publish(b)

	v := a.View(t.Context())
	limit := f.limiter.Rules().Domain("api").Nodes[0].Limits[0]
	if v.Total != (Counts{Requests: 3}) || v.Hits(limit).Counts != (Counts{Requests: 2}) {
		t.Errorf("%v in all, and %v for the limit", v.Total, v.Hits(limit))
	}
	f.expect("consumers", v.Consumers, "acme 2/0", "/a 1/0")
	f.expect("tenants", v.Tenants, "acme 2/0")
	if got := v.HoldsOf(limit); got != (HoldCounts{Taken: 2, Ended: 2, Unheld: 1}) {
		t.Errorf("holds: %+v", got)
	}
	if published, err := json.Marshal(b.report()); err != nil || strings.Contains(string(published), "weir.ticket") {
		t.Errorf("%v: %s", err, published)
	}
}

func TestHoldsAreCountedExactlyUnderSampling(t *testing.T) {
	f := newHoldingFleet(t)
	in := f.replica("a")
	const n = 4 * stripeCount * samplesPerStripe
	for range n {
		f.send(in, 1, "tenant=acme, weir.ticket="+f.hold(in, "tenant=acme"))
	}
	if v := in.View(t.Context()); !v.Sampled || v.Holds[0].HoldCounts != (HoldCounts{Taken: n, Ended: n}) {
		t.Errorf("sampled: %v, holds: %+v", v.Sampled, v.Holds)
	}
}

func TestTheFullestSlotsAreKeptForAWhile(t *testing.T) {
	f := newHoldingFleet(t)
	in := f.replica("a")
	f.send(in, 2, "tenant=acme")
	f.send(in, 1, "tenant=other")
	if got := in.fullestSlots(); len(got) != 1 || got[Rule{Domain: "api", Limit: "at-once"}] != (slots{inUse: 2, limit: 3}) {
		t.Errorf("got %v", got)
	}
	f.expect("the closest", in.View(t.Context()).Closest, "acme 2/0", "other 1/0")
	f.now = f.now.Add(slotsSeenFor)
	if got := in.fullestSlots(); len(got) != 0 {
		t.Errorf("later, got %v", got)
	}
	f.expect("the closest, later", in.View(t.Context()).Closest)
}
