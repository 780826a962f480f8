package envoy

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func decision(reason limiter.Reason, o limiter.Outcome, name string, count float64, period time.Duration) *limiter.Decision {
	o.Limit = &rules.Limit{Limit: bucket.Limit{Count: count, Period: period}, Name: name, Label: "label " + name}
	d := &limiter.Decision{Reason: reason, Domain: &rules.Domain{Headers: rules.XRateLimitHeaders}, Outcomes: []limiter.Outcome{o}}
	d.Binding = &d.Outcomes[0]
	d.Statuses = []limiter.Status{{Refused: o.Exceeded, Binding: d.Binding}}
	return d
}

func TestResponseReadsBackWithGeneratedCode(t *testing.T) {
	long := strings.Repeat("n", 20_000) // its length takes three bytes
	for name, c := range map[string]struct {
		decision *limiter.Decision
		want     string
	}{
		"allowed": {
			decision(limiter.WithinLimit, limiter.Outcome{Remaining: 99, FullAfter: 600 * time.Millisecond}, "pro", 100, time.Minute),
			`{"overallCode":"OK","dynamicMetadata":{"reason":"within_limit","limit":"label pro"},"statuses":[
				{"code":"OK","currentLimit":{"name":"pro","requestsPerUnit":100,"unit":"MINUTE"},"limitRemaining":99,"durationUntilReset":"1s"}]}`,
		},
		"refused": {
			decision(limiter.OverLimit, limiter.Outcome{Exceeded: true, RetryAfter: 1500 * time.Millisecond, FullAfter: 10 * time.Second}, "", 5, 10*time.Second),
			`{"overallCode":"OVER_LIMIT","dynamicMetadata":{"reason":"over_limit","limit":"label ","limit_value":"5","retry_after":"2","reset":"10"},"statuses":[
				{"code":"OVER_LIMIT","currentLimit":{"requestsPerUnit":5,"unit":"SECOND","unitMultiplier":10},"durationUntilReset":"2s"}]}`,
		},
		"huge numbers and an odd name": {
			decision(limiter.WithinLimit, limiter.Outcome{Remaining: 1 << 40}, long+"\xff", 1<<41, bucket.Month),
			`{"overallCode":"OK","dynamicMetadata":{"reason":"within_limit","limit":"label ` + long + `\ufffd"},"statuses":[{"code":"OK",
				"currentLimit":{"name":"` + long + `\ufffd","requestsPerUnit":4294967295,"unit":"MONTH"},"limitRemaining":4294967295,"durationUntilReset":"0s"}]}`,
		},
		"remaining unknown": {
			decision(limiter.WithinLimit, limiter.Outcome{Degraded: true, Remaining: -1}, "", 1, time.Hour),
			`{"overallCode":"OK","dynamicMetadata":{"reason":"within_limit","limit":"label "},"statuses":[
				{"code":"OK","currentLimit":{"requestsPerUnit":1,"unit":"HOUR"},"durationUntilReset":"0s"}]}`,
		},
		"no limit": {
			&limiter.Decision{Statuses: []limiter.Status{{Unmatched: true}, {Unlimited: true}}},
			`{"overallCode":"OK","dynamicMetadata":{"reason":"no_limit"},"statuses":[{"code":"OK"},{"code":"OK","limitRemaining":4294967295}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got, want rls.RateLimitResponse
			if err := protojson.Unmarshal([]byte(c.want), &want); err != nil {
				t.Fatal(err)
			}
			want.RawBody = c.decision.AppendBody(nil)
			c.decision.EachHeader(func(name string, value []byte) {
				want.ResponseHeadersToAdd = append(want.ResponseHeadersToAdd, &core.HeaderValue{Key: name, Value: string(value)})
			})
			if err := proto.Unmarshal(appendResponse(nil, c.decision), &got); err != nil || !proto.Equal(&got, &want) {
				t.Errorf("error %v\n got %.900v\nwant %.900v", err, &got, &want)
			}
		})
	}
}

func TestWireRate(t *testing.T) {
	for _, c := range []struct {
		count  float64
		period time.Duration
		want   string
	}{
		{100, time.Minute, "100 per 1 MINUTE"},
		{0, bucket.Day, "0 per 1 DAY"},
		{7, bucket.Week, "7 per 1 WEEK"},
		{7, bucket.Year, "7 per 1 YEAR"},
		{3, 90 * time.Minute, "3 per 90 MINUTE"},
		{0.5, time.Second, "30 per 1 MINUTE"},
		{1.67, time.Second, "6012 per 1 HOUR"},
		{5, 100 * time.Millisecond, "50 per 1 SECOND"},
		{0, 100 * time.Millisecond, "0 per 1 SECOND"},
		{1, 1500 * time.Millisecond, "40 per 1 MINUTE"},
		{1, 7 * time.Millisecond, "86400000 per 1 WEEK"},
		{0.25, bucket.Year, "1 per 1 YEAR"},
		{bucket.MaxCount, time.Millisecond, fmt.Sprint(uint32(math.MaxUint32), " per 1 SECOND")},
	} {
		r := toWireRate(c.count, c.period)
		if got := fmt.Sprintf("%d per %d %v", r.count, r.multiplier, r.unit); got != c.want {
			t.Errorf("%v per %v is sent as %s, want %s", c.count, c.period, got, c.want)
		}
	}
}

func BenchmarkCodec(b *testing.B) {
	data := marshal(b, userRequest("ann"))
	d := decision(limiter.WithinLimit, limiter.Outcome{Remaining: 99, FullAfter: time.Second}, "pro", 100, time.Minute)
	b.Run("decode", func(b *testing.B) {
		b.ReportAllocs()
		var q request
		for b.Loop() {
			if err := q.decode(data); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("encode", func(b *testing.B) {
		b.ReportAllocs()
		var buffer []byte
		for b.Loop() {
			buffer = appendResponse(buffer[:0], d)
		}
	})
}
