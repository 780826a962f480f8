package history

import (
	"crypto/rand"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/tools/rulediff"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

type replica struct {
	*History
	t     *testing.T
	now   time.Time
	rules *rules.Set // in force
}

func newReplica(t *testing.T) *replica {
	log, _ := test.NewNullLogger()
	r := &replica{t: t, now: time.Unix(1_800_000_000, 0)}
	store, err := control.Open(control.Config{Log: log, SetRules: func(set *rules.Set) { r.rules = set }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	r.History = New(store, rules.Options{}, log)
	return r
}

// load loads files with a limit of count, and returns their hash.
func (r *replica) load(count int) string {
	files := []rules.File{{Path: "api.yaml", Data: fmt.Appendf(nil, "{domain: api, descriptors: [{key: k, rate_limit: %d/minute}]}", count)}}
	set, err := rules.Parse(files, rules.Options{})
	if err != nil {
		r.t.Fatal(err)
	}
	r.store.SetFiles(set)
	r.now = r.now.Add(time.Minute)
	r.Loaded(set.Hash(), files, r.now)
	return set.Hash()
}

func (r *replica) limit() float64 { return r.rules.Domain("api").Nodes[0].Limits[0].Count }

func TestRollbackHoldsUntilTheFilesChange(t *testing.T) {
	r := newReplica(t)
	first := r.load(10)
	if _, err := r.Rollback(t.Context(), "", "ops", "too early"); !errors.Is(err, control.ErrNotFound) {
		t.Errorf("a rollback from the only version: %v", err)
	}
	second := r.load(1)
	pair, err := r.Pair(t.Context(), "", "")
	if err != nil || pair.From != first || pair.To != second {
		t.Fatalf("pair = %+v, %v", pair, err)
	}
	if changes := rulediff.Compare(pair.Before, pair.After); len(changes) != 1 || changes[0].Kind != rulediff.Lowered {
		t.Errorf("changes = %+v", changes)
	}
	if entry, err := r.Rollback(t.Context(), "", "ops", "too strict"); err != nil || entry.Hash != first || r.limit() != 10 {
		t.Fatalf("rolled back to %s with a limit of %v: %v", entry.Hash, r.limit(), err)
	}
	if v, _ := r.Versions(t.Context()); len(v) != 2 || !v[0].OnDisk || v[0].InForce || v[1].OnDisk || !v[1].InForce {
		t.Errorf("versions = %+v", v)
	}
	for hash, want := range map[string]error{first[:8]: control.ErrInvalid, second: control.ErrInvalid, "nothing": control.ErrNotFound} {
		if _, err := r.Rollback(t.Context(), hash, "ops", "again"); !errors.Is(err, want) {
			t.Errorf("a rollback to %s: %v, want %v", hash, err, want)
		}
	}
	if r.load(5); r.limit() != 5 {
		t.Errorf("after the files changed, the limit is %v", r.limit())
	}
}

func TestVersionsOutliveTheReplicaThatLoadedThem(t *testing.T) {
	r := newReplica(t)
	first, second := r.load(1), r.load(2)
	r.load(1)
	go r.Run(t.Context())
	other := New(r.store, rules.Options{}, r.log)
	testenv.Eventually(t, "both versions, the one loaded again first", func() bool {
		v, partial := other.Versions(t.Context())
		return !partial && len(v) == 2 && v[0].Hash == first && v[0].Loaded.Equal(r.now) && v[1].Hash == second
	})
}

func TestVersionsAreBounded(t *testing.T) {
	r := newReplica(t)
	for count := range 3 * ownVersions {
		r.load(count)
	}
	noise := make([]byte, control.MaxVersionBytes)
	_, _ = rand.Read(noise)
	r.Loaded("outsize", []rules.File{{Data: noise}}, r.now.Add(time.Hour))
	if v, _ := r.Versions(t.Context()); len(v) != ownVersions || len(r.unstored) != ownVersions || !v[0].InForce {
		t.Errorf("%d versions, %d unstored, the newest is %s", len(v), len(r.unstored), v[0].Hash)
	}
}
