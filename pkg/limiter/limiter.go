// Package limiter decides requests.
package limiter

import (
	"context"
	"time"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Config says where a Limiter keeps its buckets. The zero Config keeps them in memory.
type Config struct {
	Redis        string        // a redis:// URL; empty for the embedded store
	RedisTimeout time.Duration // how long a check waits for Redis; 0 means 50 ms
	MaxBuckets   int           // bounds the embedded store; 0 means 10 million
}

// A Limiter decides requests by its current rules. It is safe for concurrent use.
type Limiter struct{}

// Open assembles the stores that cfg describes. It does not wait for Redis.
func Open(cfg Config) (*Limiter, error) { panic("not written") }

// SetRules swaps the rules.
func (l *Limiter) SetRules(set *rules.Set) { panic("not written") }

// Rules returns the current rules, or nil.
func (l *Limiter) Rules() *rules.Set { panic("not written") }

// Check decides a request.
func (l *Limiter) Check(ctx context.Context, req Request) Decision { panic("not written") }

// CheckInto is Check that reuses d's memory. It keeps nothing of req.
func (l *Limiter) CheckInto(ctx context.Context, req *Request, d *Decision) { panic("not written") }

// Close releases the stores.
func (l *Limiter) Close() error { panic("not written") }
