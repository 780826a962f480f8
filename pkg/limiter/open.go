package limiter

import (
	"fmt"
	"time"

	"github.com/weir-ratelimit/weir/pkg/store/memory"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

// Config says where a Limiter keeps its buckets. The zero Config keeps them in memory.
type Config struct {
	Redis        string        // a redis:// URL; empty for the embedded store
	RedisTimeout time.Duration // how long a check waits for Redis; 0 means 50 ms
	MaxBuckets   int           // bounds the embedded store; 0 means 10 million
}

// Open assembles the stores that cfg describes. It does not wait for Redis.
func Open(cfg Config) (*Limiter, error) {
	if cfg.MaxBuckets < 0 || cfg.RedisTimeout < 0 {
		return nil, fmt.Errorf("the most buckets (%d) and the Redis timeout (%s) must not be negative", cfg.MaxBuckets, cfg.RedisTimeout)
	}
	if cfg.Redis == "" {
		return New(memory.New(memory.Options{MaxBuckets: cfg.MaxBuckets})), nil
	}
	shared, err := redis.Open(redis.Options{URL: cfg.Redis, Timeout: cfg.RedisTimeout})
	if err != nil {
		return nil, err
	}
	return New(shared), nil
}
