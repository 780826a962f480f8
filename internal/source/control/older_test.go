package control

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// An olderReplica writes what release ea51e58 does: its document, and a report that knows nothing of the log.
type olderReplica struct {
	*replica // only for its backend
	report   func()
}

func (o olderReplica) document() *document {
	d, _, err := o.readDocument(o.t.Context())
	o.check(err)
	return d
}

func (o olderReplica) change(edit func(*document)) {
	d, stamp, err := o.readDocument(o.t.Context())
	o.check(err)
	if d.Secret == nil {
		d.Format, d.Generation, d.Secret = documentFormat, time.Now(), newSecret()
	}
	edit(d)
	o.check(o.swapDocument(o.t.Context(), stamp, d))
}

func (o olderReplica) block(keys ...string) {
	o.change(func(d *document) {
		created := time.Now()
		for _, key := range keys {
			e := block(key)
			e.ID, e.Created = newID(), created
			d.Entries = append(d.Entries, e)
		}
	})
}

func (o olderReplica) unblock(key string) {
	o.change(func(d *document) {
		i := slices.IndexFunc(d.Entries, func(e Entry) bool { return e.Value == key })
		d.Removed[d.Entries[i].ID] = time.Now()
		d.Entries = slices.Delete(d.Entries, i, i+1)
	})
}

func valuesOf(entries []Entry) string {
	var values []string
	for _, e := range entries {
		values = append(values, e.Value)
	}
	return fmt.Sprint(values)
}

func (r *replica) serveOlder() *replica {
	r.t.Helper()
	r.check(r.sync().serveOlderReplicas(r.t.Context()))
	return r
}

func TestARolloutOnRedis(t *testing.T) {
	server := testenv.StartRedis(t)
	testenv.DataACL.Grant(t, server)
	open := onRedis(t, testenv.AsWeirUser(server.URL), "weir:")
	rollout(t, open, olderReplica{open.replica(t), func() {
		server.Do("zadd", "weir:1:c{control}:report-expiries", time.Now().Add(time.Hour).UnixMilli(), "older")
	}})
}

func TestARolloutOnPostgres(t *testing.T) {
	server := testenv.StartPostgres(t)
	execute(t, server, `CREATE TABLE weir_migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now());
		INSERT INTO weir_migrations VALUES (1);`+string(must(migrations.ReadFile("migrations/001_start.sql"))))
	open := onPostgres(server.URL)
	older := olderReplica{open.replica(t), func() {
		execute(t, server, `INSERT INTO weir_reports SELECT 'older', '', now() + interval '1 hour'`)
	}}
	rollout(t, open, older)

	var version int
	older.check(older.backend.(*postgres).pool.QueryRow(t.Context(), `SELECT max(version) FROM weir_migrations`).Scan(&version))
	expect(t, "the version by which the older release decides to start", version, 1)
}

func rollout(t *testing.T, open opener, older olderReplica) {
	older.block("c", "a", "b")
	r := open.replica(t).sync()
	expect(t, "entries after the upgrade", valuesOf(r.Entries()), "[c a b]")
	expect(t, "the secret is kept", bytes.Equal(r.Secret(), older.document().Secret), true)

	r.check(r.PutReport(t.Context(), "newer", nil, time.Hour))
	r.remove(r.Entries()[0])
	r.add(block("new"))
	expect(t, "older replicas before one reports", r.serveOlder().Status().OlderReplicas, 0)
	expect(t, "the document while nobody reads it", valuesOf(older.document().Entries), "[c a b]")

	older.block("old")
	older.unblock("a")
	r.serveOlder()
	older.report()
	expect(t, "older replicas", r.serveOlder().Status().OlderReplicas, 1)
	for _, newer := range []*replica{r, open.replica(t).sync()} {
		expect(t, "entries after changes on both sides", valuesOf(newer.Entries()), "[b new old]")
		expect(t, "restores", newer.Status().Restores, 0)
	}
	d := older.document()
	expect(t, "what the older replica sees", valuesOf(d.Entries), "[b new old]")
	expect(t, "its traces, without which it would write removed entries back", len(d.Removed), 2)
	r.serveOlder().serveOlder()
	expect(t, "the document's revision when nothing changes", older.document().Revision, d.Revision)

	// A change that arrives between the import and the copy must not be overwritten.
	r.add(block("newest"))
	older.block("racing")
	r.check(r.serveOlderReplicas(t.Context()))
	r.serveOlder()
	expect(t, "after a race", valuesOf(older.document().Entries), "[b new old newest racing]")
}

func TestOlderReplicasGetBlocksBeyondTheirBoundAndTheRestIsReported(t *testing.T) {
	server := testenv.StartRedis(t)
	r := onRedis(t, server.URL, "weir:").replica(t)
	server.Do("zadd", "weir:1:c{control}:report-expiries", time.Now().Add(time.Hour).UnixMilli(), "older")
	r.add(members(maxDocumentEntries, "m")...)
	r.serveOlder()
	r.add(append(members(2, "unseen"), block("urgent"))...)
	expect(t, "unseen", r.serveOlder().Status().UnseenByOlder, 2)
	expect(t, "warnings", r.serveOlder().warnings("do not enforce"), 1)
	expect(t, "beyond the bound", valuesOf(olderReplica{replica: r}.document().Entries[maxDocumentEntries:]), "[urgent]")
	expect(t, "entries in the log", r.Status().Entries, maxDocumentEntries+3)
}
