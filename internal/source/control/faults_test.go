package control

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
)

func init() { redisSource = storetest.ForbidNumbers(redisSource) }

const quickPoll = 40 * time.Millisecond

// outage stops a store, and brings it back empty.
func outage(t *testing.T, open opener, stop, startEmpty func()) {
	a := open.replica(t).run(quickPoll)
	removed := a.add(block("kept"), block("removed"))[1]
	behind := open.replica(t).sync()
	a.remove(removed)
	secret := a.Secret()

	stop()
	_, err := a.Apply(t.Context(), Change{Add: []Entry{block("refused")}})
	expect(t, "ErrUnavailable", errors.Is(err, ErrUnavailable), true)
	expect(t, "the password is in the error", strings.Contains(fmt.Sprint(err), testenv.PostgresPassword), false)
	expect(t, "in force in the outage", a.blocks("kept"), true)
	late := open.replica(t)
	late.check(late.Load(t.Context()))
	expect(t, "the late replica reports the outage", late.Status().Error != "", true)
	late.run(quickPoll)

	startEmpty()
	late.awaitBlock("kept")
	testenv.Eventually(t, "the replica that was behind", func() bool { return behind.update(t.Context(), nil) == nil })
	testenv.Eventually(t, "the restore to be counted", func() bool { return a.Status().Restores == 1 })
	for _, r := range []*replica{a, late, behind} {
		expect(t, "entries", len(r.Entries()), 1)
		expect(t, "the old secret", bytes.Equal(r.Secret(), secret), true)
	}
	expect(t, "lines for the outage", late.warnings("cannot be read"), 1)
}

func TestRedisComesBackEmpty(t *testing.T) {
	server := testenv.StartRedis(t)
	outage(t, onRedis(t, server.URL, "weir:"), server.Kill, server.Restart)
}

func TestPostgresFaults(t *testing.T) {
	server := testenv.StartPostgres(t)
	open := onPostgres(server.URL)
	t.Run("comes back empty", func(t *testing.T) {
		outage(t, open, server.Stop, server.StartEmpty)
	})
	t.Run("the audit log is bounded", func(t *testing.T) {
		execute(t, server, fmt.Sprintf("INSERT INTO weir_audit (record) SELECT '{}' FROM generate_series(1, %d)", MaxRecords))
		expectBoundedAudit(open.replica(t))
	})
	t.Run("a newer schema", func(t *testing.T) {
		expect(t, "migrations", len(must(migrations.ReadDir("migrations"))), schemaVersion)
		running := open.replica(t).sync()
		execute(t, server, "INSERT INTO weir_migrations VALUES (99)")
		_, err := running.Apply(t.Context(), Change{Add: []Entry{block("k")}})
		expect(t, "a running replica refuses", errors.Is(err, ErrNewer), true)
		starting := open.replica(t)
		testenv.Eventually(t, "a starting one to refuse", func() bool { return errors.Is(starting.Load(t.Context()), ErrNewer) })
	})
}

func expectBoundedAudit(r *replica) {
	r.add(block("k"))
	expect(r.t, "records", len(must(r.backend.records(r.t.Context(), 0, 2*MaxRecords))), MaxRecords)
}

func TestTheAuditLogIsBoundedInRedisAndMemory(t *testing.T) {
	server, local := testenv.StartRedis(t), inMemory().replica(t)
	push := []any{"lpush", "weir:1:c{control}:audit"}
	for range MaxRecords {
		push = append(push, "{}")
		local.check(local.backend.appendRecord(t.Context(), recordWrite{record: []byte("{}")}))
	}
	server.Do(push...)
	expectBoundedAudit(onRedis(t, server.URL, "weir:").replica(t))
	expectBoundedAudit(local)
}

func TestOnACluster(t *testing.T) {
	cluster := testenv.StartCluster(t)
	testenv.DataACL.Grant(t, cluster.Primaries...)
	testenv.ClusterACL.Grant(t, cluster.Primaries...)
	eachKindReachesOthers(t, onRedis(t, testenv.AsWeirUser(cluster.URL), "weir:"))
}

func TestEntriesHoldWhileTheirSlotMigrates(t *testing.T) {
	cluster := testenv.StartCluster(t)
	open := onRedis(t, cluster.URL, "weir:")
	writer := open.replica(t).sync()
	writer.add(block("before"))
	slot, shard := cluster.Locate(redisconn.ControlTag)
	migration := cluster.Migrate(slot, shard, (shard+1)%len(cluster.Primaries))
	for moved := true; moved; {
		moved = migration.MoveKey()
	}
	newcomer := open.replica(t).run(quickPoll)
	newcomer.awaitBlock("before")
	_, err := writer.Apply(t.Context(), Change{Add: []Entry{block("during")}})
	expect(t, "an error that names the cause", strings.Contains(fmt.Sprint(err), "slot is migrating"), true)

	migration.Finish()
	writer.add(block("after"))
	newcomer.awaitBlock("after")
}

func TestAnAcknowledgedChangeSurvivesASentinelFailover(t *testing.T) {
	sentinels := testenv.StartSentinels(t)
	testenv.DataACL.Grant(t, sentinels.Primary, sentinels.Replica)
	open := onRedis(t, testenv.AsWeirUser(sentinels.URL), "weir:")
	writer := open.replica(t).sync() // it never looks again, so it refills nothing

	sentinels.Replica.Freeze()
	_, err := writer.Apply(t.Context(), Change{Add: []Entry{block("unconfirmed")}})
	expect(t, "an error with no replica's word", strings.Contains(fmt.Sprint(err), "no replica"), true)
	sentinels.Replica.Thaw()

	writer.add(block("acknowledged"))
	sentinels.FailOver()
	open.replica(t).run(quickPoll).awaitBlock("acknowledged")
}

func TestARedisUserWithoutTheRights(t *testing.T) {
	for rights, line := range map[string]string{"-hmget": "cannot be read", "-lpush": "cannot be read", "resetchannels": "no notifications"} {
		server := testenv.StartRedis(t)
		testenv.DataACL.Grant(t, server)
		server.Do("acl", "setuser", "weir", rights)
		r := onRedis(t, testenv.AsWeirUser(server.URL), "weir:").replica(t)
		r.check(r.Load(t.Context()))
		r.run(quickPoll)
		testenv.Eventually(t, "several denials", func() bool {
			// A command that is denied within the script counts as ERR.
			return regexp.MustCompile(`_(NOPERM|ERR):count=([3-9]|\d\d)`).MatchString(server.Do("info", "errorstats"))
		})
		expect(t, rights+": warnings", r.warnings(""), 1)
		expect(t, rights+": the cause", r.warnings(line)+r.warnings("docs/redis.md"), 2)
		expect(t, rights+": the limit", r.capacity("k"), 10)
		if rights == "resetchannels" {
			onRedis(t, testenv.AsWeirUser(server.URL), "weir:").replica(t).add(block("polled"))
			r.awaitBlock("polled")
		}
	}
}

func TestABadDatabaseURLShowsNoPassword(t *testing.T) {
	for _, url := range []string{
		"postgres://u:hunter2@127.0.0.1:port/db", "postgres://u:1/hunter2@127.0.0.1/db", "postgres://u:x@hunter2@127.0.0.1/db",
		"postgres://u:hunter2%zz@127.0.0.1/db", "postgres://127.0.0.1/db?password=hunter2&sslmode=maybe", "mysql://u:hunter2@127.0.0.1/db", "password=hunter2",
	} {
		if _, err := Open(Config{Database: url}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
