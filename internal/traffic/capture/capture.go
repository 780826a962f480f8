// Package capture gathers the calls of all replicas into one recording.
//
// The replica that is asked for a recording collects it (collect.go). It posts an order in the control
// store, and keeps renewing that. Each replica's Tap (tap.go) sees the order, packs the calls that it
// samples (sample.go) into chunks (chunk.go), and leaves those in the store for the collector.
//
// Every buffer on the way is bounded, and a full one drops. Each chunk says how many calls its
// replica has sampled so far, so the collector knows how many it has missed, wherever they were lost.
package capture

import (
	"context"
	"time"
)

const (
	// lease is how long an order outlives its collector, and how long a Tap goes on without seeing it.
	lease = 10 * time.Second
	// exchangeInterval is how often chunks are left and fetched.
	exchangeInterval = 100 * time.Millisecond
	// format changes with the packing of chunks. A replica ignores an order of another.
	format = 1
)

// A Mailbox is the place that all replicas share. It holds one order at a time, and the chunks for it.
type Mailbox interface {
	// PostOrder posts or renews an order. It reports false if there is one with another id.
	PostOrder(ctx context.Context, id string, order []byte, life time.Duration, isNews bool) (bool, error)
	// Order returns nil if there is none.
	Order(ctx context.Context) ([]byte, error)
	// WithdrawOrder drops its chunks too.
	WithdrawOrder(ctx context.Context, id string) error
	// News signals that the order may have changed.
	News() <-chan struct{}
	// PutChunk reports false if the mailbox is full, or the order has gone.
	PutChunk(ctx context.Context, id string, chunk []byte) (bool, error)
	// TakeChunks returns the chunks, oldest first, and removes them.
	TakeChunks(ctx context.Context, id string) ([][]byte, error)
}

// An order asks all replicas for their calls.
type order struct {
	Format   int     `json:"format"`
	ID       string  `json:"id"`
	Author   string  `json:"author"`
	Key      []byte  `json:"key"` // chunks are encrypted to it, so that no API key is readable in the store
	Sample   float64 `json:"sample"`
	SampleBy string  `json:"sample_by,omitempty"`
	Closing  bool    `json:"closing,omitempty"` // replicas are to send their last chunks
}
