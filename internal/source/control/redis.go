package control

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
)

const (
	// replicationTimeout is how long a write waits for Redis's replicas.
	replicationTimeout = 2 * time.Second
	// quietTime is the silence after which a listener checks its connection.
	quietTime = 10 * time.Second
)

//go:embed redis.lua
var redisSource string

// redisBackend keeps all its keys in one Cluster slot.
type redisBackend struct {
	redis   *redisconn.Redis
	script  *goredis.Script
	keys    []string
	logKey  string
	channel string
	primary chan *redisconn.Follower // taken while in use
}

func newRedis(redis *redisconn.Redis) *redisBackend {
	prefix := redis.ControlPrefix()
	r := &redisBackend{redis: redis, script: goredis.NewScript(redisSource), logKey: prefix + "log", channel: prefix + "changed", primary: make(chan *redisconn.Follower, 1)}
	for _, name := range []string{"state", "audit", "reports", "report-expiries", "versions", "version-order", "log", "log-readers", "audit-whole", "audit-whole-order", "recording", "recorded"} {
		r.keys = append(r.keys, prefix+name)
	}
	r.primary <- redis.Follow(redisconn.ControlTag)
	return r
}

// withPrimary gives one caller at a time the use of the follower.
func (r *redisBackend) withPrimary(ctx context.Context, use func(*redisconn.Follower) error) error {
	select {
	case primary := <-r.primary:
		defer func() { r.primary <- primary }()
		return explainRefusal(use(primary))
	case <-ctx.Done():
		return ctx.Err()
	}
}

// once does work that must not be repeated.
func (r *redisBackend) once(ctx context.Context, work func(*goredis.Client) error) error {
	return r.withPrimary(ctx, func(primary *redisconn.Follower) error { return primary.Do(ctx, work) })
}

// do tries twice: only a failure shows that an idle connection broke, or that the slot moved.
func (r *redisBackend) do(ctx context.Context, work func(*goredis.Client) error) error {
	err := r.once(ctx, work)
	if err != nil && ctx.Err() == nil && !errors.Is(err, errDenied) {
		return r.once(ctx, work)
	}
	return err
}

func explainRefusal(err error) error {
	switch {
	case redisconn.IsDenial(err):
		return fmt.Errorf("%w: %w", errDenied, err)
	case redisconn.HasCode(err, "ASK", "TRYAGAIN"):
		// The script needs several keys, and no node runs it until the slot is whole again.
		return fmt.Errorf("its Cluster slot is migrating; let the resharding finish, and try again: %w", err)
	}
	return err
}

// run calls one operation of redis.lua that may be repeated.
func (r *redisBackend) run(ctx context.Context, args ...any) (reply []string, err error) {
	err = r.do(ctx, func(c *goredis.Client) error {
		reply, err = r.script.Run(ctx, c, r.keys, args...).StringSlice()
		return err
	})
	return reply, err
}

// runDurably calls an operation once, and waits until a replica has its
// writes, if the primary has replicas. An empty reply means that it wrote.
func (r *redisBackend) runDurably(ctx context.Context, args ...any) error {
	replicas, err := r.countReplicas(ctx)
	if err != nil {
		return err
	}
	var outcome error
	write := func(c *goredis.Client) error {
		reply, err := r.script.Run(ctx, c, r.keys, args...).StringSlice()
		if len(reply) > 0 {
			outcome = errConflict
		} else if err == nil && replicas > 0 {
			outcome = awaitReplicas(ctx, c, replicas)
		}
		return err
	}
	err = r.withPrimary(ctx, func(primary *redisconn.Follower) error {
		primary.Reconfirm()
		return primary.Do(ctx, write)
	})
	return errors.Join(err, outcome)
}

// countReplicas returns 0 where the primary will not say, as many hosted services and proxies
// do not. Changes are then not confirmed, and the checkup has a note on that.
func (r *redisBackend) countReplicas(ctx context.Context) (count int, err error) {
	err = r.do(ctx, func(c *goredis.Client) error {
		reply, err := redisconn.Optional(ctx, c, "role")
		if role, _ := reply.([]any); len(role) == 3 && role[0] == "master" {
			replicas, _ := role[2].([]any)
			count = len(replicas)
		}
		if errors.Is(err, redisconn.ErrNotOffered) {
			return nil
		}
		return err
	})
	return count, err
}

// awaitReplicas waits for all, as any may be promoted. One is enough, so that a stuck replica blocks no change.
func awaitReplicas(ctx context.Context, c *goredis.Client, replicas int) error {
	confirmed, err := c.Do(ctx, "wait", replicas, replicationTimeout.Milliseconds()).Int()
	if redisconn.IsDenial(err) || redisconn.Says(err, "unknown command", "unsupported", "not supported", "not allowed") {
		return nil
	}
	if err == nil && confirmed == 0 {
		return fmt.Errorf("no replica of Redis received it in %v", replicationTimeout)
	}
	return err
}

func (r *redisBackend) listen(ctx context.Context, changed func()) error {
	primary := r.redis.Follow(redisconn.ControlTag)
	defer primary.Close()
	finding, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return explainRefusal(primary.Do(finding, func(c *goredis.Client) error {
		subscription := c.Subscribe(finding, r.channel)
		defer subscription.Close()
		defer context.AfterFunc(ctx, func() { subscription.Close() })()
		for asked := true; ; {
			_, err := subscription.ReceiveTimeout(ctx, quietTime)
			if err == nil {
				asked = false
				changed()
			} else if asked || !errors.Is(err, os.ErrDeadlineExceeded) {
				return err
			} else if asked, err = true, subscription.Subscribe(ctx, r.channel); err != nil { // answered like a PING
				return err
			}
		}
	}))
}

func (r *redisBackend) putReport(ctx context.Context, replica string, data []byte, lifetime time.Duration) error {
	reply, err := r.run(ctx, "report", replica, data, lifetime.Milliseconds(), MaxReports)
	if len(reply) > 0 {
		return errManyReports
	}
	return err
}

func (r *redisBackend) reports(ctx context.Context) (map[string][]byte, error) {
	reply, err := r.run(ctx, "reports")
	return byName(reply), err
}

// byName reads a reply in which each name is followed by its data.
func byName(reply []string) map[string][]byte {
	all := map[string][]byte{}
	for i := 0; i+1 < len(reply); i += 2 {
		all[reply[i]] = []byte(reply[i+1])
	}
	return all
}

func (r *redisBackend) putVersion(ctx context.Context, v Version) error {
	_, err := r.run(ctx, "version", v.Hash, v.Data, MaxVersions)
	return err
}

func (r *redisBackend) versions(ctx context.Context) (versions []Version, err error) {
	reply, err := r.run(ctx, "versions")
	for i := 0; i+1 < len(reply); i += 2 {
		versions = append(versions, Version{reply[i], []byte(reply[i+1])})
	}
	return versions, err
}

func (r *redisBackend) close() {
	primary := <-r.primary
	primary.Close()
	r.primary <- primary
}
