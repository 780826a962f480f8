package stats

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

func TestCostIsDividedBetweenTheStats(t *testing.T) {
	for _, c := range []struct {
		key   string
		costs []uint64
		want  map[string]uint64
	}{
		{"user", []uint64{8}, map[string]uint64{"total_hits": 8, "within_limit": 8}},
		{"user", []uint64{7, 2, 1}, map[string]uint64{"total_hits": 10, "within_limit": 10, "near_limit": 2}},
		{"user", []uint64{7, 5}, map[string]uint64{"total_hits": 12, "within_limit": 7, "near_limit": 2, "over_limit": 2}},
		{"user", []uint64{9, 3, 4}, map[string]uint64{"total_hits": 16, "within_limit": 9, "near_limit": 2, "over_limit": 6}},
		{"trial", []uint64{1, 4}, map[string]uint64{"total_hits": 5, "within_limit": 1, "near_limit": 1, "over_limit": 3, "shadow_mode": 3}},
		{"free", []uint64{1}, nil},
	} {
		r := newRig(t, Config{Sink: Prometheus})
		for _, cost := range c.costs {
			r.send(request(cost, c.key, "ann"))
		}
		r.wantCounts(rulePrefix+"shop."+c.key+".", c.want)
	}
}

func TestPaths(t *testing.T) {
	for want, req := range map[string]limiter.Request{
		"ip_10_0_0_1_80":                   request(1, "ip", "10.0.0.1:80"),
		"host_a.example":                   request(1, "host", "a.example"),
		"host_":                            request(1, "host", ""),
		"host_a_b_c_d__e___env=x":          request(1, "host", "a|b\nc\xffd\x01:e.__env=x"),
		"org_acme.path_/a*":                request(1, "org", "acme", "path", "/api"),
		"file_img*.a_1.b_2":                request(1, "file", "img7", "a", "1", "b", "2"),
		"user_ann.empty":                   overridden(request(1, "user", "ann", "empty", "")),
		"host_" + strings.Repeat("x", 502): request(1, "host", strings.Repeat("x", 4000)),
	} {
		r := newRig(t, Config{Sink: Prometheus})
		r.send(req)
		r.wantCounts(rulePrefix+"shop.", map[string]uint64{want + ".total_hits": 1, want + ".within_limit": 1})
	}
}

func TestARuleWithSeveralLimitsCountsOnce(t *testing.T) {
	r := newRig(t, Config{Sink: Prometheus})
	r.load("{domain: shop, descriptors: [{key: user, rate_limit: [100/month, 1/year]}]}")
	r.send(request(3, "user", "ann"))
	r.wantCounts(rulePrefix+"shop.user.", map[string]uint64{"total_hits": 3, "near_limit": 1, "over_limit": 2})
}

func TestReportsAreNotCounted(t *testing.T) {
	r := newRig(t, Config{Sink: Prometheus})
	report := request(1, "user", "ann", "weir.ticket", "none")
	report.Descriptors[0].Cost, report.Descriptors[0].HasCost = 50, true
	mixed := request(1, "user", "bob")
	mixed.Descriptors = append(mixed.Descriptors, report.Descriptors...)
	r.send(report, mixed, inDomain("other", report))
	r.wantCounts(rulePrefix, map[string]uint64{"shop.user.total_hits": 1, "shop.user.within_limit": 1})
	r.wantCounts(callPrefix, map[string]uint64{"total_requests": 1})
}

func TestServiceStatsAndCountsOutliveAReload(t *testing.T) {
	r := newRig(t, Config{Sink: Prometheus, ShadowMode: true})
	refund := request(2, "user", "bob")
	refund.Descriptors[0].Refund = true
	r.send(request(10, "user", "ann"), refund)
	r.load(shopRules)
	r.ConfigFailed()
	r.ServiceError()
	r.send(request(1, "user", "ann"))
	r.Observe(&limiter.Request{Domain: "other", Descriptors: make([]limiter.Descriptor, 2)}, &limiter.Decision{Err: errors.New("down")}, 0)
	r.wantCounts(servicePrefix, map[string]uint64{
		"config_load_success": 2, "config_load_error": 1, "global_shadow_mode": 1,
		"call.should_rate_limit.service_error": 1, "call.should_rate_limit.redis_error": 1,
		"rate_limit.other.domain_not_found": 2, "rate_limit.shop.user.total_negative_hits": 2,
		"rate_limit.shop.user.total_hits": 11, "rate_limit.shop.user.within_limit": 10,
		"rate_limit.shop.user.near_limit": 2, "rate_limit.shop.user.over_limit": 1,
	})
	r.wantCounts(callPrefix, map[string]uint64{"total_requests": 5})
}

func TestInventedNamesOverflowAndLeaveRoomForRules(t *testing.T) {
	r := newRig(t, Config{Sink: Prometheus, MaxPaths: 5})
	var clients sync.WaitGroup
	for i := range 300 {
		value := strconv.Itoa(i)
		clients.Go(func() {
			r.send(request(1, "host", value), overridden(request(1, value, "x")), inDomain(value, request(1, "user", "ann")))
		})
	}
	clients.Wait()
	r.send(request(1, "user", "ann"))
	got := r.counts(rulePrefix)
	if got["shop._overflow.total_hits"] != 595 || got["_overflow.domain_not_found"] != 200 || got["shop.user.total_hits"] != 1 {
		t.Errorf("got %v", got)
	}
	if want := 2*(5+1+1) + maxUnknownDomains + 1; len(got) != want {
		t.Errorf("got %d stats, want %d", len(got), want)
	}
}

func TestAKnownPathAllocatesNothing(t *testing.T) {
	for _, req := range []limiter.Request{
		request(1, "user", "ann"), request(1, "org", "acme", "path", "/api"), overridden(request(1, "a", "b")), inDomain("other", request(1, "a", "b")),
	} {
		r := newRig(t, Config{Sink: Prometheus})
		d := r.limiter.Check(context.Background(), req)
		if n := testing.AllocsPerRun(100, func() { r.Observe(&req, &d, 1000) }); n > 0 {
			t.Errorf("%v: %v allocations", req, n)
		}
	}
}

func BenchmarkObserve(b *testing.B) {
	r, req := newRig(b, Config{Sink: Prometheus}), request(1, "user", "ann")
	d := r.limiter.Check(context.Background(), req)
	for b.Loop() {
		r.Observe(&req, &d, 1000)
	}
}
