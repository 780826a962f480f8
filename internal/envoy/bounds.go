package envoy

import "fmt"

// Envoy lets a request through when its call fails, so these bounds lie far
// above real traffic: a client must not be able to reach one.
const (
	// maxRequestBytes, over gRPC and as JSON, holds 64 copies of all the
	// 60 KiB of headers that Envoy accepts by default.
	maxRequestBytes = 4 << 20
	// maxDescriptors bounds the limiter's search for repeated buckets, which is quadratic.
	maxDescriptors = 1024
	// maxEntries counts those of all a request's descriptors.
	maxEntries = 16 * maxDescriptors

	maxMetadataBytes = 1 << 20
	// maxStreams is for one connection. Beyond it Envoy opens another.
	maxStreams = 2048
)

var errTooMany = fmt.Errorf("a request may have at most %d descriptors, with %d entries in all", maxDescriptors, maxEntries)
