package insight

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/sirupsen/logrus/hooks/test"

	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/internal/observe/metrics"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const testRules = `
domain: api
shard_by: api_key
blacklist: {api_key: [sk_revoked_0000]}
descriptors:
  - key: api_key
    rate_limit:
      - {name: daily, rate: 10/day}
      - {name: weekly, rate: 1000/week}
      - {name: trial, rate: 2/day, shadow_mode: true}
  - {key: path, rate_limit: 12/day}
keys: {path: {normalize: path}, tenant: {normalize: lowercase}}
`

// A fleet is replicas' shared parts, and their Board.
type fleet struct {
	testing.TB
	now     time.Time
	limiter *limiter.Limiter
	log     *test.Hook // of the last replica

	mu      sync.Mutex
	reports map[string][]byte
	down    error
}

func newFleet(t testing.TB) *fleet {
	set, err := rules.Parse([]rules.File{{Path: "api.yaml", Data: []byte(testRules)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	l, err := limiter.Open(limiter.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	l.SetRules(set)
	return &fleet{TB: t, now: time.Unix(1_800_000_000, 0), limiter: l, reports: map[string][]byte{}}
}

func (f *fleet) PutReport(_ context.Context, name string, data []byte, _ time.Duration) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reports[name] = data
	return nil
}

func (f *fleet) Reports(context.Context) (map[string][]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.down != nil {
		return nil, f.down
	}
	return maps.Clone(f.reports), nil
}

var names = naming.New(func() []byte { return []byte("secret") }, func() *rules.Set { return nil })

func (f *fleet) replica(name string) *Insight {
	log, hook := test.NewNullLogger()
	f.log = hook
	return New(Config{
		Name: name, TenantKey: "tenant", Board: f, Names: names, Breakers: &Breakers{}, Log: log,
		Rules: f.limiter.Rules, Now: func() time.Time { return f.now },
		Findings:  func() []checkup.Finding { return nil },
		Unmatched: func() []metrics.Shape { return []metrics.Shape{{Domain: "api", Keys: []string{"user"}, Count: 2}} },
	})
}

func (f *fleet) decide(descriptors ...string) (*limiter.Request, *limiter.Decision) {
	req := &limiter.Request{Domain: "api"}
	for _, text := range descriptors {
		entries, err := descriptor.Parse(text)
		if err != nil {
			f.Fatal(err)
		}
		req.Descriptors = append(req.Descriptors, limiter.Descriptor{Entries: entries})
	}
	return req, new(f.limiter.Check(f.Context(), *req))
}

func (f *fleet) send(in *Insight, times int, descriptors ...string) {
	for range times {
		req, d := f.decide(descriptors...)
		in.Observe(req, d, 0)
		f.now = f.now.Add(time.Microsecond)
	}
}

func (f *fleet) publish(in *Insight) {
	if err := in.publish(f.Context(), newZip()); err != nil {
		f.Fatal(err)
	}
}

// expect compares rows, each written as "value requests/refused".
func (f *fleet) expect(what string, rows []Client, want ...string) {
	f.Helper()
	var got []string
	for _, c := range rows {
		_, entries, err := names.Open(c.Ref)
		if err != nil {
			f.Fatalf("%s: %v", what, err)
		}
		got = append(got, fmt.Sprintf("%s %d/%d", entries[0].Value, c.Requests, c.Refused))
	}
	if !slices.Equal(got, want) {
		f.Errorf("%s = %q, want %q", what, got, want)
	}
}

func TestReplicasAddUpExactlyAtLowTraffic(t *testing.T) {
	f := newFleet(t)
	a, b := f.replica("a"), f.replica("b")
	f.send(a, 8, "api_key=sk_heavy_00000", "tenant=acme-corporation")
	f.send(b, 7, "api_key=sk_heavy_00000", "tenant=acme-corporation")
	f.send(b, 4, "api_key=sk_light_00000", "api_key=sk_light_00000")
	f.send(b, 1, "api_key=sk_revoked_0000")
	b.Rejected(errors.New("api.yaml:3:1: bad"))
	b.cfg.Breakers.Changed("redis:6379", errors.New("timeout"))
	f.publish(b)
	f.now = f.now.Add(3 * time.Second)
	v := a.View(t.Context())

	f.expect("consumers", v.Consumers, "sk_heavy_00000 15/5", "sk_light_00000 4/0", "sk_revoked_0000 1/1")
	f.expect("refused", v.Refused, "sk_heavy_00000 15/5", "sk_revoked_0000 1/1")
	f.expect("tenants", v.Tenants, "acme-corporation 15/5", "sk_light_00000 4/0", "sk_revoked_0000 1/1")
	f.expect("closest", v.Closest[:2], "sk_heavy_00000 15/5", "sk_light_00000 4/0")
	if got := v.Closest[1].Utilization; math.Abs(got-0.4) > 0.01 {
		t.Errorf("4 of 10 spent gives a utilization of %v", got)
	}
	if len(v.Shadow) != 2 || v.Shadow[0].Refused != 13 || v.Shadow[1].Refused != 2 || v.Shadow[0].Limit != "trial" {
		t.Errorf("shadow = %+v", v.Shadow)
	}
	for i, want := range []Counts{{19, 5}, {19, 0}, {19, 15}} {
		if got := v.Hits(f.limiter.Rules().Domain("api").Nodes[0].Limits[i]); got != (LimitHits{Counts: want}) {
			t.Errorf("limit %d has hits %v, want %v", i, got, want)
		}
	}
	if last := v.Traffic[len(v.Traffic)-1]; last != (Second{1_800_000_000, 14, 6}) || v.Total != (Counts{20, 6}) {
		t.Errorf("last second = %v, total = %v", last, v.Total)
	}
	if r := v.Refusals; len(r) != 2 || r[0].Reason != "blacklisted" || r[1].Limit != "daily" || r[1].Replica != "b" || r[1].RetryAfter == 0 {
		t.Errorf("refusals = %+v", r)
	}
	if r := v.Replicas; len(r) != 2 || !r[0].Self || r[1].Self || r[1].ReloadError == "" || len(r[1].OpenBreakers) != 1 {
		t.Errorf("replicas = %+v", r)
	}
	if v.Partial || v.Sampled || len(v.Unmatched) != 1 || v.Unmatched[0].Count != 4 {
		t.Errorf("partial %v, sampled %v, unmatched %v", v.Partial, v.Sampled, v.Unmatched)
	}
	published, _ := unpack(f.reports["b"])
	text, _ := json.Marshal([]any{v, published})
	for _, value := range []string{"sk_heavy_00000", "sk_revoked_0000"} {
		if strings.Contains(string(text), value) {
			t.Errorf("%s is shown in full", value)
		}
	}
}

func TestARequestThatAnotherLimitRefusedIsNotAllowed(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	f.send(a, 15, "api_key=k", "path=/x")
	f.send(a, 3, "path=/x")
	v := a.View(t.Context())
	f.expect("consumers", v.Consumers, "/x 18/6", "k 15/5")
	f.expect("refused", v.Refused, "k 15/5", "/x 13/1")
}

func TestRowsShowValuesAsTheRulesSeeThem(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	f.send(a, 1, "path=/a/../export?id=1", "tenant=Acme")
	f.send(a, 1, "path=/export?id=2", "tenant=ACME")
	v := a.View(t.Context())
	f.expect("tenants", v.Tenants, "acme 2/0")
	if got := v.Consumers[0].Descriptor + " " + v.Tenants[0].Descriptor; got != "path=/export tenant=acme" {
		t.Errorf("the rows show %s", got)
	}
}

func TestViewIsPartialWithoutTheOthers(t *testing.T) {
	for name, spoil := range map[string]func(*fleet){
		"store down":     func(f *fleet) { f.down = errors.New("down") },
		"damaged report": func(f *fleet) { f.reports["b"] = []byte("junk") },
	} {
		f := newFleet(t)
		a := f.replica("a")
		f.send(a, 1, "api_key=k")
		f.publish(a)
		f.send(a, 1, "api_key=k")
		spoil(f)
		v := a.View(t.Context())
		f.expect(name, v.Consumers, "k 2/0")
		if !v.Partial {
			t.Errorf("%s: the view is not partial", name)
		}
	}
}

func TestTrafficLeavesTheWindow(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	for range 7 {
		f.send(a, 1, "api_key=k")
		a.tick(false)
		f.now = f.now.Add(time.Minute)
	}
	f.expect("consumers", a.View(t.Context()).Consumers, "k 4/0")
	f.now = f.now.Add(Window)
	if v := a.View(t.Context()); len(v.Consumers)+len(v.Closest)+len(v.Rules) > 0 || v.Total.Requests != 7 {
		t.Errorf("left over: %+v %+v %+v; total %v", v.Consumers, v.Closest, v.Rules, v.Total)
	}
}

func TestHeavyHitterStandsOutOfAFlood(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	heavy, allowed := f.decide("api_key=heavy")
	for second := range 5 {
		for i := range 2000 {
			f.send(a, 1, fmt.Sprintf("api_key=once-%d-%d", second, i))
			for range 3 {
				a.Observe(heavy, allowed, 0)
			}
		}
		f.send(a, 1, "api_key=sk_revoked_0000")
		f.now = f.now.Add(time.Second)
		a.tick(false)
	}
	v := a.View(t.Context())
	// The estimate's standard deviation is under 2%.
	if got := float64(v.Consumers[0].Requests); math.Abs(got/30_000-1) > 0.15 || !v.Sampled {
		t.Errorf("30000 requests were estimated as %v; sampled: %v", got, v.Sampled)
	}
	if hottest, _ := a.gauges(); math.Abs(hottest/6000-1) > 0.15 {
		t.Errorf("6000 a second were estimated as %v", hottest)
	}
	f.expect("rare refusals", v.Refused, "sk_revoked_0000 5/5")
	if v.Total != (Counts{40_005, 5}) {
		t.Errorf("total = %v", v.Total)
	}
	m := a.tallies.minutes[0]
	if rows := max(len(m.consumers.rows), len(m.tenants.rows), len(a.tallies.closest.rows), len(a.tallies.heat.rows)); rows > 2*sketchRows {
		t.Errorf("a sketch has %d rows", rows)
	}
}

func TestSketchAdmitsALateHeavyHitter(t *testing.T) {
	var s sketch
	for i := range 30_000 {
		s.add([16]byte{1, byte(i % 200)}, 1)
	}
	for i := range 300_000 {
		if s.add([16]byte{2, byte(i), byte(i >> 8), byte(i >> 16)}, 1); i%100 == 0 {
			s.add([16]byte{3}, 1).Requests++
		}
	}
	if r := s.rows[[16]byte{3}]; r == nil || r.Requests < 2500 || r.Requests > 3000 {
		t.Errorf("3000 requests left the row %+v", r)
	}
}

func TestSamplesAreBoundedCopies(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	pooled := []byte("first")
	req, d := f.decide("api_key=first")
	req.Descriptors[0].Entries[0].Value = unsafe.String(&pooled[0], len(pooled))
	a.Observe(req, d, 0)
	copy(pooled, "XXXXX")
	f.expect("consumers", a.View(t.Context()).Consumers, "first 1/0")

	f.send(a, 2, `api_key="\xff\n`+strings.Repeat("x", 50_000)+`"`)
	if c := a.View(t.Context()).Consumers[0]; c.Ref != "" || len(c.Descriptor) > 50 || c.Requests != 2 {
		t.Errorf("an outsize value gave %+v", c)
	}
}

func TestReportShrinksToFit(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	for range 2 * maxRows {
		f.send(a, 3, "api_key="+rand.Text()+strings.Repeat("x", 900))
	}
	f.publish(a)
	if r, err := unpack(f.reports["a"]); err != nil || len(f.reports["a"]) > maxReportBytes || len(r.Consumers) == 0 || len(r.Consumers) == maxRows {
		t.Errorf("%d bytes, %d consumers, error %v", len(f.reports["a"]), len(r.Consumers), err)
	}
}

func TestRefusalsAreLoggedAtABoundedRate(t *testing.T) {
	f := newFleet(t)
	a := f.replica("a")
	for range 30 {
		for i := range 20 {
			f.send(a, 11, fmt.Sprintf("api_key=sk_secret_%04d", i))
		}
		f.now = f.now.Add(time.Second)
		a.tick(false)
	}
	lines := f.log.AllEntries()
	if len(lines) != 3 || !strings.HasPrefix(fmt.Sprint(lines[1].Data["descriptor"]), "api_key=sk_...#") || lines[1].Data["requests"] != int64(2200) {
		t.Errorf("%d lines, the last with %v", len(lines), f.log.LastEntry().Data)
	}
	if kept := len(a.tallies.refusals); kept != maxRefusals {
		t.Errorf("%d refusals are kept", kept)
	}
}

func TestRunPublishesAndWithdraws(t *testing.T) {
	f := newFleet(t)
	a, b := f.replica("a"), f.replica("b")
	b.cfg.Now = time.Now
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { b.Run(ctx) })
	testenv.Eventually(t, "b's report", func() bool { return len(a.View(t.Context()).Replicas) == 2 })
	stop()
	running.Wait()
	if v := a.View(t.Context()); len(v.Replicas) != 1 || v.Partial {
		t.Errorf("after b stopped: %+v, partial %v", v.Replicas, v.Partial)
	}
}

func TestManyRequestsAreTalliedInSmallStepsAndCountOnce(t *testing.T) {
	f := newFleet(t)
	req, d := f.decide("path=/a")
	synctest.Test(t, func(t *testing.T) {
		f.now = time.Now()
		in := f.replica("a")
		in.cfg.Now = time.Now
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { in.Run(ctx) })
		pending := func() (samples int) {
			synctest.Wait()
			for i := range in.stripes {
				s := &in.stripes[i]
				s.mu.Lock()
				samples += len(s.pending.samples)
				s.mu.Unlock()
			}
			return samples
		}
		for _, want := range []int{manyRequests, 0} { // the first second follows a quiet one
			synctest.Wait()
			for range manyRequests {
				in.Observe(req, d, 0)
			}
			if time.Sleep(collectInterval); pending() != want {
				t.Errorf("%d samples wait, want %d", pending(), want)
			}
			time.Sleep(time.Second - collectInterval)
		}
		stop()
		running.Wait()
		if got := in.report().Total.Requests; got != 2*manyRequests {
			t.Errorf("%d requests were counted, want %d", got, 2*manyRequests)
		}
	})
}

// BenchmarkObserve times the request's path, and apart from it the collecting and publishing.
func BenchmarkObserve(b *testing.B) {
	for _, rate := range []int{20_000, 100_000} {
		b.Run(fmt.Sprintf("%d a second", rate), func(b *testing.B) {
			f := newFleet(b)
			in, zip := f.replica("a"), newZip()
			var requests [4096]*limiter.Request
			var decisions [len(requests)]*limiter.Decision
			for i := range requests {
				requests[i], decisions[i] = f.decide(fmt.Sprintf("api_key=sk_live_%016d", i))
			}
			var background time.Duration
			b.ReportAllocs()
			b.ResetTimer()
			for i := range b.N {
				in.Observe(requests[i%len(requests)], decisions[i%len(requests)], 0)
				if i%rate == rate-1 {
					b.StopTimer()
					start := time.Now()
					f.now = f.now.Add(time.Second)
					if in.tick(f.now.Unix()%2 == 0) {
						_ = in.publish(b.Context(), zip)
					}
					background += time.Since(start)
					b.StartTimer()
				}
			}
			b.ReportMetric(float64(background)/float64(b.N), "background-ns/op")
		})
	}
}
