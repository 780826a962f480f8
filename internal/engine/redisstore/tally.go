package redisstore

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

//go:embed tally.lua
var tallyFile string

// costAt is where the cost stands in the input for a request of one bucket: after the
// request's three bytes, and the CHARGE record's key, seven single bytes and three floats.
const costAt = 3 + 2 + 7 + 3*8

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
	names   *Store
	script  script
	dryRun  bool
	clients map[string]*goredis.Client // by address
}

// NewBookkeeper returns a Bookkeeper. In a dry run it says what it would charge, and writes nothing.
func NewBookkeeper(redis *redisconn.Redis, dryRun bool) *Bookkeeper {
	source := strings.Replace(tallyFile, "--[[take.lua]]", takeSource, 1)
	return &Bookkeeper{names: newProber(redis), script: newScript(source), dryRun: dryRun, clients: map[string]*goredis.Client{}}
}

// Close ends the connections.
func (k *Bookkeeper) Close() {
	for _, client := range k.clients {
		client.Close()
	}
}

// Book charges the tallies, and fills in their results. It waits for a slot that is
// moving until ctx ends. After an error, any of them may have been charged.
func (k *Bookkeeper) Book(ctx context.Context, tallies []*Tally) error {
	const pauseWhileMoving = 100 * time.Millisecond
	for withSource := false; ; withSource = true {
		again, err := k.bookAtAllNodes(ctx, tallies, withSource)
		if err != nil || len(again) == 0 {
			return err
		}
		tallies = again
		if !withSource { // most likely a server has yet to learn the script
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
func (k *Bookkeeper) bookAtAllNodes(ctx context.Context, tallies []*Tally, withSource bool) (again []*Tally, err error) {
	byNode, err := k.sortByNode(ctx, tallies)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var nodes sync.WaitGroup
	for client, part := range byNode {
		nodes.Go(func() {
			left, failure := k.bookAt(ctx, client, part, withSource)
			mu.Lock()
			defer mu.Unlock()
			again, err = append(again, left...), errors.Join(err, failure)
		})
	}
	nodes.Wait()
	return again, err
}

func (k *Bookkeeper) sortByNode(ctx context.Context, tallies []*Tally) (map[*goredis.Client][]*Tally, error) {
	layout, err := k.names.redis.Current(ctx)
	if err != nil {
		return nil, err
	}
	byNode := map[*goredis.Client][]*Tally{}
	for _, t := range tallies {
		i, err := layout.Find(k.names.slotOf(&t.Bucket))
		if err != nil {
			return nil, err
		}
		addr := layout.Ranges[i].Addr
		if k.clients[addr] == nil {
			k.clients[addr] = k.names.redis.Server(addr)
		}
		byNode[k.clients[addr]] = append(byNode[k.clients[addr]], t)
	}
	return byNode, nil
}

// bookAt gives each tally a script call of its own, which any endpoint accepts, and sends them in one round trip.
func (k *Bookkeeper) bookAt(ctx context.Context, client *goredis.Client, tallies []*Tally, withSource bool) (again []*Tally, err error) {
	pipe, encoder := client.Pipeline(), newCall()
	replies := make([]*goredis.Cmd, len(tallies))
	for i, t := range tallies {
		keys, args := k.encode(encoder, t)
		if withSource {
			replies[i] = pipe.Eval(ctx, k.script.source, keys, args...)
		} else {
			replies[i] = pipe.EvalSha(ctx, k.script.digest, keys, args...)
		}
	}
	_, tripErr := pipe.Exec(ctx)
	for i, t := range tallies {
		charged, err := replies[i].Int64()
		switch {
		case err == nil:
			t.Charged, t.Ended = max(charged, 0), charged < 0
		case replies[i].Err() == nil && tripErr != nil: // it was never sent, as after a refused login
			return nil, tripErr
		case redisconn.HasCode(err, "NOSCRIPT"), k.names.cluster && isRedirection(err):
			again = append(again, t)
		case redisconn.HasCode(err, "MOVED"):
			return nil, redisconn.ErrIsCluster
		default:
			return nil, err
		}
	}
	return again, nil
}

// encode returns the KEYS and ARGV of tally.lua.
func (k *Bookkeeper) encode(c *call, t *Tally) (keys []string, args []any) {
	charge := t.Bucket
	charge.SetKind(store.Book)
	c.reset()
	c.add(k.names, &job{part: store.Request{Buckets: []store.Bucket{charge}}}, bucket.InstantOf(time.Now()))
	before, after := string(c.input[:costAt]), string(c.input[costAt+8:])
	keys = []string{string(c.names), k.receiptName(t)}
	return keys, []any{t.Count, t.Bucket.Cost, t.Most, t.Ends.UnixMilli(), before, after, k.dryRun}
}

// receiptName is a stored format. It has only a hash of the counter's name, which holds a client's values.
func (k *Bookkeeper) receiptName(t *Tally) string {
	sum := sha256.Sum256([]byte(t.Counter))
	name := k.names.appendNeighbourName(nil, &t.Bucket, 'i')
	return string(base64.RawURLEncoding.AppendEncode(name, sum[:12]))
}
