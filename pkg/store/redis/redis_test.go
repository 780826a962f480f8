package redis_test

import (
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

func TestTwoLimitersOnTheBareStoreShareBucketsAndSlots(t *testing.T) {
	server := testenv.StartRedis(t)
	for _, limit := range []string{"1/day", "{concurrent: 1}"} {
		for _, want := range []limiter.Reason{limiter.WithinLimit, limiter.OverLimit} {
			s, err := redis.Open(redis.Options{URL: server.URL, Timeout: time.Minute})
			if err != nil {
				t.Fatal(err)
			}
			l := limiter.New(s)
			l.SetRules(testenv.Rules(t, "domain: api\ndescriptors: [{key: user, rate_limit: "+limit+"}]"))
			d := l.Check(t.Context(), limiter.Request{Domain: "api", Descriptors: []limiter.Descriptor{{Entries: []rules.Entry{{Key: "user", Value: "u"}}}}})
			if shards := s.Shards(); d.Reason != want || d.Err != nil || len(shards) != 1 || shards[0].Addr != server.Addr {
				t.Errorf("%s: got %v, %v on %v; want %v", limit, d.Reason, d.Err, shards, want)
			}
			if err := l.Close(); err != nil {
				t.Error(err)
			}
		}
	}
}
