package capture

import (
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// samples reports whether a request's client is in the order's sample, and by which key it
// went. That depends on the client's value alone, so all replicas and all recordings agree.
func (o *order) samples(req *limiter.Request) (isIn bool, key string) {
	if o.Sample >= 1 {
		return true, ""
	}
	e := sampledEntry(req, o.SampleBy)
	var room [128]byte // keeps a usual value off the heap
	return float64(xxhash.Sum64(recording.AppendIdentity(room[:0], e.Value))) < o.Sample*math.MaxUint64, e.Key
}

// sampledEntry is the entry with the wanted key, or else the first that is most likely to name a client.
func sampledEntry(req *limiter.Request, wanted string) (found rules.Entry) {
	var best recording.Role
	for _, d := range req.Descriptors {
		for _, e := range d.Entries {
			if wanted != "" && e.Key == wanted {
				return e
			}
			if role := recording.RoleOf(e); role > best || found.Key == "" && !rules.IsReserved(e.Key) {
				found, best = e, role
			}
		}
	}
	return found
}
