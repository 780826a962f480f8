package importer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/engine"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const shopRules = `domain: my_shop
whitelist: {api_key: [friend_1]}
descriptors:
  - key: api_key
    rate_limit: 100/day
    descriptors: [{key: end_point, rate_limit: 10/day}]
  - {key: user, rate_limit: 100/day}
  - {key: user_id, rate_limit: 100/day}
  - {key: team, rate_limit: 100/day}
  - {key: team_size, rate_limit: 100/hour}
  - {key: org, value: acme_*, rate_limit: 100/day}
  - {key: customer, rate_limit: {rate: 100/day, align: anchor}}
  - {key: tenant, descriptors: [{key: job, descriptors: [{key: step, rate_limit: 100/day}]}]}
`

var (
	noon     = time.Date(2026, 3, 10, 12, 30, 0, 0, time.UTC)
	midnight = noon.Truncate(bucket.Day)
)

func parse(t testing.TB, text string) *rules.Set {
	t.Helper()
	set, err := rules.Parse([]rules.File{{Path: "rules.yaml", Data: []byte(text)}}, rules.Options{DefaultAlgorithm: bucket.FixedWindow})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func counterOf(joined string, start time.Time) counter {
	return counter{name: fmt.Sprint("old:", joined, "_", start.Unix()), hits: 7, ttl: bucket.Day}
}

func TestCountersFindTheBucketsThatRequestsWould(t *testing.T) {
	set := parse(t, shopRules)
	for joined, entries := range map[string]string{
		"api_key_sk_live_1":                  "api_key=sk_live_1",
		"api_key__":                          "api_key=_",
		"api_key_sk_live_1_end_point_/a_b":   "api_key=sk_live_1, end_point=/a_b",
		"api_key_1790000000":                 "api_key=1790000000",
		"user_ann":                           "user=ann",
		"org_acme_east":                      "org=acme_east",
		"team_size_4":                        "team=size_4", // the hourly rule's window did not begin at midnight
		"tenant_a_b_job_c_d_step_e_f":        "tenant=a_b, job=c_d, step=e_f",
		"tenant_step_job_tenant_step_tenant": "tenant=step, job=tenant, step=tenant",
	} {
		parsed, err := descriptor.Parse(entries)
		if err != nil {
			t.Fatal(err)
		}
		var m rules.Match
		set.Domain("my_shop").Match(parsed, &m)
		want, _ := engine.NameBucket(set.Domain("my_shop"), &m, m.Limits[0])

		got := newPlacer(set, "old:").place(counterOf("my_shop_"+joined, midnight), noon)
		if got.fate != Charged || len(got.tallies) != 1 || got.tallies[0].Bucket.Key != want {
			t.Errorf("%s: got %+v, want the bucket of %s", joined, got, entries)
		} else if ends := got.tallies[0].Ends; !ends.Equal(midnight.Add(bucket.Day)) || got.unaligned {
			t.Errorf("%s: ends at %v, unaligned %v", joined, ends, got.unaligned)
		}
		if wantNested := strings.Contains(joined, "end_point"); got.nested != wantNested {
			t.Errorf("%s: nested = %v", joined, got.nested)
		}
	}
}

func TestCountersThatAreNotCharged(t *testing.T) {
	placer := newPlacer(parse(t, shopRules), "old:")
	for _, c := range []struct {
		joined string
		start  time.Time
		want   Fate
	}{
		{"my_shop_user_id_s3cretvalue", midnight, Ambiguous},
		{"my_shop_api_key_s3cretvalue_end_point_b_end_point_c", midnight, Ambiguous},
		{"my_shop_tenant_s3cretvalue" + strings.Repeat("_job_step", 300), midnight, Ambiguous},
		{"my_shop_api_key_friend_1", midnight, Listed},
		{"my_shop_api_key_s3cretvalue", midnight.Add(-bucket.Day), Ended},
		{"my_shop_api_key_s3cretvalue", noon.Truncate(time.Hour), OtherUnit},
		{"my_shop_org_s3cretvalue", midnight, NoLimit},
		{"my_shop_token_s3cretvalue", midnight, NoLimit},
		{"my_shop_customer_s3cretvalue", midnight, NoAnchor},
		{"blog_api_key_s3cretvalue", midnight, NoDomain},
	} {
		old := counterOf(c.joined, c.start)
		got := placer.place(old, noon)
		if got.fate != c.want || len(got.tallies) > 0 {
			t.Errorf("%.60s: fate %d with %d tallies, want %d with none", c.joined, got.fate, len(got.tallies), c.want)
		}
		if name := placer.maskedName(old, got.readings); strings.Contains(name, "s3cretvalue") {
			t.Errorf("the report would show %s", name)
		}
	}
}

func TestMonthsOfThirtyDaysAndOfTheCalendar(t *testing.T) {
	first := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	thirty := time.Unix(noon.Unix()-noon.Unix()%int64(bucket.Month.Seconds()), 0)
	for _, c := range []struct {
		limit      string
		start, end time.Time
		unaligned  bool
	}{
		{"{rate: 5/month, align: calendar}", first, first.AddDate(0, 1, 0), false},
		{"{rate: 5/month, align: epoch}", thirty, thirty.Add(bucket.Month), false},
		{"{rate: 5/month, align: calendar}", thirty, thirty.Add(bucket.Month), true},
		{"{rate: 5/month, algorithm: token_bucket}", first, first.AddDate(0, 1, 0), true},
	} {
		set := parse(t, "domain: d\ndescriptors: [{key: k, rate_limit: "+c.limit+"}]")
		got := newPlacer(set, "old:").place(counterOf("d_k_v", c.start), noon)
		if len(got.tallies) != 1 || !got.tallies[0].Ends.Equal(c.end) || got.unaligned != c.unaligned {
			t.Errorf("%s from %v: got %+v", c.limit, c.start, got)
		}
	}
}
