package control

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func TestContractInMemory(t *testing.T) { contract(t, inMemory) }

func TestContractOnRedis(t *testing.T) {
	server, fleets := testenv.StartRedis(t), 0
	testenv.DataACL.Grant(t, server)
	contract(t, func() opener {
		fleets++
		return onRedis(t, testenv.AsWeirUser(server.URL), fmt.Sprintf("weir:%d:", fleets))
	})
	expect(t, "commands denied", server.Do("acl", "log"), "")
}

func TestContractOnPostgres(t *testing.T) {
	server, fleets := testenv.StartPostgres(t), 0
	contract(t, func() opener {
		fleets++
		execute(t, server, fmt.Sprintf("CREATE SCHEMA fleet%d", fleets))
		return onPostgres(fmt.Sprintf("%s&search_path=fleet%d", server.URL, fleets))
	})
}

func execute(t testing.TB, server *testenv.Postgres, statements string) {
	conn := must(pgx.Connect(t.Context(), server.URL))
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), statements))
}

func contract(t *testing.T, fresh func() opener) {
	for name, test := range map[string]func(*testing.T, opener){
		"each kind": eachKindReachesOthers, "all or none": allOrNone, "racing writers": racingWriters, "rolled back": rolledBackStore,
		"only what changed": onlyWhatChangedTravels, "refill in pieces": refillInPieces, "expired rows": expiredRowsAreDropped,
		"audit": auditLog, "audit of a bulk change": bulkChangeIsNamedWhole, "audit's room": wholeRecordsAreBounded,
		"audit's pages": auditPages, "audit beside ea51e58": auditBesideTheRelease,
		"reports": reportsExpire, "versions": versionsAreBounded, "mailbox": mailboxIsBoundedAndExpires,
	} {
		t.Run(name, func(t *testing.T) { test(t, fresh()) })
	}
}

func eachKindReachesOthers(t *testing.T, open opener) {
	a, notified := open.replica(t), open.replica(t).run(time.Hour)
	testenv.Eventually(t, "the first contact", func() bool { return !notified.Status().Synced.IsZero() })
	key := func(value string) []rules.Entry { return []rules.Entry{{Key: "api_key", Value: value}} }
	older := filesOf(strings.Replace(baseRules, "10/minute", "7/minute", 1))
	added := a.add(
		Entry{Kind: Rollback, Files: older},
		Entry{Kind: Override, Domain: "api", Entries: key("rate"), Count: 1, Period: time.Second},
		Entry{Kind: Override, Domain: "api", Entries: key("times"), Limit: "basic", Multiplier: 2},
		Entry{Kind: Grant, Domain: "api", Entries: key("extra"), Extra: 5, Expires: time.Now().Add(time.Hour)},
		Entry{Kind: Tier, Domain: "api", Tier: "pro", Value: "member"},
		Entry{Kind: Whitelist, Domain: "api", Key: "api_key", Value: "friend"},
		block("foe"))
	expect(t, "in force on the answering replica", a.blocks("foe"), true)
	notified.awaitBlock("foe")
	for _, r := range []*replica{a, notified, open.replica(t).sync()} {
		for key, want := range map[string]int64{"other": 7, "rate": 60, "times": 14, "extra": 12, "member": 100} {
			expect(t, key, r.capacity(key), want)
		}
		expect(t, "friend", match(r.rules.Load(), "api_key", "friend").Listing, rules.Whitelisted)
		expect(t, "the same secret", bytes.Equal(r.Secret(), a.Secret()), true)
		expect(t, "restores", r.Status().Restores, 0)
	}
	a.remove(added...)
	testenv.Eventually(t, "the removal", func() bool { return !notified.blocks("foe") })
	expect(t, "after the removal", notified.capacity("rate"), 10)
}

func allOrNone(t *testing.T, open opener) {
	a := open.replica(t)
	_, err := a.Apply(t.Context(), Change{Add: []Entry{block("k")}, Remove: []string{"absent"}})
	expect(t, "ErrNotFound", errors.Is(err, ErrNotFound), true)
	expect(t, "entries", len(open.replica(t).sync().Entries()), 0)
	expect(t, "records", len(must(a.Audit(t.Context(), 0, MaxRecords))), 0)
}

func racingWriters(t *testing.T, open opener) {
	var writers sync.WaitGroup
	for i := range 4 {
		r := open.replica(t)
		writers.Go(func() {
			for j := range 5 {
				if _, err := r.Apply(context.Background(), Change{Add: []Entry{block(fmt.Sprint(i, j))}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	r := open.replica(t).sync()
	expect(t, "entries", len(r.Entries()), 20)
	expect(t, "records", len(must(r.Audit(t.Context(), 0, MaxRecords))), 20)
}

// The store goes back to a backup, and is written to before the replica that knows most looks.
func rolledBackStore(t *testing.T, open opener) {
	a := open.replica(t)
	removed := a.add(block("removed"))
	behind := open.replica(t).sync()
	backup := a.backUp()
	a.remove(removed...)
	a.add(block("lost"))
	a.restore(backup)
	behind.add(block("new"))
	behind.add(block("newer")) // the revision is a's again

	for _, r := range []*replica{a.sync(), behind.sync(), open.replica(t).sync()} {
		for key, want := range map[string]bool{"removed": false, "lost": true, "new": true, "newer": true} {
			expect(t, key, r.blocks(key), want)
		}
	}
	expect(t, "restores", a.Status().Restores, 1)
	expect(t, "warnings", a.warnings("rolled back"), 1)
	expect(t, "the last record", must(a.Audit(t.Context(), 0, 1))[0].Action, "restore")
}

func auditLog(t *testing.T, open opener) {
	const secret = "sk_live_0123456789abcdef"
	a := open.replica(t)
	id := a.add(block(secret))[0].ID
	a.check(a.Record(t.Context(), Record{Author: "ann\x00", Action: "reset"}))
	records := must(open.replica(t).Audit(t.Context(), 0, 5))
	expect(t, "records", len(records), 2)
	expect(t, "the newest", records[0].Author+records[0].Action, "ann\x00reset")
	r := records[1]
	expect(t, "the change", fmt.Sprintln(r.Author, r.Action, r.Domain, r.Details, r.Reason), "on-call add api [blacklist api_key="+naming.New(a.Secret, a.Files).Value("api", "api_key", secret)+" ("+id+")] a test\n")
	for _, line := range a.log.AllEntries() {
		expect(t, "the key is logged", strings.Contains(must(line.String()), secret), false)
	}
}

func reportsExpire(t *testing.T, open opener) {
	a, b := open.replica(t), open.replica(t)
	a.check(a.PutReport(t.Context(), "a", []byte("old"), time.Hour))
	a.check(a.PutReport(t.Context(), "a", []byte("\x00\xff"), time.Hour))
	b.check(b.PutReport(t.Context(), "b", []byte("brief"), 20*time.Millisecond))
	testenv.Eventually(t, "b's report to expire", func() bool { return len(must(b.Reports(t.Context()))) == 1 })
	expect(t, "a's report", string(must(b.Reports(t.Context()))["a"]), "\x00\xff")
	for i := 1; i < MaxReports; i++ {
		a.check(a.PutReport(t.Context(), fmt.Sprint(i), nil, time.Hour))
	}
	expect(t, "one too many", errors.Is(a.PutReport(t.Context(), "b", nil, time.Hour), errManyReports), true)
	a.check(a.PutReport(t.Context(), "a", nil, time.Hour))
}

func versionsAreBounded(t *testing.T, open opener) {
	a := open.replica(t)
	for i := range MaxVersions + 2 {
		a.check(a.PutVersion(t.Context(), fmt.Sprint(i), []byte{byte(i)}))
	}
	a.check(a.PutVersion(t.Context(), "5", []byte{0xff}))
	versions := must(open.replica(t).Versions(t.Context()))
	expect(t, "versions", len(versions), MaxVersions)
	expect(t, "the newest and the oldest", fmt.Sprint(versions[:2], versions[MaxVersions-1]), "[{5 [255]} {21 [21]}] {2 [2]}")
}
