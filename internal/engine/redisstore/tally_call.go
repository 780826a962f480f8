package redisstore

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

//go:embed tally.lua
var tallyFile string

// costAt is where the cost stands in the input for a request of one bucket: after the
// request's three bytes, and the CHARGE record's key, seven single bytes and three floats.
const costAt = 3 + 2 + 7 + 3*8

// A tallyScript is tally.lua in its two forms.
type tallyScript struct{ plain, spanning script }

func newTallyScript() tallyScript {
	source := strings.Replace(tallyFile, "--[[take.lua]]", takeSource, 1)
	return tallyScript{newScript(source), newScript(spanFlag + source)}
}

// command returns one call for some tallies.
func (k *Bookkeeper) command(ctx context.Context, tallies []*Tally, spans, withSource bool) *goredis.Cmd {
	c, now := newCall(), bucket.InstantOf(time.Now())
	var receipts, counters []any
	for _, t := range tallies {
		charge := t.Bucket
		charge.SetKind(store.Book)
		c.input = c.input[:0]
		c.add(k.names, &job{part: store.Request{Buckets: []store.Bucket{charge}}}, now)
		receipts = append(receipts, k.receiptName(t))
		counters = append(counters, t.Count, t.Bucket.Cost, t.Most, t.Ends.UnixMilli(), string(c.input[:costAt]), string(c.input[costAt+8:]))
	}
	var keys []any
	start := 0
	for _, end := range c.ends {
		keys, start = append(keys, c.names[start:end]), end
	}
	keys = append(keys, receipts...)

	form, declared, undeclared := k.script.plain, keys, []any(nil)
	if spans {
		form, declared, undeclared = k.script.spanning, nil, keys
	}
	args := []any{"evalsha", form.digest, len(declared)}
	if withSource {
		args[0], args[1] = "eval", form.source
	}
	args = append(append(args, declared...), len(c.ends), len(tallies), k.dryRun)
	return goredis.NewCmd(ctx, append(append(args, counters...), undeclared...)...)
}

// receiptName is a stored format. It has only a hash of the counter's name, which holds a client's values.
func (k *Bookkeeper) receiptName(t *Tally) string {
	sum := sha256.Sum256([]byte(t.Counter))
	name := k.names.appendNeighbourName(nil, &t.Bucket, 'i')
	return string(base64.RawURLEncoding.AppendEncode(name, sum[:12]))
}
