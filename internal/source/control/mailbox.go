package control

import (
	"context"
	"time"
)

// This file is the mailbox through which replicas pass their calls to the one that collects a recording.
// Package capture has its contract. Nothing in it outlives its order's short life.

// MailboxBytes bounds the chunks that wait. The last one may go beyond it.
const MailboxBytes = 4 << 20

// A mailbox is a backend's part in recordings.
type mailbox interface {
	postOrder(ctx context.Context, id string, order []byte, life time.Duration, isNews bool) (bool, error)
	order(ctx context.Context) ([]byte, error)
	withdrawOrder(ctx context.Context, id string) error
	putChunk(ctx context.Context, id string, chunk []byte) (bool, error)
	takeChunks(ctx context.Context, id string) ([][]byte, error)
}

// PostOrder posts or renews an order, and reports false if there is one with another id. Replicas are told of news at once.
func (s *Store) PostOrder(ctx context.Context, id string, order []byte, life time.Duration, isNews bool) (bool, error) {
	if isNews {
		defer signal(s.news) // this replica needs no notification
	}
	return ask(ctx, func(ctx context.Context) (bool, error) { return s.backend.postOrder(ctx, id, order, life, isNews) })
}

// Order returns the order, or nil.
func (s *Store) Order(ctx context.Context) ([]byte, error) { return ask(ctx, s.backend.order) }

// WithdrawOrder removes the order if it has that id, with its chunks.
func (s *Store) WithdrawOrder(ctx context.Context, id string) error {
	return tell(ctx, func(ctx context.Context) error { return s.backend.withdrawOrder(ctx, id) })
}

// News signals, to one reader, that the order may have changed.
func (s *Store) News() <-chan struct{} { return s.news }

// PutChunk reports false if the mailbox is full, or has no order with that id.
func (s *Store) PutChunk(ctx context.Context, id string, chunk []byte) (bool, error) {
	return ask(ctx, func(ctx context.Context) (bool, error) { return s.backend.putChunk(ctx, id, chunk) })
}

// TakeChunks removes the order's chunks and returns them, oldest first.
func (s *Store) TakeChunks(ctx context.Context, id string) ([][]byte, error) {
	return ask(ctx, func(ctx context.Context) ([][]byte, error) { return s.backend.takeChunks(ctx, id) })
}
