package control

import (
	"context"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

func (r *redisBackend) postOrder(ctx context.Context, id string, order []byte, life time.Duration, isNews bool) (bool, error) {
	channel := ""
	if isNews {
		channel = r.channel
	}
	reply, err := r.run(ctx, "post_order", id, order, life.Milliseconds(), channel)
	return err == nil && len(reply) == 0, err
}

func (r *redisBackend) order(ctx context.Context) ([]byte, error) {
	reply, err := r.run(ctx, "order")
	if len(reply) == 0 {
		return nil, err
	}
	return []byte(reply[0]), err
}

func (r *redisBackend) withdrawOrder(ctx context.Context, id string) error {
	_, err := r.run(ctx, "withdraw_order", id)
	return err
}

func (r *redisBackend) putChunk(ctx context.Context, id string, chunk []byte) (isStored bool, err error) {
	err = r.once(ctx, func(c *goredis.Client) error {
		reply, err := r.script.Run(ctx, c, r.keys, "put_chunk", id, chunk, MailboxBytes).StringSlice()
		isStored = err == nil && len(reply) == 0
		return err
	})
	return isStored, err
}

func (r *redisBackend) takeChunks(ctx context.Context, id string) (chunks [][]byte, err error) {
	newestFirst, err := r.run(ctx, "take_chunks", id)
	for _, chunk := range slices.Backward(newestFirst) {
		chunks = append(chunks, []byte(chunk))
	}
	return chunks, err
}
