package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/traffic/capture"
	"github.com/weir-ratelimit/weir/internal/traffic/standin"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const longestRecording = 24 * time.Hour

// A stream is an answer that is written bit by bit, for as long as its caller stays.
type stream func(http.ResponseWriter, *http.Request)

// startRecording writes its audit record before any call is shown.
func (a *api) startRecording(ctx context.Context, c call, in wire.RecordRequest) (stream, error) {
	request, err := a.readRecordRequest(ctx, c, in)
	if err != nil {
		return nil, err
	}
	collector, err := capture.Start(ctx, a.Control, request)
	if errors.Is(err, capture.ErrBusy) {
		return nil, invalid("%v, and only one can at a time; `weir audit` says whose it is", err)
	}
	if err != nil {
		return nil, fmt.Errorf("a recording passes through the control store: %w", err)
	}
	values := "whole values"
	if in.Pseudonyms {
		values = "pseudonyms"
	}
	details := fmt.Sprintf("recording %s: %v of %.4g%% of the clients, with %s", collector.ID(), request.For, 100*request.Sample, values)
	if err := a.Control.Record(ctx, control.Record{Author: c.name, Action: "record", Details: []string{details}, Reason: in.Reason}); err != nil {
		collector.Close(ctx)
		return nil, fmt.Errorf("nothing is recorded while the audit log cannot note it: %w", err)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		defer collector.Close(r.Context())
		w.Header().Set("Content-Type", "application/jsonl")
		w.Header().Set("X-Accel-Buffering", "no") // for a proxy in front
		controller := http.NewResponseController(w)
		_ = controller.SetReadDeadline(time.Time{}) // the listener's would end the request; Weir's own server supports this
		if err := collector.Stream(r.Context(), flushingWriter{w, controller}, a.Stopping); err != nil {
			a.Log.WithError(err).WithField("recording", collector.ID()).Info("the caller of a recording has left")
		}
	}, nil
}

func (a *api) readRecordRequest(ctx context.Context, c call, in wire.RecordRequest) (r capture.Request, err error) {
	switch {
	case in.Seconds <= 0 || in.Seconds > longestRecording.Seconds():
		return r, invalid("a recording must last more than 0 seconds, and at most %v", longestRecording)
	case in.Sample < 0 || in.Sample > 1:
		return r, invalid("`sample` is a share of the clients, above 0 and up to 1")
	case len(in.SampleBy) > 64:
		return r, invalid("`sample_by` is a descriptor's key, of at most 64 bytes")
	}
	if err := checkReason(in.Reason, wire.Caution{}); err != nil {
		return r, err
	}
	r = capture.Request{
		Author: c.name, For: time.Duration(in.Seconds * float64(time.Second)),
		Sample: cmp.Or(in.Sample, 1), SampleBy: in.SampleBy, Changes: a.Control.Status().Entries,
	}
	r.DropIn = slices.ContainsFunc(a.Limiter.Rules().Domains(), func(d *rules.Domain) bool { return d.Compat != nil })
	for _, replica := range a.View(ctx).Replicas {
		r.Replicas = append(r.Replicas, replica.Name)
	}
	if in.Pseudonyms {
		secret := a.Control.Secret()
		if secret == nil {
			return r, errors.New("pseudonyms need the control store's secret, and this replica has not yet reached that store")
		}
		r.Disguise = standin.NewMaker(a.Limiter.Rules(), secret)
	}
	return r, nil
}

// A flushingWriter gives each write its own deadline, so that a caller who stops reading ends the stream.
type flushingWriter struct {
	w          http.ResponseWriter
	controller *http.ResponseController
}

func (f flushingWriter) Write(data []byte) (int, error) {
	if err := f.controller.SetWriteDeadline(time.Now().Add(patience / 2)); err != nil {
		return 0, err
	}
	n, err := f.w.Write(data)
	return n, cmp.Or(err, f.controller.Flush())
}
