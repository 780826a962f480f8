package envoy

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	envoytype "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
	"pgregory.net/rapid"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func marshal(t rapid.TB, m proto.Message) []byte {
	t.Helper()
	data, err := proto.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func userRequest(user string) *rls.RateLimitRequest {
	return &rls.RateLimitRequest{Domain: "api", Descriptors: []*common.RateLimitDescriptor{
		{Entries: []*common.RateLimitDescriptor_Entry{{Key: "user", Value: user}}},
	}}
}

func drawDescriptor(t *rapid.T) *common.RateLimitDescriptor {
	d := &common.RateLimitDescriptor{IsNegativeHits: rapid.Bool().Draw(t, "negative")}
	for range rapid.IntRange(0, 4).Draw(t, "entries") {
		d.Entries = append(d.Entries, &common.RateLimitDescriptor_Entry{Key: rapid.String().Draw(t, "key"), Value: rapid.String().Draw(t, "value")})
	}
	if rapid.Bool().Draw(t, "has cost") {
		d.HitsAddend = wrapperspb.UInt64(rapid.Uint64().Draw(t, "cost"))
	}
	if rapid.Bool().Draw(t, "has override") {
		d.Limit = &common.RateLimitDescriptor_RateLimitOverride{
			RequestsPerUnit: rapid.Uint32().Draw(t, "count"),
			Unit:            envoytype.RateLimitUnit(rapid.Int32Range(-1, 8).Draw(t, "unit")),
		}
		if rapid.Bool().Draw(t, "has multiplier") {
			d.Limit.UnitMultiplier = wrapperspb.UInt32(rapid.Uint32().Draw(t, "multiplier"))
		}
	}
	return d
}

// checkAgainstGenerated decodes data into q, and compares with the generated decoder where that succeeds.
func checkAgainstGenerated(t rapid.TB, q *request, data []byte) {
	t.Helper()
	err := q.decode(data)
	var want rls.RateLimitRequest
	if proto.Unmarshal(data, &want) != nil {
		return
	}
	entries := 0
	for _, d := range want.Descriptors {
		entries += len(d.Entries)
	}
	if len(want.Descriptors) > maxDescriptors || entries > maxEntries {
		if !errors.Is(err, errTooMany) {
			t.Fatalf("%d descriptors with %d entries: %v", len(want.Descriptors), entries, err)
		}
		return
	}
	if err != nil || q.Domain != want.Domain || q.Cost != uint64(want.HitsAddend) || len(q.Descriptors) != len(want.Descriptors) {
		t.Fatalf("decoded %+v, %v; want %v", q.Request, err, &want)
	}
	for i, w := range want.Descriptors {
		got := q.Descriptors[i]
		var override *limiter.Override
		if w.Limit != nil {
			multiplier := uint32(1)
			if w.Limit.UnitMultiplier != nil {
				multiplier = w.Limit.UnitMultiplier.Value
			}
			override = &limiter.Override{Count: w.Limit.RequestsPerUnit, Period: overridePeriod(uint32(w.Limit.Unit), multiplier)}
		}
		sameEntries := slices.EqualFunc(got.Entries, w.Entries, func(a rules.Entry, b *common.RateLimitDescriptor_Entry) bool {
			return a.Key == b.Key && a.Value == b.Value
		})
		if !sameEntries || got.HasCost != (w.HitsAddend != nil) || got.Cost != w.HitsAddend.GetValue() ||
			got.Refund != w.IsNegativeHits || !reflect.DeepEqual(got.Override, override) {
			t.Fatalf("descriptor %d is %+v, want %v", i, got, w)
		}
	}
}

func TestDecodeAgreesWithGeneratedCode(t *testing.T) {
	var reused request
	rapid.Check(t, func(t *rapid.T) {
		data := marshal(t, &rls.RateLimitRequest{
			Domain:      rapid.String().Draw(t, "domain"),
			HitsAddend:  rapid.Uint32().Draw(t, "hits"),
			Descriptors: rapid.SliceOfN(rapid.Custom(drawDescriptor), 0, 5).Draw(t, "descriptors"),
		})
		checkAgainstGenerated(t, &reused, data)
		if len(data) > 0 {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "damage")
			checkAgainstGenerated(t, &reused, data)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add(marshal(f, userRequest("ann")))
	f.Add([]byte("\x12\x0e\x12\x08\x08\x05\x10\x02\x1a\x02\x08\x03\x1a\x00\x20\x01"))
	f.Add(bytes.Repeat([]byte("\x12\x00"), maxDescriptors+1))
	f.Fuzz(func(t *testing.T, data []byte) { checkAgainstGenerated(t, new(request), data) })
}

func TestDecodeIsLenient(t *testing.T) {
	long := strings.Repeat("x", 60_000)
	message := userRequest("??" + long)
	message.Descriptors = append(message.Descriptors, &common.RateLimitDescriptor{})
	data := bytes.Replace(marshal(t, message), []byte("??"), []byte("\xff\xfe"), 1)
	data = protowire.AppendFixed64(protowire.AppendTag(data, 99, protowire.Fixed64Type), 1)

	var q request
	if err := q.decode(data); err != nil {
		t.Fatal(err)
	}
	clear(data) // gRPC reuses the buffer
	if len(q.Descriptors) != 2 || q.Descriptors[0].Entries[0].Value != "\xff\xfe"+long || len(q.Descriptors[1].Entries) != 0 {
		t.Errorf("decoded %.200v", q.Descriptors)
	}
}

func TestDecodeRejectsBrokenMessages(t *testing.T) {
	for _, data := range []string{"\x0a\x05api", "\x12\x02\x0a\x05", "\x18\x80", "\x00"} {
		if new(request).decode([]byte(data)) == nil {
			t.Errorf("%q was accepted", data)
		}
	}
}

func TestDecodeAllocatesOneString(t *testing.T) {
	data := marshal(t, userRequest("ann"))
	var q request
	if n := testing.AllocsPerRun(100, func() { _ = q.decode(data) }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}

func TestOverridePeriod(t *testing.T) {
	for _, c := range []struct {
		unit       envoytype.RateLimitUnit
		multiplier uint32
		want       time.Duration
	}{
		{envoytype.RateLimitUnit_SECOND, 10, 10 * time.Second},
		{envoytype.RateLimitUnit_MINUTE, 1, time.Minute},
		{envoytype.RateLimitUnit_HOUR, 1, time.Hour},
		{envoytype.RateLimitUnit_DAY, 1, bucket.Day},
		{envoytype.RateLimitUnit_MONTH, 1, bucket.Month},
		{envoytype.RateLimitUnit_YEAR, 10, bucket.MaxPeriod},
		{envoytype.RateLimitUnit_YEAR, math.MaxUint32, 0},
		{envoytype.RateLimitUnit_MINUTE, 0, 0},
		{envoytype.RateLimitUnit_UNKNOWN, 1, 0},
		{7, 1, 0},
	} {
		if got := overridePeriod(uint32(c.unit), c.multiplier); got != c.want {
			t.Errorf("%d × %v = %v, want %v", c.multiplier, c.unit, got, c.want)
		}
	}
}
