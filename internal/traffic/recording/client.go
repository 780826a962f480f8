package recording

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/address"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Role says how likely an entry is to name a client. It goes by the entry alone, since there may be no rules yet.
type Role uint8

// The roles, from the least likely.
const (
	NamesNoClient Role = iota // a path, a kind of request such as a method, or a reserved entry
	MayNameClient
	NamesAddress
	NamesClient // its key says so, as api_key and user_id do
)

// RoleOf returns an entry's role.
func RoleOf(e rules.Entry) Role {
	if rules.IsReserved(e.Key) || mask.NamesKind(e.Key) {
		return NamesNoClient
	}
	switch byKey := roleOfKey(e.Key); {
	case byKey != NamesNoClient && looksLikeAddress(e.Value):
		return NamesAddress
	case byKey == MayNameClient && strings.HasPrefix(e.Value, "/"):
		return NamesNoClient
	default:
		return byKey
	}
}

func looksLikeAddress(value string) bool {
	const longest = len("[ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255]:65535")
	if len(value) > longest || !strings.ContainsAny(value, ".:") || value[0] == '/' { // spares most values the cost of a failed parse
		return false
	}
	_, ok := address.Locate(value)
	return ok
}

// roleOfKey goes by the key's last word, apart from "id" and "name".
func roleOfKey(key string) Role {
	key = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(key), "id"), "name"), "-_.")
	switch key[strings.LastIndexAny(key, "-_.:")+1:] {
	case "key", "apikey", "token", "authorization", "user", "client", "consumer", "customer", "tenant", "account",
		"org", "organization", "sub", "subject", "principal", "email", "session":
		return NamesClient
	case "endpoint", "path", "url", "uri", "request", "trace", "correlation", "agent", "country", "language", "locale", "version", "referer":
		return NamesNoClient
	}
	return MayNameClient
}

// AppendIdentity appends what tells a value's client from others. One client may have any port, and a whole IPv6 network.
func AppendIdentity(dst []byte, value string) []byte {
	if !looksLikeAddress(value) {
		return append(dst, value...)
	}
	place, _ := address.Locate(value)
	return netip.PrefixFrom(place.Addr(), min(place.Bits(), 64)).Masked().AppendTo(dst)
}

// ClientKeys are the keys that are known to name clients. If there are none, any may.
type ClientKeys []string

func (keys ClientKeys) roleOf(e rules.Entry) Role {
	switch {
	case len(keys) == 0:
		return RoleOf(e)
	case slices.Contains(keys, e.Key):
		return max(RoleOf(e), MayNameClient)
	}
	return NamesNoClient
}

// AppendClient appends the entries that best name a client: those of the highest role. It appends none if none may.
func (keys ClientKeys) AppendClient(dst, entries []rules.Entry) []rules.Entry {
	first, best := len(dst), MayNameClient
	for _, e := range entries {
		switch role := keys.roleOf(e); {
		case role > best:
			dst, best = append(dst[:first], e), role
		case role == best:
			dst = append(dst, e)
		}
	}
	return dst
}

// BestDescriptor returns the entries of the first descriptor that names a request's client best.
func (keys ClientKeys) BestDescriptor(req *limiter.Request) (entries []rules.Entry) {
	if len(req.Descriptors) == 1 {
		return req.Descriptors[0].Entries
	}
	var best Role
	for _, d := range req.Descriptors {
		for _, e := range d.Entries {
			if role := keys.roleOf(e); role > best {
				entries, best = d.Entries, role
			}
		}
	}
	return entries
}

// IsReport reports whether a call only tells of a request that has ended.
func IsReport(req *limiter.Request) bool {
	for i := range req.Descriptors {
		if !descriptor.IsReport(req.Descriptors[i].Entries) {
			return false
		}
	}
	return len(req.Descriptors) > 0
}
