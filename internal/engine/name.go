package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/fnv"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A namer names buckets. What it returns is a stored format: a change here
// would give every client a fresh bucket.
type namer struct {
	text []byte // reused for what is hashed
}

// name returns the key and the group of the bucket for a limit that a descriptor met.
//
// The key is the first 16 bytes of the SHA-256 of the domain, the limit's
// algorithm, alignment, shadow flag and period, and the entries. Count and burst
// are left out, so that what is spent stays spent when they change.
//
// The group picks the Cluster slot. It is the FNV-1a of the domain's shard_by
// value, so that one client's buckets lie together, or else the next 4 bytes of the SHA-256.
func (n *namer) name(domain *rules.Domain, m *rules.Match, met rules.Met) (key store.Key, group uint32) {
	limit := met.Limit
	sort := byte(limit.Algorithm) | byte(limit.Align)<<3
	if limit.Shadow {
		sort |= 1 << 7
	}
	n.text = binary.AppendUvarint(n.text[:0], uint64(len(domain.Name)))
	n.text = append(n.text, domain.Name...)
	n.text = append(n.text, sort)
	if limit.Algorithm != bucket.Concurrent { // whose period is its max_hold, which may change while slots are held
		n.text = binary.AppendUvarint(n.text, uint64(limit.Period.Microseconds()))
	}
	n.text = m.AppendIdentity(n.text, met)
	sum := sha256.Sum256(n.text)
	key = store.Key(sum[:])

	value, sharded := m.ShardValue(met)
	if !sharded {
		return key, binary.BigEndian.Uint32(sum[len(key):])
	}
	n.text = append(n.text[:0], value...)
	hash := fnv.New32a()
	hash.Write(n.text)
	return key, hash.Sum32()
}

// NameBucket names a bucket as the engine would, for those that charge one without a request.
func NameBucket(domain *rules.Domain, m *rules.Match, met rules.Met) (key store.Key, group uint32) {
	return new(namer).name(domain, m, met)
}
