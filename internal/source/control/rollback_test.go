package control

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// rulesAllowing returns rules that a test can tell by their capacity.
func rulesAllowing(perMinute int) string {
	return strings.Replace(baseRules, "10/minute", fmt.Sprint(perMinute, "/minute"), 1)
}

func rollbackTo(perMinute int) Entry {
	return Entry{Kind: Rollback, Files: filesOf(rulesAllowing(perMinute))}
}

func (open opener) startWith(t *testing.T, perMinute int) *replica {
	r := open.replica(t)
	r.SetFiles(parse(rulesAllowing(perMinute)))
	return r.tend()
}

// tend does what a poll does.
func (r *replica) tend() *replica {
	r.t.Helper()
	r.check(r.sync().tendRollback(r.t.Context()))
	return r
}

func (r *replica) lastRecord() string {
	record := must(r.Audit(r.t.Context(), 0, 1))[0]
	return fmt.Sprint(record.Author, " ", record.Action, ": ", record.Reason)
}

func TestARollbackEndsWithTheFilesAndDoesNotReturn(t *testing.T) {
	open := inMemory()
	r, slow := open.replica(t), open.replica(t)
	r.add(rollbackTo(6))
	r.add(rollbackTo(7))
	expect(t, "rollbacks", len(r.Entries()), 1)
	r.SetFiles(parse(baseRules))
	expect(t, "after reading the same files", r.tend().capacity("k"), 7)
	expect(t, "after a restart", open.startWith(t, 10).capacity("k"), 7)
	slow.tend()

	r.SetFiles(parse(rulesAllowing(8)))
	expect(t, "after a change", r.capacity("k"), 8)
	r.SetFiles(parse(baseRules))
	expect(t, "after a change back", r.capacity("k"), 10)
	expect(t, "the record", r.tend().lastRecord(), "weir remove: the rule files have changed")
	expect(t, "once its end is stored", r.capacity("k"), 10)
	expect(t, "after a restart with the first files", open.startWith(t, 10).capacity("k"), 10)

	expect(t, "where the files have not changed yet", slow.tend().capacity("k"), 7)
	slow.ahead.Store(int64(rolloutTime))
	expect(t, "there, after the rollout's time", slow.tend().capacity("k"), 10)
	expect(t, "entries", len(slow.Entries()), 0)
	expect(t, "records", len(must(r.Audit(t.Context(), 0, MaxRecords))), 3)
}

func TestAReplicaThatStartsWithNewFilesEndsARollback(t *testing.T) {
	open := inMemory()
	open.replica(t).add(rollbackTo(7))
	r := open.startWith(t, 8)
	expect(t, "capacity", r.capacity("k"), 8)
	expect(t, "the record", r.lastRecord(), "weir remove: the rule files have changed")
	expect(t, "after a restart with the first files", open.startWith(t, 10).capacity("k"), 10)
}

func TestARollbackReachesReplicasWhoseFilesDiffer(t *testing.T) {
	open := inMemory()
	r, other, twin, good := open.replica(t), open.startWith(t, 9), open.startWith(t, 9), open.startWith(t, 7)
	r.add(rollbackTo(7))
	expect(t, "at once", other.sync().capacity("k"), 7)
	twin.sync()
	for _, each := range []*replica{other, twin, good, r} {
		expect(t, "capacity", each.tend().capacity("k"), 7)
	}
	expect(t, "after a restart", open.startWith(t, 9).capacity("k"), 7)
	expect(t, "entries: one for each of the faulty versions", len(r.Entries()), 2)
	expect(t, "the record", r.lastRecord(), "weir add: a replica has other rule files")

	other.SetFiles(parse(baseRules))
	expect(t, "when the faulty deploy goes on", other.tend().capacity("k"), 7)
	own, _ := twin.RolledBack()
	twin.remove(own)
	expect(t, "after an undo", fmt.Sprint(twin.tend().capacity("k"), r.tend().capacity("k"), len(r.Entries())), "9 10 0")
}

func TestARunningReplicaRecordsTheEndOfARollback(t *testing.T) {
	r := inMemory().replica(t).run(quickPoll)
	r.add(rollbackTo(7))
	r.SetFiles(parse(rulesAllowing(8)))
	testenv.Eventually(t, "the record", func() bool { return strings.HasPrefix(r.lastRecord(), "weir remove") })
}
