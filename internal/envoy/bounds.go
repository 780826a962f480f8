package envoy

import (
	"fmt"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// Envoy lets a request through when its call fails, so these bounds lie far
// above real traffic: a client must not be able to reach one.
const (
	// maxRequestBytes bounds a request, over gRPC and as JSON. Envoy accepts 60 KiB
	// of headers by default, and this leaves room for 64 copies of them all.
	maxRequestBytes = 4 << 20
	// maxDescriptors bounds the limiter's search for repeated buckets, which is quadratic.
	maxDescriptors = 1024
	// maxEntries bounds the entries of all a request's descriptors together.
	maxEntries = 16 * maxDescriptors
	// maxJSONTokens is more than any request within those bounds has. An entry
	// takes 6 tokens, and a descriptor with all its other fields fewer than 32.
	maxJSONTokens = 6*maxEntries + 32*maxDescriptors

	maxMetadataBytes = 1 << 20
	// maxStreams bounds the calls in flight on one connection. When Envoy needs
	// more, it opens another connection.
	maxStreams = 2048
)

var (
	errTooMany  = fmt.Errorf("a request may have at most %d descriptors, with %d entries in all", maxDescriptors, maxEntries)
	errTooLarge = fmt.Errorf("it is too large; a request may have at most %d MiB", maxRequestBytes>>20)
)

// CheckBounds refuses a request that did not come over the wire, and that the service would have found too large.
func CheckBounds(req *limiter.Request) error {
	entries := 0
	for i := range req.Descriptors {
		entries += len(req.Descriptors[i].Entries)
	}
	if len(req.Descriptors) > maxDescriptors || entries > maxEntries {
		return errTooMany
	}
	return nil
}
