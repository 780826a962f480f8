package fleet

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	logtest "github.com/sirupsen/logrus/hooks/test"

	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

// twoRegions is a replica in the east that reports to one in the west, over real HTTPS.
type twoRegions struct {
	*world
	east                 *Regions
	eastStore, westStore *memory.Store
	log                  *logtest.Hook
	// nextAnswer, if set, takes the place of the west's next answer.
	nextAnswer atomic.Pointer[func(http.ResponseWriter, *http.Request, http.Handler)]
}

func newTwoRegions(t *testing.T) *twoRegions {
	r := &twoRegions{world: newWorld(t, 1)}
	logger, hook := logtest.NewNullLogger()
	start := func(name, peerName, peerAddr string) (*Regions, *memory.Store) {
		clock := r.clock(0)
		buckets := newMemory(clock)
		inbox := NewInbox(buckets.Take, NewMemoryMarks(clock), clock)
		regions, err := NewRegions(RegionConfig{Name: name, Peers: map[string]string{peerName: peerAddr}}, inbox, logger)
		if err != nil {
			t.Fatal(err)
		}
		return regions, buckets
	}
	west, westStore := start("west", "east", "127.0.0.1:0") // it sends nothing
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if answer := r.nextAnswer.Swap(nil); answer != nil {
			(*answer)(w, req, west.Handler())
		} else {
			west.Handler().ServeHTTP(w, req)
		}
	}))
	t.Cleanup(server.Close)
	r.east, r.eastStore = start("east", "west", server.Listener.Addr().String())
	r.east.peers[0].client = server.Client()
	r.westStore, r.log = westStore, hook
	return r
}

func (r *twoRegions) spend(buckets ...store.Bucket) {
	for _, b := range buckets {
		r.east.Note(storetest.Take(r, r.eastStore, b))
	}
}

// sendAll sends until nothing waits, with no time passing.
func (r *twoRegions) sendAll() {
	for range 20 {
		if r.east.Status().Peers[0].Backlog == 0 {
			return
		}
		_ = r.east.send(r.east.peers[0]) // the backlog shows a failure
	}
	r.Fatalf("the link is blocked: %+v", r.east.Status())
}

// sendAnswered sends one message, which gets this status. If it lands, the west has charged it all the same.
func (r *twoRegions) sendAnswered(status int, lands bool) {
	r.nextAnswer.Store(new(func(w http.ResponseWriter, req *http.Request, west http.Handler) {
		if lands {
			west.ServeHTTP(httptest.NewRecorder(), req)
		}
		w.WriteHeader(status)
	}))
	_ = r.east.send(r.east.peers[0]) // the caller looks at what follows from it
}

// inUnknownZone has a time zone that no receiver can look up.
func inUnknownZone() store.Bucket {
	zone := time.FixedZone("Mars/Olympus", 0)
	return newClient(bucket.Limit{Algorithm: bucket.FixedWindow, Align: bucket.Calendar, Zone: zone, Count: 100, Period: bucket.Day}).bucket
}

func TestWhatARegionCannotReadIsDroppedAndTheRestFlows(t *testing.T) {
	r := newTwoRegions(t)
	window, tokens, unreadable := newClient(yearly()).bucket, newClient(bucket.Limit{Count: 9, Period: bucket.Year}).bucket, inUnknownZone()
	for range 3 {
		r.spend(window, unreadable, tokens)
		r.sendAll()
	}
	if a, b := spent(t, r.westStore, window), spent(t, r.westStore, tokens); a != 3 || b != 3 {
		t.Errorf("the west has charged %d and %d, want 3 of each", a, b)
	}
	status := r.east.Status()
	west := status.Peers[0]
	if status.Refused != 3 || west.Err != nil || !strings.Contains(west.Refusal, "fixed_window in Mars/Olympus") || !strings.Contains(west.Refusal, "unknown time zone") {
		t.Errorf("the status is %+v", status)
	}
	if lines := r.log.AllEntries(); len(lines) != 1 || lines[0].Level != logrus.WarnLevel || lines[0].Data["region"] != "west" {
		t.Errorf("want one warning that names the region, got %v", lines)
	}
	r.run(refusalShownFor + time.Second)
	if refusal := r.east.Status().Peers[0].Refusal; refusal != "" {
		t.Errorf("an old refusal still shows: %s", refusal)
	}
}

func TestOnlyA400GivesAMessageUp(t *testing.T) {
	for status, want := range map[int]int{400: 1, 403: 2, 413: 2, 421: 2, 429: 2, 503: 2} {
		r, b := newTwoRegions(t), newClient(yearly()).bucket
		r.spend(b)
		r.sendAnswered(status, false)
		r.spend(b)
		r.sendAll()
		if got, refused := spent(t, r.westStore, b), int(r.east.Status().Refused); got != want || refused != 2-want {
			t.Errorf("after a %d the west has charged %d, want %d; %d count as refused", status, got, want, refused)
		}
	}
}

func TestARefusedMessageThatMayHaveLandedIsNotChargedTwice(t *testing.T) {
	r := newTwoRegions(t)
	window, tokens := newClient(yearly()).bucket, newClient(bucket.Limit{Count: 9, Period: bucket.Year}).bucket
	r.spend(window, tokens)
	r.sendAnswered(http.StatusGatewayTimeout, true)
	r.sendAnswered(http.StatusBadRequest, false) // from another of the west's replicas
	r.sendAll()
	if a, b := spent(t, r.westStore, window), spent(t, r.westStore, tokens); a != 1 || b != 1 {
		t.Errorf("the west has charged %d and %d, want 1 of each", a, b)
	}
}

func TestAnchorsAndSettlementsCrossRegions(t *testing.T) {
	r := newTwoRegions(t)
	quota := storetest.AnchoredOn(31, newClient(yearly()).bucket)
	hold := storetest.Holding(3, quota)
	for _, step := range []struct {
		charge store.Bucket
		want   int
	}{{hold, 3}, {storetest.Settling(1, hold), 1}, {storetest.Settling(1, hold), 1}, {storetest.AnchoredOn(0, quota), 2}} {
		r.spend(step.charge)
		r.sendAll()
		if got := spent(t, r.westStore, quota); got != step.want {
			t.Fatalf("after a %s the west has charged %d, want %d", step.charge.Kind(), got, step.want)
		}
	}
	east, west := storetest.Take(t, r.eastStore, quota).Buckets[0], storetest.Take(t, r.westStore, quota).Buckets[0]
	if east.State.At != west.State.At {
		t.Errorf("the window ends at %d in the east, and at %d in the west", east.State.At, west.State.At)
	}
}
