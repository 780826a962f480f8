package capture

import (
	"context"
	"crypto/hpke"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/outage"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
)

const (
	// statusInterval is how often the order is renewed and a status written. The write also shows whether the caller is still there.
	statusInterval = time.Second
	// storePatience bounds each wait for the store, so that one which hangs does not keep the caller in the dark.
	storePatience = 2 * time.Second
	// closingPatience is how long the last chunks are waited for. It covers a replica that only polls.
	closingPatience = pollInterval + 3*time.Second
)

// ErrBusy says that another recording runs.
var ErrBusy = errors.New("another recording is running")

// A Request describes a recording.
type Request struct {
	Author   string
	For      time.Duration
	Sample   float64 // the share of clients, above 0 and up to 1
	SampleBy string  // the key that names them; if empty, it is guessed
	DropIn   bool
	Changes  int // the run-time entries in force

	// Replicas are those known to run. Any that sends nothing is named as a gap.
	Replicas []string
	// Disguise, if set, replaces a call's secret values.
	Disguise Disguiser
}

// A Disguiser replaces secret values.
type Disguiser interface {
	Replace(*recording.Call)
	// Gap says in a sentence how the replacements so far fall short, or nothing.
	Gap() string
}

// A Collector gathers one recording.
type Collector struct {
	request Request
	mailbox Mailbox
	order   order
	key     hpke.PrivateKey
	roll    roll
	encoder recording.Encoder
	lines   []byte // of one chunk
}

// Start posts the order, or returns ErrBusy. Call Close afterwards.
func Start(ctx context.Context, mailbox Mailbox, r Request) (*Collector, error) {
	key, err := keyKind().GenerateKey()
	if err != nil {
		return nil, err
	}
	c := &Collector{request: r, mailbox: mailbox, key: key, roll: newRoll(r.Replicas, time.Now()), order: order{
		Format: format, ID: rand.Text()[:12], Author: r.Author, Key: key.PublicKey().Bytes(), Sample: r.Sample, SampleBy: r.SampleBy,
	}}
	return c, c.post(ctx, true)
}

// ID names the recording.
func (c *Collector) ID() string { return c.order.ID }

// Close ends the recording on all replicas.
func (c *Collector) Close(ctx context.Context) {
	_ = c.mailbox.WithdrawOrder(context.WithoutCancel(ctx), c.order.ID) // if this fails, the order soon expires
}

func (c *Collector) post(ctx context.Context, isNews bool) error {
	text, err := json.Marshal(c.order)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	isPosted, err := c.mailbox.PostOrder(ctx, c.order.ID, text, lease, isNews)
	if err == nil && !isPosted {
		return ErrBusy
	}
	return err
}

// Stream writes the recording until its time is up, stopping closes, ctx ends or a write fails.
// If it can, it ends with a status that says why.
func (c *Collector) Stream(ctx context.Context, w io.Writer, stopping <-chan struct{}) error {
	why, err := c.gather(ctx, w, stopping)
	if err != nil {
		return err
	}
	c.order.Closing = true
	if err := c.post(ctx, true); err == nil {
		for deadline := time.Now().Add(closingPatience); !c.roll.isComplete() && time.Now().Before(deadline); time.Sleep(exchangeInterval / 4) {
			if err := c.fetch(ctx, w); err != nil {
				return err
			}
		}
	}
	return c.writeStatus(w, why)
}

// gather returns why the recording ends, or else an error if nobody is left to tell.
func (c *Collector) gather(ctx context.Context, w io.Writer, stopping <-chan struct{}) (why string, err error) {
	end, fetches, statuses := time.After(c.request.For), time.Tick(exchangeInterval), time.Tick(statusInterval)
	renewed, isFailing := time.Now(), false
	for err = c.writeStatus(w, ""); err == nil; {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-end:
			return recording.EndedOnTime, nil
		case <-stopping:
			return "the replica that collected it is stopping", nil
		case <-fetches:
			if !isFailing {
				err = c.fetch(ctx, w)
			}
		case <-statuses:
			failure := c.post(ctx, false)
			if isFailing = failure != nil; !isFailing {
				renewed = time.Now()
			} else if errors.Is(failure, ErrBusy) || time.Since(renewed) >= lease/2 { // before any replica gives up unseen
				return outage.Reword(failure.Error()), nil
			}
			err = c.writeStatus(w, "")
		}
	}
	return "", err
}

// fetch writes the chunks that wait. If the store fails, their calls show as dropped.
func (c *Collector) fetch(ctx context.Context, w io.Writer) error {
	taking, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	chunks, _ := c.mailbox.TakeChunks(taking, c.order.ID)
	for _, sealed := range chunks {
		l, calls, err := unseal(c.key, sealed)
		if err != nil {
			continue
		}
		c.lines = c.lines[:0]
		_ = unpackCalls(calls, c.add) // what is lost shows as dropped too
		c.roll.note(l)
		if len(c.lines) == 0 {
			continue
		}
		if _, err := w.Write(c.lines); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *Collector) add(call *recording.Call) {
	if c.request.Disguise != nil {
		c.request.Disguise.Replace(call)
	}
	before := len(c.lines)
	if c.lines = c.encoder.AppendCall(c.lines, call); call.Domain == "" || len(c.lines)-before >= recording.MaxLineBytes {
		c.lines = c.lines[:before] // it could not be read back
		return
	}
	c.roll.received++
}

func (c *Collector) writeStatus(w io.Writer, ended string) error {
	s := c.roll.status(ended != "")
	s.ID, s.Sample, s.Ended = c.order.ID, c.order.Sample, ended
	s.Changes, s.DropIn = c.request.Changes, c.request.DropIn
	if s.Pseudonyms = c.request.Disguise != nil; s.Pseudonyms && c.request.Disguise.Gap() != "" {
		s.Gaps = append(s.Gaps, c.request.Disguise.Gap())
	}
	if by := c.order.SampleBy; by != "" && len(s.SampledBy) > 0 && !slices.Contains(s.SampledBy, by) {
		s.Gaps = append(s.Gaps, fmt.Sprintf("no sampled call has the key %.64q, so the sample went by other keys", by))
	}
	_, err := w.Write(recording.AppendStatus(nil, s, time.Now()))
	return err
}
