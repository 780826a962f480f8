// Package redis keeps buckets in Redis 7 or later. One script reads and
// charges all of a request's buckets, by Redis's clock.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	defaultTimeout = 50 * time.Millisecond
	defaultPrefix  = "weir:"
)

// Options configure a Store.
type Options struct {
	URL     string
	Timeout time.Duration // how long Take waits; 0 means 50 ms
	// Now replaces Redis's clock, for tests. Keys still expire by Redis's.
	Now func() time.Time
}

// A Store is a store.Store in Redis.
type Store struct {
	client  *goredis.Client
	script  *goredis.Script
	prefix  string
	timeout time.Duration
	now     func() time.Time
}

// Open returns a store. It connects when it is first used.
func Open(opts Options) (*Store, error) {
	config, err := goredis.ParseURL(opts.URL)
	if parse := new(url.Error); errors.As(err, &parse) {
		return nil, errors.New("the Redis URL is malformed (it looks like redis://host:6379)")
	} else if err != nil {
		return nil, fmt.Errorf("the Redis URL: %w", err)
	}
	config.MaxRetries = -1 // a charge whose outcome is unknown may have landed
	config.ContextTimeoutEnabled = true
	return &Store{
		client:  goredis.NewClient(config),
		script:  goredis.NewScript(takeSource),
		prefix:  defaultPrefix + formatVersion,
		timeout: cmp.Or(opts.Timeout, defaultTimeout),
		now:     opts.Now,
	}, nil
}

// Take implements store.Store, in one round trip.
func (s *Store) Take(ctx context.Context, batch []store.Request) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	near, clock := bucket.InstantOf(time.Now()), []any(nil)
	if s.now != nil {
		near = bucket.InstantOf(s.now())
		clock = []any{int64(near)}
	}
	var c call
	c.reset()
	for _, req := range batch {
		c.add(req.Buckets, near)
	}
	if len(c.keys) == 0 {
		return
	}
	keys := make([]string, len(c.keys))
	for i, key := range c.keys {
		keys[i] = string(appendKeyName(nil, s.prefix, key))
	}
	r := newReply(s.script.Run(ctx, s.client, keys, append([]any{c.input}, clock...)...).Text())
	for _, req := range batch {
		r.fill(req.Buckets)
	}
}

// Close implements store.Store.
func (s *Store) Close() error { return s.client.Close() }
