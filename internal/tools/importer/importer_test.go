package importer

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/pkg/bucket"
)

const yearlyRules = "domain: api\ndescriptors: [{key: api_key, rate_limit: 100/year}]"

func connect(t testing.TB, url string) *redisconn.Redis {
	t.Helper()
	redis, err := redisconn.Open(redisconn.Options{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { redis.Close() })
	return redis
}

// count gives each of so many keys a counter for this year.
func count(server *testenv.Redis, prefix string, keys, hits int) {
	const script = "for i = 1, ARGV[1] do redis.call('INCRBY', ARGV[2] .. i .. ARGV[3], ARGV[4]) end return 0"
	server.Do("eval", script, 0, keys, prefix+"api_api_key_sk_live_", fmt.Sprint("_", thisYear()), hits)
}

func thisYear() int64 { return time.Now().Unix() - time.Now().Unix()%int64(bucket.Year.Seconds()) }

func run(t testing.TB, job Import) *Report {
	t.Helper()
	report, err := job.Run(t.Context())
	if err != nil {
		t.Error(err)
	}
	return report
}

func TestEachHitIsChargedOnce(t *testing.T) {
	server := testenv.StartRedis(t)
	redis := connect(t, server.URL)
	job := Import{From: redis, To: redis, Prefix: "a[1]*", Rules: parse(t, yearlyRules)}
	count(server, "a[1]*", 2500, 3)
	count(server, "a1", 10, 3) // the prefix is not a pattern
	server.Do("lpush", fmt.Sprint("a[1]*api_api_key_list_", thisYear()), 1)
	server.Do("set", fmt.Sprint("a[1]*api_api_key_text_", thisYear()), "hello")

	dry, before := job, server.Do("dbsize")
	dry.DryRun = true
	if report := run(t, dry); report.Tokens != 7500 || server.Do("dbsize") != before {
		t.Errorf("a dry run gave %+v, and left %s keys where there were %s", report, server.Do("dbsize"), before)
	}

	var reports [3]*Report
	var runs sync.WaitGroup
	for i := range reports {
		runs.Go(func() { reports[i] = run(t, job) })
	}
	runs.Wait()
	if tokens := reports[0].Tokens + reports[1].Tokens + reports[2].Tokens; tokens != 7500 {
		t.Errorf("three runs at once charged %v, want 7500", tokens)
	}

	count(server, "a[1]*", 10, 2)
	if report := run(t, job); report.Tokens != 20 || report.Counters[Charged] != 10 || report.Counters[UpToDate] != 2490 {
		t.Errorf("after 20 more hits: %+v", report)
	}
}

func TestHitsThatTheOldServiceRefusedMakeNoDebt(t *testing.T) {
	server := testenv.StartRedis(t)
	redis := connect(t, server.URL)
	count(server, "", 1, 5000)
	if report := run(t, Import{From: redis, To: redis, Rules: parse(t, yearlyRules)}); report.Tokens != 100 {
		t.Errorf("charged %v to a limit of 100", report.Tokens)
	}
}

func TestEveryShardOfAClusterIsReadAndCharged(t *testing.T) {
	cluster := testenv.StartCluster(t)
	for i := range 60 {
		name := fmt.Sprint("api_api_key_", i, "_", thisYear())
		_, shard := cluster.Locate(name)
		cluster.Primaries[shard].Do("set", name, 2)
	}
	testenv.DataACL.Grant(t, cluster.Primaries...)
	testenv.ClusterACL.Grant(t, cluster.Primaries...)
	job := Import{From: connect(t, cluster.URL), To: connect(t, testenv.AsWeirUser(cluster.URL)), Rules: parse(t, yearlyRules)}
	if first, second := run(t, job), run(t, job); first.Tokens != 120 || second.Tokens != 0 {
		t.Errorf("charged %v and then %v, want 120 and 0", first.Tokens, second.Tokens)
	}
	testenv.ExpectNothingDenied(t, cluster.Primaries...)

	job.From = connect(t, cluster.Primaries[0].URL)
	if _, err := job.Run(t.Context()); !errors.Is(err, redisconn.ErrIsCluster) {
		t.Errorf("reading one node of three gave %v", err)
	}
}

func TestTheSourceIsOnlyRead(t *testing.T) {
	old := testenv.StartRedis(t)
	count(old, "", 5, 1)
	old.Do("acl", "setuser", "weir", "on", ">SECRET", "~*", "+scan", "+get", "+pttl")
	job := Import{From: connect(t, testenv.AsWeirUser(old.URL)), To: connect(t, testenv.StartRedis(t).URL), Rules: parse(t, yearlyRules)}
	if report := run(t, job); report.Tokens != 5 {
		t.Errorf("got %+v", report)
	}
}

func TestAMovingSlotIsChargedOnce(t *testing.T) {
	old, cluster := testenv.StartRedis(t), testenv.StartCluster(t)
	job := Import{From: connect(t, old.URL), To: connect(t, cluster.URL), Rules: parse(t, yearlyRules)}
	count(old, "", 50, 1)
	run(t, job)
	slot, from := cluster.Locate(cluster.Primaries[0].Do("randomkey"))
	migration := cluster.Migrate(slot, from, 1)
	migration.MoveKey() // a bucket and its receipt are now on different nodes
	count(old, "", 50, 2)
	reports := make(chan *Report)
	go func() { reports <- run(t, job) }()
	testenv.Eventually(t, "a charge to be turned away", func() bool {
		stats := cluster.Primaries[0].Do("info", "errorstats")
		return strings.Contains(stats, "TRYAGAIN") || strings.Contains(stats, "ASK")
	})
	migration.Finish()
	if moved, after := <-reports, run(t, job); moved.Tokens != 100 || after.Tokens != 0 {
		t.Errorf("charged %v and then %v, want 100 and 0", moved.Tokens, after.Tokens)
	}
}

// BenchmarkImport gives the time for a million counters.
func BenchmarkImport(b *testing.B) {
	const counters, part = 1_000_000, 100_000
	old := testenv.StartRedis(b)
	for i := range counters / part {
		old.Do("eval", "for i = 1, ARGV[1] do redis.call('SET', ARGV[2] .. i .. ARGV[3], 3) end return 0", 0,
			part, fmt.Sprint("api_api_key_sk_live_", i, "_"), fmt.Sprint("_", thisYear()))
	}
	for name, start := range map[string]func(testing.TB) string{
		"single":  func(t testing.TB) string { return testenv.StartRedis(t).URL },
		"cluster": func(t testing.TB) string { return testenv.StartCluster(t).URL },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				job := Import{From: connect(b, old.URL), To: connect(b, start(b)), Rules: parse(b, yearlyRules)}
				b.StartTimer()
				if report := run(b, job); report.Tokens != 3*counters {
					b.Fatalf("got %+v", report)
				}
			}
		})
	}
}
