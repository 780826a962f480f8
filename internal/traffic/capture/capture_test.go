package capture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A fleet is some taps on one mailbox, in simulated time.
type fleet struct {
	*control.Store
	t    *testing.T
	mu   sync.Mutex
	down bool
	puts bytes.Buffer
}

func newFleet(t *testing.T) *fleet {
	store, err := control.Open(control.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return &fleet{Store: store, t: t}
}

func (f *fleet) setDown(down bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down = down
}

func (f *fleet) PutChunk(ctx context.Context, id string, chunk []byte) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.down {
		return false, errors.New("down")
	}
	f.puts.Write(chunk)
	return f.Store.PutChunk(ctx, id, chunk)
}

// tap starts a replica, which finds any order that is posted already.
func (f *fleet) tap(name string) (tap *Tap, stop func()) {
	ctx, stop := context.WithCancel(f.t.Context())
	tap = NewTap(name, f, &logrus.Logger{Out: io.Discard})
	var running sync.WaitGroup
	running.Go(func() { tap.Run(ctx) })
	f.t.Cleanup(running.Wait)
	synctest.Wait()
	return tap, stop
}

// record returns what waits for the recording, and reads it.
func (f *fleet) record(r Request) func() ([]recording.Call, recording.Status) {
	collector, err := Start(f.t.Context(), f, r)
	if err != nil {
		f.t.Fatal(err)
	}
	var text bytes.Buffer
	done := make(chan error)
	go func() {
		err := collector.Stream(f.t.Context(), &text, nil)
		collector.Close(f.t.Context())
		done <- err
	}()
	return func() (calls []recording.Call, status recording.Status) {
		streamErr := <-done
		summary, err := recording.Read(&text, func(c *recording.Call) { calls = append(calls, *c) })
		if err = errors.Join(streamErr, err); err != nil {
			f.t.Fatal(err)
		}
		return calls, *summary.Status
	}
}

func request(entries ...string) *limiter.Request {
	var d limiter.Descriptor
	for i := 0; i < len(entries); i += 2 {
		d.Entries = append(d.Entries, rules.Entry{Key: entries[i], Value: entries[i+1]})
	}
	return &limiter.Request{Domain: "api", Descriptors: []limiter.Descriptor{d}}
}

func TestCallsOfAllReplicasArriveWholeAndEncrypted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t)
		wait := f.record(Request{For: time.Minute, Sample: 1, Replicas: []string{"a", "b", "old"}})
		a, _ := f.tap("a")
		b, stopB := f.tap("b")
		rich := request("api_key", "s3cret")
		rich.Cost = 4
		rich.Descriptors = append(rich.Descriptors, limiter.Descriptor{
			Entries: rich.Descriptors[0].Entries, Cost: 9, HasCost: true, Refund: true, Override: &limiter.Override{Count: 2, Period: time.Hour},
		})
		b.Observe(rich, &limiter.Decision{Reason: limiter.OverLimit}, 0)
		stopB()
		time.Sleep(time.Minute - time.Millisecond)
		a.Observe(request("k", "last"), &limiter.Decision{}, 0)
		if _, err := Start(t.Context(), f, Request{}); !errors.Is(err, ErrBusy) {
			t.Errorf("a second recording gave %v", err)
		}

		calls, status := wait()
		if len(calls) != 2 || !reflect.DeepEqual(calls[0].Request, *rich) || !calls[0].Refused || calls[1].Refused {
			t.Errorf("got %+v", calls)
		}
		if status.Calls != 2 || status.Dropped != 0 || status.Replicas != 2 || len(status.Gaps) != 1 || !strings.Contains(status.Gaps[0], "old sent nothing") {
			t.Errorf("got %+v", status)
		}
		if f.puts.Len() == 0 || bytes.Contains(f.puts.Bytes(), []byte("s3cret")) {
			t.Error("the mailbox has seen nothing, or a key")
		}
	})
}

func TestEveryLostCallIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t)
		wait := f.record(Request{For: 5 * time.Second, Sample: 1})
		tap, _ := f.tap("a")
		long, sent := request("k", strings.Repeat("x", chunkBytes/4)), 0
		send := func(req *limiter.Request, times int) {
			for range times {
				tap.Observe(req, &limiter.Decision{}, 0)
			}
			sent += times
			time.Sleep(time.Second)
		}
		send(long, 4*mostChunks+50)
		send(request("k", strings.Repeat("x", chunkBytes)), 1)
		f.setDown(true)
		send(long, 2)
		f.setDown(false)
		send(long, 1)
		if calls, status := wait(); status.Dropped != 50+1+2 || len(calls) != sent-53 {
			t.Errorf("of %d calls %d arrived, with %+v", sent, len(calls), status)
		}
	})
}

func TestARecordingEndsWhenItsCollectorVanishes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t)
		if _, err := Start(t.Context(), f, Request{For: time.Hour, Sample: 1}); err != nil {
			t.Fatal(err)
		}
		tap, _ := f.tap("a")
		wasOn := tap.current.Load() != nil
		time.Sleep(lease + time.Second)
		if _, err := Start(t.Context(), f, Request{}); !wasOn || err != nil {
			t.Errorf("on at first: %v; the next recording gave %v", wasOn, err)
		}
		if k := tap.current.Load(); k != nil && k.Sample == 1 {
			t.Error("the replica still records")
		}
	})
}

func TestASampleHasWholeClients(t *testing.T) {
	o, picked := order{Sample: 0.1}, 0
	for i := range 5000 {
		key, network := fmt.Sprint("key", i), fmt.Sprintf("2001:db8:%x::", i)
		isIn, by := o.samples(request("api_key", key, "endpoint", "/a"))
		elsewhere, _ := o.samples(request("method", "GET", "remote_address", "192.0.2.1", "api_key", key, "endpoint", "/b"))
		first, _ := o.samples(request("remote_address", network+"1"))
		second, _ := o.samples(request("remote_address", network+"2"))
		if isIn != elsewhere || by != "api_key" || first != second {
			t.Fatalf("client %d is only partly in the sample, by %s", i, by)
		}
		if isIn {
			picked++
		}
	}
	if picked < 430 || picked > 570 {
		t.Errorf("picked %d of 5000", picked)
	}
	o.SampleBy = "device"
	if _, by := o.samples(request("api_key", "k", "device", "d")); by != "device" {
		t.Errorf("sampled by %s", by)
	}
}
