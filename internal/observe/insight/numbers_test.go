package insight

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

const nestedRules = `
domain: api
matching: hierarchical
descriptors:
  - key: api_key
    rate_limit: {name: key, rate: 1000/day}
    descriptors: [{key: endpoint, value: /export, rate_limit: {name: export, rate: 5/day}}]
  - key: user
    descriptors: [{key: endpoint, rate_limit: 1000/day}]
  - key: anonymous
    descriptors: [{key: remote_address, rate_limit: 100/day}]
  - {key: remote_address, rate_limit: 1000/day}
`

// load puts rules in force, and returns their top nodes.
func (f *fleet) load(text string) []*rules.Node {
	f.Helper()
	set, err := rules.Parse([]rules.File{{Path: "api.yaml", Data: []byte(text)}}, rules.Options{})
	if err != nil {
		f.Fatal(err)
	}
	f.limiter.SetRules(set)
	return set.Domain("api").Nodes
}

// publishAsOlderRelease leaves out the fields that came after the first release.
func (f *fleet) publishAsOlderRelease(in *Insight) {
	r := in.report()
	r.Since, r.Spenders, r.Layout, r.Hits = time.Time{}, nil, "", nil
	packed, err := r.pack(newZip())
	if err != nil {
		f.Fatal(err)
	}
	f.reports[in.cfg.Name] = packed
}

func TestSpendersAreRankedByAllowedWithOneRowEach(t *testing.T) {
	f := newFleet(t)
	f.load(nestedRules)
	a, b := f.replica("a"), f.replica("b")
	for _, in := range []*Insight{a, b} {
		f.send(in, 100, "api_key=hammer, endpoint=/export")
		f.send(in, 60, "api_key=steady, endpoint=/")
		f.send(in, 20, "user=ann, endpoint=/a")
		f.send(in, 25, "user=ann, endpoint=/b")
		f.send(in, 35, "anonymous=true, remote_address=192.0.2.1", "remote_address=192.0.2.1")
	}
	f.publish(b)
	v := a.View(t.Context())
	f.expect("spenders", v.Spenders, "steady 120/0", "ann 90/0", "192.0.2.1 70/0", "hammer 200/195")
	if last := v.Spenders[3]; last.Limit != "export" || strings.Contains(last.Descriptor, "endpoint") {
		t.Errorf("the row should name the key alone, and its fullest limit: %+v", last)
	}
}

func TestAClientKeepsItsRowsWhenItsPlanChanges(t *testing.T) {
	f := newFleet(t)
	f.load(`
domain: api
keys: {plan: {in_bucket: false}}
descriptors:
  - {key: plan, value: free, descriptors: [{key: user, rate_limit: {name: quota, rate: 2/day}}]}
  - {key: plan, value: pro, descriptors: [{key: user, rate_limit: {name: quota, rate: 20/day}}]}
`)
	a, b := f.replica("a"), f.replica("b")
	f.send(a, 1, "weir.anchor=2026-01-05, plan=free, user=ann")
	f.send(b, 3, "plan=free, user=ann")
	for range 2 { // within a minute's tallies, and across two
		f.now = f.now.Add(40 * time.Second)
		f.send(a, 2, "weir.anchor=2026-02-07, plan=pro, user=ann")
		f.publish(b)
		a.View(t.Context())
	}
	f.now = f.now.Add(10 * time.Second)
	f.publish(b)
	v := a.View(t.Context())
	for name, rows := range map[string][]Client{"spenders": v.Spenders, "consumers": v.Consumers, "refused": v.Refused, "closest": v.Closest} {
		if len(rows) != 1 || !strings.HasPrefix(rows[0].Descriptor, "plan=pro, user=") || rows[0].Counts != (Counts{Requests: 8, Refused: 2}) {
			t.Errorf("the %s are %+v", name, rows)
		}
	}
}

func TestAnOlderReleaseCountsAmongSpendersAndHits(t *testing.T) {
	f := newFleet(t)
	nodes := f.load(nestedRules)
	a, b := f.replica("a"), f.replica("b")
	f.send(a, 2, "api_key=k, endpoint=/export")
	f.send(b, 2, "api_key=k, endpoint=/export")
	f.publishAsOlderRelease(b)
	v := a.View(t.Context())
	f.expect("spenders", v.Spenders, "k 4/0")
	if listed, unlisted := v.Hits(nodes[0].Limits[0]), v.Hits(nodes[3].Limits[0]); listed != (LimitHits{Counts: Counts{4, 0}}) || !unlisted.Incomplete {
		t.Errorf("a limit that it lists has %+v, and one that it does not has %+v", listed, unlisted)
	}
}

func TestHitsOfThousandsOfRulesSurviveEdits(t *testing.T) {
	const customers = 5000
	f := newFleet(t)
	head, body := "domain: api\ndescriptors:\n", &strings.Builder{}
	for i := range customers {
		fmt.Fprintf(body, "  - {key: api_key, value: customer_%d, rate_limit: 100/day}\n", i)
	}
	f.load(head + body.String())
	a, b := f.replica("a"), f.replica("b")
	sent := make([]int64, customers)
	for i := range sent {
		sent[i] = 1 + rand.Int64N(3)
		f.send(b, int(sent[i]), fmt.Sprintf("api_key=customer_%d", i))
		if i%30 == 0 { // few enough in each second that all are sampled
			f.now = f.now.Add(time.Second)
			b.tick(false)
		}
	}
	for edit, text := range map[string]string{
		"a comment":  "# new\n" + head + body.String(),
		"a new rate": head + strings.ReplaceAll(body.String(), "100/day", "200/day"),
		"a new rule": head + "  - {key: path, rate_limit: 1/day}\n" + body.String(),
	} {
		nodes := f.load(text)
		f.publish(b)
		v := a.View(t.Context())
		for i, n := range nodes[len(nodes)-customers:] {
			if got := v.Hits(n.Limits[0]); got != (LimitHits{Counts: Counts{Requests: sent[i]}}) {
				t.Fatalf("after %s, customer %d has %+v, want %d requests", edit, i, got, sent[i])
			}
		}
	}
}

func TestHitsOfAReplicaOnOtherRulesAreNotGuessed(t *testing.T) {
	f := newFleet(t)
	const customers = "  - {key: id, value: one, rate_limit: 9/day}\n  - {key: id, value: two, rate_limit: 9/day}\n"
	f.load(nestedRules + customers)
	a, b := f.replica("a"), f.replica("b")
	f.send(b, 3, "api_key=k", "id=one")
	f.publish(b)
	nodes := f.load(nestedRules + customers + "  - {key: new, rate_limit: 1/day}\n")
	v := a.View(t.Context())
	if named := v.Hits(nodes[0].Limits[0]); named != (LimitHits{Counts: Counts{3, 0}}) {
		t.Errorf("a limit with a name of its own has %+v", named)
	}
	if namesake := v.Hits(nodes[5].Limits[0]); namesake != (LimitHits{Incomplete: true}) {
		t.Errorf("a limit that shares its label has %+v", namesake)
	}
}

func TestAViewCoversOnlyTheTimeThatWasCounted(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	started := f.now
	for _, want := range []struct {
		uptime, covered time.Duration
		seconds         int
	}{
		{20 * time.Second, 20 * time.Second, 20},
		{310 * time.Second, 250 * time.Second, 300}, // the first minute's tallies have gone
	} {
		for f.now.Sub(started) < want.uptime {
			f.now = f.now.Add(time.Second)
			a.tick(false)
		}
		if v := a.View(t.Context()); v.Covered != want.covered || len(v.Traffic) != want.seconds {
			t.Errorf("after %v the view covers %v and has %d seconds, want %+v", want.uptime, v.Covered, len(v.Traffic), want)
		}
	}
}

func TestAViewIsPartialWhileAnEmptiedBoardRefills(t *testing.T) {
	f := newFleet(t)
	a, b := f.replica("a"), f.replica("b")
	f.publish(a)
	f.publish(b)
	f.down = errors.New("down")
	partial := []bool{a.View(t.Context()).Partial}
	f.down = nil
	clear(f.reports)
	partial = append(partial, a.View(t.Context()).Partial)
	f.publish(a)
	partial = append(partial, a.View(t.Context()).Partial)
	f.now = f.now.Add(overdueAfter)
	partial = append(partial, a.View(t.Context()).Partial)
	if want := []bool{true, true, true, false}; !slices.Equal(partial, want) {
		t.Errorf("partial when down, emptied, with the own report back, and later: %v, want %v", partial, want)
	}
}

func TestAReplicaWithAnOverdueReportIsSilent(t *testing.T) {
	f := newFleet(t)
	a, b := f.replica("a"), f.replica("b")
	f.publish(b)
	for _, want := range []bool{false, true} {
		f.now = f.now.Add(idleInterval)
		if r := a.View(t.Context()).Replicas; r[0].Silent || r[1].Silent != want {
			t.Errorf("replicas = %+v, want the second silent: %v", r, want)
		}
	}
}

func TestAViewSaysWhenClientsWereCrowdedOut(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	for _, clients := range []int{sketchRows, 3 * sketchRows} {
		for i := range clients {
			f.send(a, 1, fmt.Sprintf("api_key=%d", i))
		}
		if got, want := a.View(t.Context()).Crowded, clients > 2*sketchRows; got != want {
			t.Errorf("with %d clients, crowded = %v", clients, got)
		}
	}
}

func TestHitsThatDoNotFitAReportAreUnknown(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	f.send(a, 1, "api_key=k")
	r := a.report()
	for range 30_000 {
		r.Hits = append(r.Hits, [2]int64{rand.Int64N(1 << 20), rand.Int64N(1 << 20)})
	}
	packed, err := r.pack(newZip())
	if err != nil {
		t.Fatal(err)
	}
	f.reports["a"] = packed
	v := f.replica("b").View(t.Context())
	f.expect("spenders", v.Spenders, "k 1/0")
	nodes := f.limiter.Rules().Domain("api").Nodes
	if listed, unlisted := v.Hits(nodes[0].Limits[0]), v.Hits(nodes[1].Limits[0]); listed.Requests != 1 || !unlisted.Incomplete {
		t.Errorf("a limit with a request has %+v, and one without has %+v", listed, unlisted)
	}
}
