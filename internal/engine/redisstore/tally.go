package redisstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Tally is a counter that another service keeps, and a bucket that is to follow it.
type Tally struct {
	Bucket  store.Bucket // its Key, Group, Limit and scope, and the Cost of each hit
	Counter string       // its name, which tells it from the bucket's other counters
	Count   int64        // its hits so far
	Most    int64        // the most tokens to charge for it in all
	Ends    time.Time    // of its window

	Charged int64 // the tokens that Book has added
	Ended   bool  // by Redis's clock the window is over, so Book has added nothing
}

// A Bookkeeper charges buckets with what their tallies have gained. Beside each bucket it
// keeps a receipt for each counter, so a tally may be booked any number of times, also
// from several processes at once. A Bookkeeper itself is not safe for concurrent use.
type Bookkeeper struct {
	names  *Store
	script tallyScript
	dryRun bool
	nodes  map[string]*bookNode // by address
}

// A bookNode is a server, and what is known of the calls that it takes.
type bookNode struct {
	*goredis.Client
	reach reach
}

// NewBookkeeper returns a Bookkeeper. In a dry run it says what it would charge, and writes nothing.
func NewBookkeeper(redis *redisconn.Redis, dryRun bool) *Bookkeeper {
	return &Bookkeeper{names: newProber(redis), script: newTallyScript(), dryRun: dryRun, nodes: map[string]*bookNode{}}
}

// Close ends the connections.
func (k *Bookkeeper) Close() {
	for _, node := range k.nodes {
		node.Close()
	}
}

// Book charges the tallies, and fills in their results. It waits for a slot that is
// moving until ctx ends. After an error, any of them may have been charged.
func (k *Bookkeeper) Book(ctx context.Context, tallies []*Tally) error {
	const pauseWhileMoving = 100 * time.Millisecond
	for isRetry := false; ; isRetry = true {
		again, err := k.bookAtAllNodes(ctx, tallies, isRetry)
		if err != nil || len(again) == 0 {
			return err
		}
		tallies = again
		if !isRetry { // most likely a server behind a proxy has yet to learn the script
			continue
		}
		k.names.redis.LookUpSoon()
		select {
		case <-time.After(pauseWhileMoving):
		case <-ctx.Done():
			return fmt.Errorf("a slot of the Cluster is still moving: %w", ctx.Err())
		}
	}
}

// bookAtAllNodes asks the nodes side by side, and returns the tallies that they did not run.
func (k *Bookkeeper) bookAtAllNodes(ctx context.Context, tallies []*Tally, isRetry bool) (again []*Tally, err error) {
	byNode, err := k.sortByNode(ctx, tallies)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var nodes sync.WaitGroup
	for node, part := range byNode {
		nodes.Go(func() {
			left, failure := k.bookAt(ctx, node, part, isRetry)
			mu.Lock()
			defer mu.Unlock()
			again, err = append(again, left...), errors.Join(err, failure)
		})
	}
	nodes.Wait()
	return again, err
}

func (k *Bookkeeper) sortByNode(ctx context.Context, tallies []*Tally) (map[*bookNode][]*Tally, error) {
	layout, err := k.names.redis.Current(ctx)
	if err != nil {
		return nil, err
	}
	byNode := map[*bookNode][]*Tally{}
	for _, t := range tallies {
		i, err := layout.Find(k.names.slotOf(&t.Bucket))
		if err != nil {
			return nil, err
		}
		addr := layout.Ranges[i].Addr
		if k.nodes[addr] == nil {
			k.nodes[addr] = &bookNode{Client: k.names.redis.Server(addr)}
			if k.nodes[addr].reach, err = k.findReach(ctx, k.nodes[addr].Client, addr); err != nil {
				return nil, err
			}
		}
		byNode[k.nodes[addr]] = append(byNode[k.nodes[addr]], t)
	}
	return byNode, nil
}

// findReach says which tallies may share a call. The trials write for a moment, so a dry run does without them.
func (k *Bookkeeper) findReach(ctx context.Context, client *goredis.Client, addr string) (reach, error) {
	if k.dryRun {
		return oneKey, nil
	}
	if k.names.cluster {
		if canSpan, err := k.names.canSpan(ctx, client, addr); !canSpan {
			return oneKey, err
		}
		return oneNode, nil
	}
	if placement, err := k.names.redis.FindPlacement(ctx, client); placement != redisconn.Together {
		return oneKey, err
	}
	return oneSlot, nil
}

// bookAt sends its calls in one round trip. In a retry each tally has a call of its own, which any endpoint accepts.
func (k *Bookkeeper) bookAt(ctx context.Context, node *bookNode, tallies []*Tally, isRetry bool) (again []*Tally, err error) {
	size, spans := callKeys/2, node.reach == oneNode && !isRetry
	if isRetry || node.reach == oneKey {
		size = 1
	}
	parts, pipe := slices.Collect(slices.Chunk(tallies, size)), node.Pipeline()
	replies := make([]*goredis.Cmd, len(parts))
	for i, part := range parts {
		replies[i] = k.command(ctx, part, spans, isRetry || i == 0)
		_ = pipe.Process(ctx, replies[i]) // it only queues the call
	}
	_, tripErr := pipe.Exec(ctx)
	for i, part := range parts {
		charged, err := replies[i].Int64Slice()
		switch {
		case err == nil && len(charged) == len(part):
			for j, t := range part {
				t.Charged, t.Ended = max(charged[j], 0), charged[j] < 0
			}
		case replies[i].Err() == nil: // it was never sent, as after a refused login
			return nil, errors.Join(errors.New("no answer to a charge"), tripErr)
		case redisconn.HasCode(err, "NOSCRIPT"), k.names.cluster && isRedirection(err), spans && redisconn.IsReply(err):
			again = append(again, part...)
		case redisconn.HasCode(err, "MOVED"):
			return nil, redisconn.ErrIsCluster
		default:
			return nil, err
		}
	}
	return again, nil
}
