package envoy

import (
	"sync"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// An encoded is a response in wire format, in a buffer from the codec's pool.
type encoded []byte

// codec reads calls and passes encoded responses on. Other services' messages
// go to the standard codec.
type codec struct {
	encoding.CodecV2
	buffers bufferPool
}

func newCodec() *codec { return &codec{CodecV2: encoding.GetCodecV2(proto.Name)} }

func (c *codec) Unmarshal(data mem.BufferSlice, v any) error {
	into, ok := v.(*call)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	whole := data.MaterializeToBuffer(&c.buffers)
	defer whole.Free()
	into.unreadable = into.decode(whole.ReadOnlyData()) // gRPC would turn any error here into Internal
	return nil
}

func (c *codec) Marshal(v any) (mem.BufferSlice, error) {
	response, ok := v.(*encoded)
	if !ok {
		return c.CodecV2.Marshal(v)
	}
	// The transport returns the buffer to the pool once it is written.
	return mem.BufferSlice{mem.NewBuffer((*[]byte)(response), &c.buffers)}, nil
}

const (
	minBuffer       = 2 << 10 // grpc-go hands back only buffers above 1 KiB
	maxPooledBuffer = 64 << 10
)

// bufferPool is a mem.BufferPool that, unlike grpc-go's own, does not spend
// time clearing buffers.
type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get(length int) *[]byte {
	buffer, _ := p.pool.Get().(*[]byte)
	if buffer == nil || cap(*buffer) < length {
		fresh := make([]byte, length, max(length, minBuffer))
		return &fresh
	}
	*buffer = (*buffer)[:length]
	return buffer
}

func (p *bufferPool) Put(buffer *[]byte) {
	if cap(*buffer) <= maxPooledBuffer {
		p.pool.Put(buffer)
	}
}
