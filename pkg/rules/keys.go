package rules

import (
	"net/netip"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/address"
	"github.com/weir-ratelimit/weir/internal/text/normalize"
)

// KeyOptions is what `keys` says of one key.
//
// Deprecated: exported only for Weir's own packages.
type KeyOptions struct {
	Path, Lowercase        bool // the steps of `normalize`
	IPv4Prefix, IPv6Prefix int  // 0 means a bucket per address
	Secret, NotSecret      bool // what `secret` says; both are false without it
	NotInBucket            bool // the entry chooses rules, but does not name a bucket
}

// Normalize returns a value as lists, tiers and nodes see it.
func (o KeyOptions) Normalize(value string) string { return o.steps().Value(value) }

func (o KeyOptions) steps() normalize.Steps {
	return normalize.Steps{Path: o.Path, Lowercase: o.Lowercase}
}

func (o KeyOptions) hasPrefix() bool { return o.IPv4Prefix != 0 || o.IPv6Prefix != 0 }

// A network is the addresses that share a bucket under ipv4_prefix or ipv6_prefix.
type network struct {
	netip.Prefix
	alone bool // it is one address of a family that has no prefix
}

// appendTo writes an address that is alone as it stands under a key without prefixes.
func (n network) appendTo(dst []byte) []byte {
	if n.alone {
		return n.Addr().AppendTo(dst)
	}
	return n.AppendTo(dst)
}

// network reports false if the key has no prefix, or if the value is neither an address nor a range within one network.
func (o KeyOptions) network(value string) (network, bool) {
	if !o.hasPrefix() {
		return network{}, false
	}
	place, ok := address.Locate(value)
	bits := o.IPv6Prefix
	if place.Addr().Is4() {
		bits = o.IPv4Prefix
	}
	switch {
	case !ok || place.Bits() < bits:
		return network{}, false
	case bits == 0: // a port must still not give its client a fresh bucket
		return network{place, true}, !strings.Contains(value, "/")
	}
	return network{Prefix: netip.PrefixFrom(place.Addr(), bits).Masked()}, true
}
