package rules

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
)

// A part replaces an entry's value in a bucket's identity, so that all the
// values that a node accepts share one bucket.
type part struct {
	tag  byte
	text string
}

// The tags of parts. Stored keys are derived from them, so they must not change.
const (
	tagLiteral = '='
	tagNetwork = '/'
	tagGlob    = '*'
	tagValues  = 'v'
	tagRegex   = 'r'
	tagCIDR    = 'c'
)

// AppendIdentity appends the bytes that say whose bucket met counts in. They are
// made from the entries that lead to the limit. If met has a Depth but no Limit,
// no share_threshold applies.
//
// Stored keys are derived from these bytes, so a change to them would refill
// every bucket. Each entry is
//
//	uvarint(len(key)) key tag uvarint(len(text)) text
//
// where the one-byte tag says what the text is:
//
//	=  the value, after `keys`
//	/  the value's network under ipv4_prefix or ipv6_prefix: 2001:db8::/64
//	*  the node's `value` (empty if it has none), under share_threshold
//	r  its `regex`, likewise
//	v  the hex SHA-256 of its `values`, sorted and each preceded by its length, likewise
//	c  the same of its `cidr` ranges, in canonical form
//
// Under share_threshold the key is the node's own, which may be a pattern. An
// inserted tier is left out if the identity includes the entry that chose the tier,
// so a client keeps what it has spent when its tier changes. So is an entry whose key has `in_bucket: false`.
func (m *Match) AppendIdentity(dst []byte, met Met) []byte {
	for i, e := range m.Entries[:met.Depth] {
		if m.omits(met, i) {
			continue
		}
		if n := met.sharedAt(i); n != nil {
			dst = appendText(append(appendText(dst, n.Key), n.sharedAs.tag), n.sharedAs.text)
		} else if network, ok := m.network(e); ok {
			var buf [64]byte
			tag := byte(tagNetwork)
			if network.alone {
				tag = tagLiteral
			}
			dst = appendText(append(appendText(dst, e.Key), tag), network.appendTo(buf[:0]))
		} else {
			dst = appendText(append(appendText(dst, e.Key), tagLiteral), e.Value)
		}
	}
	return dst
}

// ShardValue returns the value of the domain's shard_by entry as it stands in
// met's identity, if the bucket includes that entry.
func (m *Match) ShardValue(met Met) (value string, ok bool) {
	if m.domain == nil || m.domain.ShardBy == "" {
		return "", false
	}
	for i, e := range m.Entries[:met.Depth] {
		if e.Key != m.domain.ShardBy || m.omits(met, i) {
			continue
		}
		if n := met.sharedAt(i); n != nil {
			if n.Key != e.Key {
				// The node's key is a pattern, so entries with other keys reach this
				// bucket too. They have no such value, and all must find the same shard.
				continue
			}
			return n.sharedAs.text, true
		}
		if network, ok := m.network(e); ok {
			var buf [64]byte
			if text := network.appendTo(buf[:0]); string(text) != e.Value {
				return string(text), true
			}
		}
		return e.Value, true
	}
	return "", false
}

// omits reports whether met's identity leaves out entry i. It leaves out a key with `in_bucket: false`,
// and an inserted tier if it includes the next entry, which is the one that chose the tier.
func (m *Match) omits(met Met, i int) bool {
	return i+1 == m.tierDepth && met.Depth > m.tierDepth || m.domain != nil && slices.Contains(m.domain.notInBucket, m.Entries[i].Key)
}

// sharedAt returns the node that accepted entry i on the way to the limit if that
// node has share_threshold, and otherwise nil.
func (met Met) sharedAt(i int) *Node {
	if met.Limit == nil {
		return nil
	}
	for n := met.Limit.node; n != nil && n.shares; n = n.parent {
		if n.depth == i+1 && n.ShareThreshold {
			return n
		}
	}
	return nil
}

// network returns the range whose addresses share a bucket with the entry's value, if there is one.
func (m *Match) network(e Entry) (network, bool) {
	if m.domain != nil {
		if r := m.domain.keyRules.get(e.Key); r != nil {
			return r.network(e.Value)
		}
	}
	return network{}, false
}

// part returns what stands for all the values that the selector accepts.
func (s Selector) part() part {
	switch s.Kind {
	case Value:
		return part{tagGlob, s.Values[0]}
	case Regex:
		return part{tagRegex, s.Values[0]}
	case Values:
		return part{tagValues, digest(s.Values)}
	case CIDR:
		return part{tagCIDR, digest(s.Values)}
	default:
		return part{tag: tagGlob}
	}
}

func digest(texts []string) string {
	var data []byte
	for _, text := range texts {
		data = appendText(data, text)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}
