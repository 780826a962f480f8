package redisstore

import (
	"encoding/base64"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// appendKeyName appends the name of b's key in Redis, which is a stored format:
// the prefix with the format's version, on a Cluster a hash tag, and the key.
func (s *Store) appendKeyName(dst []byte, b *store.Bucket) []byte {
	dst = append(dst, s.redis.KeyPrefix()...)
	if s.cluster {
		tag := hashTag(b.Group)
		dst = append(dst, '{')
		dst = append(dst, tag[:]...)
		dst = append(dst, '}')
	}
	return base64.RawURLEncoding.AppendEncode(dst, b.Key[:])
}

// appendHoldsKeyName appends the name of the key that has the holds of b's estimates.
func (s *Store) appendHoldsKeyName(dst []byte, b *store.Bucket) []byte {
	return s.appendNeighbourName(dst, b, 'h')
}

// appendNeighbourName appends the name of a key that must lie beside b's own, which is a stored
// format too. Off a Cluster b's key has no hash tag, but a proxy may hash it all the same, so its whole name is the tag.
func (s *Store) appendNeighbourName(dst []byte, b *store.Bucket, letter byte) []byte {
	if s.cluster {
		return append(s.appendKeyName(dst, b), ':', letter)
	}
	dst = append(append(dst, s.redis.KeyPrefix()...), letter, '{')
	return append(s.appendKeyName(dst, b), '}')
}

// slotOf returns the slot of b's key on a Cluster, and otherwise 0.
func (s *Store) slotOf(b *store.Bucket) int {
	if !s.cluster {
		return 0
	}
	tag := hashTag(b.Group)
	return redisconn.Slot(tag[:])
}

// hashTag spells 24 bits of a group, which is plenty to reach every slot.
func hashTag(group uint32) (tag [4]byte) {
	base64.RawURLEncoding.Encode(tag[:], []byte{byte(group>>24 ^ group>>16), byte(group >> 8), byte(group)})
	return tag
}
