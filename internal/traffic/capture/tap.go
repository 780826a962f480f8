package capture

import (
	"context"
	"crypto/hpke"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

const (
	// pollInterval is how often an idle Tap looks for an order, in case it has missed the news.
	pollInterval = 2 * time.Second
	// A Tap holds at most mostChunks, which are cut at chunkBytes.
	chunkBytes = 256 << 10
	mostChunks = 32
	// mostSampledKeys bounds the keys that a recording says it was sampled by.
	mostSampledKeys = 10
)

// A Tap is one replica's part in recordings. It observes every decision.
type Tap struct {
	replica string
	mailbox Mailbox
	log     logrus.FieldLogger
	current atomic.Pointer[take] // nil while nothing is recorded
	done    string               // the id of the last order that was served to its end
}

// NewTap returns a Tap that does nothing until it runs.
func NewTap(replica string, mailbox Mailbox, log logrus.FieldLogger) *Tap {
	return &Tap{replica: replica, mailbox: mailbox, log: log}
}

// A take is what a Tap has gathered for one order.
type take struct {
	order
	key hpke.PublicKey

	mu     sync.Mutex
	label  label
	open   []byte // the calls of the next chunk
	closed []chunk
	ended  bool
}

type chunk struct {
	label
	calls []byte
}

// Observe notes a call if a recording runs. It never waits for anything but another call's copy.
func (t *Tap) Observe(req *limiter.Request, d *limiter.Decision, took time.Duration) {
	k := t.current.Load()
	if k == nil {
		return
	}
	isIn, key := k.samples(req)
	if !isIn {
		return
	}
	at := time.Now().Add(-took)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ended {
		return
	}
	k.label.Sampled++
	if by := k.label.SampledBy; key != "" && len(by) < mostSampledKeys && len(key) <= 64 && !slices.Contains(by, key) {
		k.label.SampledBy = append(slices.Clip(by), strings.Clone(key))
	}
	if len(k.closed) >= mostChunks {
		return
	}
	before := len(k.open)
	switch k.open = packCall(k.open, at, req, d); {
	case len(k.open)-before > chunkBytes/2: // even with every byte escaped, its line must be one that can be read
		k.open = slices.Clone(k.open[:before])
	case len(k.open) >= chunkBytes:
		k.closeChunkLocked()
	}
}

func (k *take) closeChunkLocked() {
	k.closed = append(k.closed, chunk{k.label, k.open})
	k.open = make([]byte, 0, len(k.open)+len(k.open)/8)
}

// Run follows the mailbox's orders until ctx ends.
func (t *Tap) Run(ctx context.Context) {
	for polls := time.Tick(pollInterval); ctx.Err() == nil; {
		if o, _ := t.readOrder(ctx); o != nil && !o.Closing && o.ID != t.done { // the control store logs its own outages
			t.serve(ctx, *o)
		}
		select {
		case <-ctx.Done():
		case <-polls:
		case <-t.mailbox.News():
		}
	}
}

// readOrder returns nil if there is no order that this replica can serve.
func (t *Tap) readOrder(ctx context.Context) (*order, error) {
	text, err := t.mailbox.Order(ctx)
	var o order
	if err != nil || json.Unmarshal(text, &o) != nil || o.Format != format {
		return nil, err
	}
	return &o, nil
}

// serve records until the order closes, goes, or has been out of sight for its lease.
func (t *Tap) serve(ctx context.Context, o order) {
	key, err := keyKind().NewPublicKey(o.Key)
	if err != nil {
		return
	}
	k := &take{order: o, key: key, label: label{Replica: t.replica, Since: time.Now()}}
	log := t.log.WithFields(logrus.Fields{"recording": mask.Short(o.ID, 40), "author": mask.Short(o.Author, 80)})
	t.current.Store(k)
	log.Info("recording calls")
	defer log.Info("the recording has ended")
	defer t.current.Store(nil)

	for seen, ticks := time.Now(), time.Tick(exchangeInterval); time.Since(seen) < lease; {
		t.deliver(ctx, k)
		select {
		case <-ticks:
		case <-t.mailbox.News():
		case <-ctx.Done():
		}
		switch latest, err := t.readOrder(ctx); {
		case ctx.Err() != nil, latest != nil && latest.ID == o.ID && latest.Closing:
			t.finish(ctx, k)
			return
		case latest != nil && latest.ID == o.ID:
			seen = time.Now()
		case err == nil:
			return
		}
	}
}

// finish sends the last chunks, also while the replica stops.
func (t *Tap) finish(ctx context.Context, k *take) {
	const patience = 2 * time.Second
	t.done = k.ID
	k.mu.Lock()
	k.ended, k.label.Last = true, true
	k.closeChunkLocked()
	k.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	for !t.deliver(ctx, k) && ctx.Err() == nil {
		time.Sleep(exchangeInterval)
	}
}

// deliver sends the chunks that have gathered, and reports whether all have gone. One goes even
// without calls, to show that the replica is there. A chunk that meets an error may have
// arrived, so it is not sent again. One that finds the mailbox full waits for the next time.
func (t *Tap) deliver(ctx context.Context, k *take) bool {
	k.mu.Lock()
	if len(k.closed) == 0 && !k.ended {
		k.closeChunkLocked()
	}
	chunks := slices.Clone(k.closed)
	k.mu.Unlock()

	gone := 0
	for _, c := range chunks {
		sealed, err := seal(k.key, c.label, c.calls)
		isStored := false
		if err == nil {
			isStored, err = t.mailbox.PutChunk(context.WithoutCancel(ctx), k.ID, sealed)
		}
		if isStored || err != nil {
			gone++
		}
		if !isStored {
			break
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closed = slices.Delete(k.closed, 0, gone)
	return gone == len(chunks)
}
