package limiter

import (
	"math"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

func mustTake(t *testing.T, l *Limiter, demands ...Demand) *Decision {
	t.Helper()
	d, err := l.Take(t.Context(), demands...)
	if err != nil {
		t.Fatal(err)
	}
	return &d
}

func TestDemands(t *testing.T) {
	l, five := newBench(t, "descriptors: []").Limiter, Per(5, time.Hour)
	for _, step := range []struct {
		demand  Demand
		allowed bool
		left    string
	}{
		{Demand{Key: "a", Limit: five}, true, "4"},
		{Demand{Key: "a", Limit: five, Cost: 3, Peek: true}, true, "4"},
		{Demand{Key: "a", Limit: five, Cost: math.MaxInt64}, false, "4"},
		{Demand{Key: "a", Limit: Per(9, time.Hour)}, true, "7"},
		{Demand{Key: "a", Limit: Per(5, time.Minute)}, true, "4"},
		{Demand{Key: "b", Limit: five, Cost: 5}, true, "0"},
		{Demand{Key: "b", Limit: five, Cost: math.MinInt64}, true, "5"},
	} {
		if d := mustTake(t, l, step.demand); d.Allowed() != step.allowed || headers(d)["x-ratelimit-remaining"] != step.left {
			t.Errorf("%+v: allowed = %v with %v", step.demand, d.Allowed(), headers(d))
		}
	}
	if !mustTake(t, l).Allowed() {
		t.Error("no demand is refused")
	}
}

func TestALimitThatMakesNoSenseChargesNothing(t *testing.T) {
	l, good := newBench(t, "descriptors: []").Limiter, Demand{Key: "a", Limit: Per(1, time.Hour)}
	for _, bad := range []bucket.Limit{
		{}, Per(-1, time.Hour), Per(math.NaN(), time.Hour), Per(math.Inf(1), time.Hour),
		{Count: 1, Period: time.Hour, Burst: -1},
		{Count: 1, Period: time.Hour, Algorithm: 9},
		{Count: 1, Period: time.Hour, Align: bucket.FirstRequest},
		{Count: 1.5, Period: time.Hour, Algorithm: bucket.FixedWindow},
		{Count: 1, Period: time.Hour, Algorithm: bucket.FixedWindow, Burst: 2},
		{Count: 1, Period: 5 * time.Hour, Algorithm: bucket.FixedWindow, Align: bucket.Calendar},
	} {
		if d, err := l.Take(t.Context(), good, Demand{Limit: bad}); err == nil || d.Allowed() {
			t.Errorf("%#v: got %v, %v", bad, d.Reason, err)
		}
	}
	if !mustTake(t, l, good).Allowed() {
		t.Error("the good demand was charged")
	}
}

func TestProcessesShareRedisAndOutliveIt(t *testing.T) {
	server := testenv.StartRedis(t)
	open := func() *Limiter {
		l, err := Open(Config{Redis: redis.Options{URL: server.URL, Timeout: 10 * time.Second}})
		if err != nil {
			t.Fatal(err)
		}
		return l
	}
	first, second := open(), open()
	defer second.Close()
	busy := Demand{Key: "busy", Limit: Per(100_000, bucket.MaxPeriod)}
	calls := int64(0)
	for ; first.Stats().FastPath.Local == 0 && calls < 50_000; calls++ {
		mustTake(t, first, busy)
	}
	first.Close() // gives its lease back
	if d := mustTake(t, second, busy); d.Binding.Remaining != 100_000-calls-1 || calls == 50_000 {
		t.Errorf("after %d calls and one more, %d are left", calls, d.Binding.Remaining)
	}

	server.Kill()
	local, closed := Demand{Key: "local", Limit: Per(1, time.Hour)}, Demand{Key: "closed", Limit: Per(1, time.Hour), OnFailure: store.Deny}
	if d := mustTake(t, second, local); !d.Allowed() || d.Err == nil || mustTake(t, second, local).Reason != OverLimit {
		t.Errorf("locally, got %+v", d)
	}
	if d := mustTake(t, second, closed); d.Reason != Unavailable {
		t.Errorf("under deny, got %v", d.Reason)
	}

	bench{TB: t, Limiter: second}.load(`descriptors:
- {key: closed, quota_mode: true, rate_limit: {rate: 5/day, on_failure: deny}}
- {key: open, quota_mode: true, rate_limit: {rate: 5/day, on_failure: allow}}
- {key: trial, shadow_mode: true, rate_limit: {rate: 5/day, on_failure: deny}}`)
	if d := second.Check(t.Context(), request("closed=a")); d.Reason != Unavailable {
		t.Errorf("a quota under deny: got %v", d.Reason)
	}
	if d := second.Check(t.Context(), request("closed=a open=a")); !d.Allowed() {
		t.Errorf("with another quota open, got %v", d.Reason)
	}
	if d := second.Check(t.Context(), request("trial=a")); !d.Allowed() || d.Outcomes[0].Exceeded {
		t.Errorf("a shadow limit under deny: got %+v", d)
	}
}

func TestTheLibraryImportsNothingOfTheServers(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".", "../httplimit", "../store/...").Output()
	if err != nil || !regexp.MustCompile(`go-redis`).Match(deps) {
		t.Fatalf("go list: %v", err)
	}
	if found := regexp.MustCompile(`.*(envoyproxy|grpc|protobuf|prometheus|logrus|memberlist|pgx).*`).FindAllString(string(deps), -1); found != nil {
		t.Errorf("the library imports %v", found)
	}
}
