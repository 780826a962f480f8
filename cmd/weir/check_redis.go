package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/sirupsen/logrus"
	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

// A redisCheck is the part of weir check that probes a Redis.
type redisCheck struct {
	options   redis.Options
	noChanges bool
	flags     *pflag.FlagSet
}

func addRedisCheck(flags *pflag.FlagSet) *redisCheck {
	c := &redisCheck{flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	addRedisFlags(c.flags, &c.options, "probe the Redis at this `URL`, as the server does; it leaves no keys")
	c.flags.BoolVar(&c.noChanges, "no-control-store", false, "run-time changes will be kept elsewhere, with --control-db, so do not probe for them")
	flags.AddFlagSet(c.flags)
	return c
}

// wanted reports whether there is a Redis to probe. An empty URL, as from an unset variable, must not pass for a good one.
func (c *redisCheck) wanted() (bool, error) {
	if c.options.URL != "" {
		return true, nil
	}
	var err error
	c.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = errors.New("--redis needs a URL, and the other Redis flags need --redis")
		}
	})
	return false, err
}

// run adds what the probes find to result.
func (c *redisCheck) run(ctx context.Context, result *checkResult) error {
	quietRedisClient(logrus.New())
	r := c.options
	conn, err := redisconn.Open(redisconn.Options{URL: r.URL, Files: redisconn.Files(r.Files), Prefix: r.Prefix})
	if err != nil {
		return fmt.Errorf("--redis: %w", err)
	}
	defer conn.Close()
	result.Redis = conn.String()
	uses := checkup.Uses{Timeout: r.Timeout, Bans: true, Holds: !result.nothingHolds, ReplicaCount: true, Changes: !c.noChanges}
	for _, f := range checkup.Examine(ctx, conn, uses) {
		severity := string(f.Level)
		switch f.Level {
		case checkup.Problem:
			severity = "error"
			result.Errors++
		case checkup.Warning:
			result.Warnings++
		}
		result.Findings = append(result.Findings, checkFinding{Severity: severity, Code: "redis-" + string(f.Cause), Shard: f.Shard, Message: f.Text, Hint: f.Cure})
	}
	return ctx.Err()
}
