package importer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
)

// pageSize is about how many keys one SCAN looks at. It bounds the memory of an import.
const pageSize = 1000

// A counter is one of envoyproxy/ratelimit's keys.
type counter struct {
	name string
	hits int64
	ttl  time.Duration // negative if it never expires
}

// readCounters yields the counters of every primary, in pages. As with any SCAN, one may come twice.
func readCounters(ctx context.Context, redis *redisconn.Redis, prefix string) iter.Seq2[[]counter, error] {
	return func(yield func([]counter, error) bool) {
		addrs, err := findPrimaries(ctx, redis)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, addr := range addrs {
			if !readServer(ctx, redis.Server(addr), namePattern(prefix), yield) {
				return
			}
		}
	}
}

func findPrimaries(ctx context.Context, redis *redisconn.Redis) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	layout, err := redis.Current(ctx)
	if err != nil {
		return nil, err
	}
	if layout.Err != nil {
		return nil, layout.Err
	}
	var addrs []string
	for _, r := range layout.Ranges {
		addrs = append(addrs, r.Addr)
	}
	slices.Sort(addrs)
	if redis.Mode == redisconn.Single {
		err = rejectClusterNode(ctx, redis.Server(addrs[0]))
	}
	return slices.Compact(addrs), err
}

// rejectClusterNode is needed because one node of several answers SCAN with its own keys, and says nothing of the rest.
func rejectClusterNode(ctx context.Context, client *goredis.Client) error {
	defer client.Close()
	reply, err := redisconn.Optional(ctx, client, "cluster", "info")
	if errors.Is(err, redisconn.ErrNotOffered) {
		return nil
	}
	if text, _ := reply.(string); redisconn.Info(text).Number("cluster_size") > 1 {
		return redisconn.ErrIsCluster
	}
	return err
}

// readServer closes the client, and reports whether the caller wants more.
func readServer(ctx context.Context, client *goredis.Client, pattern string, yield func([]counter, error) bool) bool {
	defer client.Close()
	var cursor uint64
	for {
		page, next, err := readPage(ctx, client, pattern, cursor)
		if !yield(page, err) || err != nil {
			return false
		}
		if next == 0 {
			return true
		}
		cursor = next
	}
}

func readPage(ctx context.Context, client *goredis.Client, pattern string, cursor uint64) (page []counter, next uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	names, next, err := client.Scan(ctx, cursor, pattern, pageSize).Result()
	if err != nil {
		return nil, 0, fmt.Errorf("SCAN: %w (if this is a proxy, import from each server behind it)", err)
	}
	pipe := client.Pipeline()
	values, ttls := make([]*goredis.StringCmd, len(names)), make([]*goredis.DurationCmd, len(names))
	for i, name := range names {
		values[i], ttls[i] = pipe.Get(ctx, name), pipe.PTTL(ctx, name)
	}
	if _, err := pipe.Exec(ctx); err != nil && !isNoString(err) {
		return nil, 0, err
	}
	for i, name := range names {
		if isNoString(values[i].Err()) {
			continue
		}
		if err := errors.Join(values[i].Err(), ttls[i].Err()); err != nil {
			return nil, 0, err
		}
		// Anything but a number is another program's. A count of 0 is left by a call that cost nothing.
		if hits, err := strconv.ParseInt(values[i].Val(), 10, 64); err == nil && hits > 0 {
			page = append(page, counter{name, hits, ttls[i].Val()})
		}
	}
	return page, next, nil
}

// isNoString reports whether GET met a key that has expired since the SCAN, or one of another type.
func isNoString(err error) bool {
	return errors.Is(err, goredis.Nil) || redisconn.HasCode(err, "WRONGTYPE")
}
