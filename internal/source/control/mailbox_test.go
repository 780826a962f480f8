package control

import (
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func mailboxIsBoundedAndExpires(t *testing.T, open opener) {
	a, b, ctx := open.replica(t), open.replica(t), t.Context()
	expect(t, "a chunk with no order", must(b.PutChunk(ctx, "one", []byte("x"))), false)
	expect(t, "the first order", must(a.PostOrder(ctx, "one", []byte("first"), time.Minute, true)), true)
	expect(t, "another's order", must(b.PostOrder(ctx, "two", []byte("second"), time.Minute, true)), false)
	expect(t, "withdrawing another's", b.WithdrawOrder(ctx, "two"), nil)
	expect(t, "the order", string(must(b.Order(ctx))), "first")

	expect(t, "a chunk", must(b.PutChunk(ctx, "one", []byte("oldest"))), true)
	expect(t, "the last that fits", must(b.PutChunk(ctx, "one", make([]byte, MailboxBytes))), true)
	expect(t, "one more", must(b.PutChunk(ctx, "one", []byte("x"))), false)
	expect(t, "another's chunks", len(must(a.TakeChunks(ctx, "two"))), 0)
	chunks := must(a.TakeChunks(ctx, "one"))
	expect(t, "chunks", len(chunks), 2)
	expect(t, "the first of them", string(chunks[0]), "oldest")
	expect(t, "a chunk once there is room", must(b.PutChunk(ctx, "one", []byte("left behind"))), true)

	expect(t, "renewing", must(a.PostOrder(ctx, "one", []byte("first"), 10*time.Millisecond, false)), true)
	testenv.Eventually(t, "the order to expire", func() bool { return must(b.Order(ctx)) == nil })
	expect(t, "the next order", must(b.PostOrder(ctx, "one", []byte("again"), time.Minute, true)), true)
	expect(t, "chunks of the one before", len(must(b.TakeChunks(ctx, "one"))), 0)
	expect(t, "withdrawing", b.WithdrawOrder(ctx, "one"), nil)
	expect(t, "the order afterwards", len(must(a.Order(ctx))), 0)
}
