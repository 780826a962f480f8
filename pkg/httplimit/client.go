package httplimit

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// proxies are those whose word on the client's address is taken.
type proxies struct {
	ranges []netip.Prefix
	unix   bool
	header string
}

func newProxies(trusted []string, header string) (proxies, error) {
	p := proxies{header: http.CanonicalHeaderKey(cmp.Or(header, "X-Forwarded-For"))}
	for _, text := range trusted {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			p.ranges = append(p.ranges, prefix)
		} else if addr, err := netip.ParseAddr(text); err == nil {
			p.ranges = append(p.ranges, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		} else if text == "unix" {
			p.unix = true
		} else {
			return p, fmt.Errorf("the trusted proxy %q is no address, CIDR range or \"unix\"", text)
		}
	}
	return p, nil
}

func (p proxies) trust(addr netip.Addr) bool {
	return slices.ContainsFunc(p.ranges, func(r netip.Prefix) bool { return r.Contains(addr) })
}

// client walks back from the connection's peer to the first address that is no
// trusted proxy. What stands left of that is the client's own writing.
func (p proxies) client(r *http.Request) netip.Addr {
	client := parseAddress(r.RemoteAddr)
	_, onSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	if !p.trust(client) && (!p.unix || !onSocket) {
		return client
	}
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header[p.header], ","), ",")) {
		if p.header == "Forwarded" {
			hop = forwardedFor(hop)
		}
		addr := parseAddress(hop)
		if !addr.IsValid() {
			break // the last proxy stands for whomever it could not name
		}
		if client = addr; !p.trust(client) {
			break
		}
	}
	return client
}

// forwardedFor returns the for parameter of one element of RFC 7239's header.
func forwardedFor(element string) string {
	for pair := range strings.SplitSeq(element, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

// parseAddress drops any port and zone, so that a client has one spelling.
func parseAddress(text string) netip.Addr {
	text = strings.TrimSpace(text)
	if host, _, err := net.SplitHostPort(text); err == nil {
		text = host
	}
	addr, _ := netip.ParseAddr(strings.Trim(text, "[]")) // the zero Addr says that it is none
	return addr.WithZone("").Unmap()
}
