package control

import (
	"context"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
)

// The log is a sorted set, with positions as scores. A member is its position, a
// space and its data, so that no two are alike and a reply needs no scores.
func memberOf(r row) string {
	if r.Position == 0 {
		return ""
	}
	return strconv.FormatInt(r.Position, 10) + " " + string(r.Data)
}

func rowOf(member string) (row, error) {
	number, data, _ := strings.Cut(member, " ")
	position, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return row{}, errDamaged(0)
	}
	return row{position, []byte(data)}, nil
}

// readLog goes through the script, because a proxy sends that to the server of its first key, where all the keys lie.
func (r *redisBackend) readLog(ctx context.Context, from int64, limit int) ([]row, string, error) {
	reply, err := r.run(ctx, "read", from, limit)
	if redisconn.HasCode(err, "ASK", "TRYAGAIN") {
		reply, err = r.readLogKeyByKey(ctx, from, limit)
	}
	if err != nil {
		return nil, "", err
	}
	rows := make([]row, len(reply)-1)
	for i, member := range reply[1:] {
		if rows[i], err = rowOf(member); err != nil {
			return nil, "", err
		}
	}
	return rows, reply[0], nil
}

// readLogKeyByKey gives the script's reply while the slot migrates, when no node runs the script.
func (r *redisBackend) readLogKeyByKey(ctx context.Context, from int64, limit int) ([]string, error) {
	reply, err := r.documentFields(ctx, "stamp")
	if err != nil {
		return nil, err
	}
	err = r.do(ctx, func(c *goredis.Client) error {
		cmd := goredis.NewStringSliceCmd(ctx, "zrange", r.logKey, from, "+inf", "byscore", "limit", 0, limit)
		r.redis.FollowKey(ctx, c, cmd)
		reply = append(reply[:1], cmd.Val()...)
		return cmd.Err()
	})
	return reply, err
}

func (r *redisBackend) appendLog(ctx context.Context, w logWrite) error {
	args := append([]any{"append", memberOf(w.after), r.channel, len(w.rows)}, recordArguments(w.audit)...)
	for _, added := range w.rows {
		args = append(args, memberOf(added))
	}
	for _, position := range w.drop {
		args = append(args, position)
	}
	return r.runDurably(ctx, args...)
}

func (r *redisBackend) readDocument(ctx context.Context) (string, []byte, error) {
	fields, err := r.documentFields(ctx, "stamp", "document")
	return fields[0], []byte(fields[1]), err
}

// documentFields returns one text for each name, even after an error.
func (r *redisBackend) documentFields(ctx context.Context, names ...any) ([]string, error) {
	texts := make([]string, len(names))
	err := r.do(ctx, func(c *goredis.Client) error {
		cmd := goredis.NewSliceCmd(ctx, append([]any{"hmget", r.keys[0]}, names...)...)
		r.redis.FollowKey(ctx, c, cmd)
		for i, value := range cmd.Val() {
			texts[i], _ = value.(string)
		}
		return cmd.Err()
	})
	return texts, err
}

func (r *redisBackend) swapDocument(ctx context.Context, old, stamp string, document []byte) error {
	return r.runDurably(ctx, "swap", old, stamp, document, r.channel)
}

func (r *redisBackend) countOlderReplicas(ctx context.Context) (int, error) {
	names, err := r.run(ctx, "older")
	if redisconn.HasCode(err, "ASK", "TRYAGAIN") {
		return 0, nil // nothing can be written for them until the slot is whole again
	}
	return len(names), err
}
