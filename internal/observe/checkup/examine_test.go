package checkup

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
)

var everything = Uses{Timeout: time.Minute, Bans: true, Holds: true, ReplicaCount: true, Changes: true}

// durable starts a Redis about which there is nothing to say, but for args.
func durable(t *testing.T, args ...string) *testenv.Redis {
	return testenv.StartRedis(t, append([]string{"--appendonly", "yes"}, args...)...)
}

func examine(t *testing.T, url string, uses Uses) []Finding {
	return Examine(t.Context(), storetest.OpenRedis(t, redisconn.Options{URL: url}), uses)
}

// expectKinds compares the level and the cause of each finding.
func expectKinds(t *testing.T, findings []Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		got = append(got, string(f.Level)+" "+string(f.Cause))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q: %v", got, want, findings)
	}
}

// without returns the URL of a user who has the documented rights, less some.
func without(rights ...any) func(*testing.T) string {
	return func(t *testing.T) string {
		server := durable(t)
		testenv.DataACL.Grant(t, server)
		server.Do(append([]any{"acl", "setuser", "weir"}, rights...)...)
		return testenv.AsWeirUser(server.URL)
	}
}

func startedWith(args ...string) func(*testing.T) string {
	return func(t *testing.T) string { return durable(t, args...).URL }
}

// spelled returns the URL of a plain server in another form.
func spelled(scheme, end string) func(*testing.T) string {
	return func(t *testing.T) string { return scheme + "://" + durable(t).Addr + end }
}

func TestEachCauseIsNamedWithItsCure(t *testing.T) {
	for name, c := range map[string]struct {
		start      func(*testing.T) string
		kind, says string
	}{
		"nobody listens":   {func(t *testing.T) string { return "redis://" + testenv.FreeAddr(t) }, "problem unreachable", "check the address"},
		"no password":      {startedWith("--requirepass", "SECRET"), "problem login", "--redis-password-file"},
		"a wrong password": {without("resetpass", ">OTHER"), "problem login", "WRONGPASS"},
		"no scripts":       {startedWith("--rename-command", "EVAL", "", "--rename-command", "EVALSHA", ""), "problem scripts", "needs EVAL"},
		"no right to EVAL": {without("-eval", "-evalsha"), "problem rights", "Access in docs/redis.md"},
		"no right to TIME": {without("-time"), "problem rights", "limits are not shared"},
		"other keys":       {without("resetkeys", "~other:*"), "problem rights", "limits are not shared"},
		"no PEXPIREAT":     {without("-pexpireat"), "problem rights", "without PEXPIREAT, refusals fail"},
		"no HGET":          {without("-hget"), "problem rights", "without HGET, bans are not shared"},
		"no ZLEXCOUNT":     {without("-zlexcount", "-zremrangebylex"), "problem rights", "without ZLEXCOUNT, ZREMRANGEBYLEX, concurrent and settled limits fail"},
		"no HMGET":         {without("-hmget"), "problem rights", "--control-db"},
		"no INFO":          {without("-info"), "note info", "eviction and persistence are unknown"},
		"no channel":       {without("resetchannels"), "note notifications", "polling"},
		"no PUBLISH":       {without("-publish"), "note notifications", "may not publish"},
		"only EVALSHA":     {without("-eval"), "problem rights", "limits are not shared"},
		"no such database": {spelled("redis", "/99"), "problem scheme", "a database that the server has"},
		"a dead server behind a proxy": {func(t *testing.T) string {
			proxy := testenv.StartRedisProxy(t)
			proxy.Servers[1].Kill()
			return proxy.URL
		}, "problem unreachable", "behind the proxy"},
		"one server without scripts": {func(t *testing.T) string {
			proxy := testenv.StartTwemproxy(t)
			proxy.Servers[1].Do("acl", "setuser", "default", "-time")
			return proxy.URL
		}, "problem rights", "limits are not shared"},
		"full":          {startedWith("--maxmemory", "1"), "problem refusing", "raise maxmemory"},
		"evicts":        {startedWith("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"), "problem eviction", "volatile-ttl"},
		"would evict":   {startedWith("--maxmemory-policy", "volatile-lru"), "warning eviction", "once maxmemory is set"},
		"saves nothing": {startedWith("--appendonly", "no"), "warning persistence", "it saves nothing"},
		"no Cluster":    {spelled("redis+cluster", ""), "problem scheme", "this is no Cluster"},
		"no sentinel":   {spelled("redis+sentinel", "/main"), "problem scheme", "this is no sentinel"},
		"a replica": {func(t *testing.T) string {
			return durable(t, "--replicaof", "127.0.0.1", testenv.Port(testenv.FreeAddr(t))).URL
		}, "problem scheme", "this is a replica"},
		"a Cluster's node": {func(t *testing.T) string { return testenv.StartCluster(t).Primaries[0].URL }, "problem scheme", "redis+cluster"},
		"a sentinel": {func(t *testing.T) string {
			return "redis://:" + testenv.SentinelPassword + "@" + testenv.StartSentinels(t).Watchers[0].Addr
		}, "problem scheme", "this is a sentinel"},
		"only TLS": {func(t *testing.T) string {
			ca, addr := testenv.NewCA(t), testenv.FreeAddr(t)
			own := ca.Server()
			durable(t, "--tls-port", testenv.Port(addr), "--tls-ca-cert-file", ca.File, "--tls-cert-file", own.CertFile, "--tls-key-file", own.KeyFile)
			return "redis://" + addr
		}, "problem unreachable", "write rediss in place of redis"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			findings := examine(t, c.start(t), everything)
			expectKinds(t, findings, c.kind)
			if line := findings[0].String(); !strings.Contains(line, c.says) || strings.Contains(line, "SECRET") {
				t.Errorf("got %q, want %q and no password", line, c.says)
			}
		})
	}
}

// Such a server answers the handshake with an error or not at all, as its random bytes fall.
func TestAServerWithoutTLSIsSuspected(t *testing.T) {
	t.Parallel()
	if got := examine(t, spelled("rediss", "")(t), everything); len(got) != 1 || !strings.Contains(got[0].Cure, "write redis in place of rediss") {
		t.Errorf("got %v", got)
	}
}

func TestTheDocumentedRightsAreEnough(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	testenv.DataACL.Grant(t, server)
	expectKinds(t, examine(t, testenv.AsWeirUser(server.URL), everything), "warning persistence")
	server.Do("config", "set", "appendonly", "yes")
	expectKinds(t, examine(t, testenv.AsWeirUser(server.URL), everything))
	testenv.ExpectNothingDenied(t, server)
}

func TestWhatIsNotUsedIsNotMissed(t *testing.T) {
	t.Parallel()
	expectKinds(t, examine(t, without("-zadd", "-zlexcount", "-hmget", "resetchannels")(t), Uses{Timeout: time.Minute}))
	expectKinds(t, examine(t, testenv.StartRedis(t).URL, Uses{Timeout: time.Minute}))
}

func TestChangesThatARestartWouldLoseAreAProblem(t *testing.T) {
	t.Parallel()
	server, uses := testenv.StartRedis(t), everything
	uses.HasChanges = true
	expectKinds(t, examine(t, server.URL, uses), "problem persistence")
	server.Do("config", "set", "save", "3600 1")
	expectKinds(t, examine(t, server.URL, uses))
}

func TestARedisBeyondTheTimeoutIsAProblem(t *testing.T) {
	t.Parallel()
	network := testenv.StartProxy(t, durable(t).Addr)
	network.SetDelay(5 * time.Millisecond)
	expectKinds(t, examine(t, "redis://"+network.Addr, Uses{Timeout: time.Millisecond}), "problem slow")
}

func TestEveryShardIsExamined(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartCluster(t)
	cluster.Primaries[2].Do("config", "set", "maxmemory-policy", "allkeys-random")
	findings := examine(t, cluster.URL, Uses{Timeout: time.Minute})
	if expectKinds(t, findings, "warning eviction"); findings[0].Shard != cluster.Primaries[2].Addr {
		t.Errorf("got %v, want the last shard", findings)
	}
}

func TestEndpointsHaveNoProblemAndKeepNoKey(t *testing.T) {
	notes := map[string][]string{
		"Envoy's redis_proxy": {"note placement", "note notifications"},
		"twemproxy":           {"note placement", "note notifications"},
		"enforced slots":      {"note placement"},
		"few commands":        {"note confirmation", "note notifications"},
	}
	for name, start := range testenv.Endpoints {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			endpoint := start(t)
			expectKinds(t, examine(t, endpoint.URL, everything), append([]string{"warning persistence"}, notes[name]...)...)
			if n := endpoint.Keys(); n != 0 {
				t.Errorf("%d keys are left", n)
			}
		})
	}
}

func TestAProxyHidesNothing(t *testing.T) {
	t.Parallel()
	proxy := testenv.StartTwemproxy(t)
	for _, server := range proxy.Servers {
		server.Do("config", "set", "maxmemory-policy", "allkeys-lru")
		expectKinds(t, examine(t, proxy.URL+"?keys=together", Uses{Timeout: time.Minute}), "problem placement", "warning eviction")
		server.Do("config", "set", "maxmemory-policy", "noeviction")
	}
}

func TestAProxyWithOneServerLeftIsStillAProxy(t *testing.T) {
	t.Parallel()
	proxy := testenv.StartEjectingProxy(t)
	redis := storetest.OpenRedis(t, redisconn.Options{URL: proxy.URL})
	servers := func() []Finding { return Examine(t.Context(), redis, Uses{Timeout: time.Minute}) }
	var reshards reshardWatch
	start := storetest.NewClock().At
	expectKinds(t, reshards.after(servers(), start))

	proxy.Servers[0].Kill()
	testenv.Eventually(t, "the ejection", func() bool { return !slices.ContainsFunc(servers(), isProblem) })
	expectKinds(t, servers(), "note placement")
	expectKinds(t, reshards.after(servers(), start), "problem placement")
	expectKinds(t, reshards.after(servers(), start.Add(reshardShown)))
}
