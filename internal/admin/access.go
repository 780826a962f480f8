package admin

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Local reports whether only this machine can reach a listener's address.
func Local(addr net.Addr) bool {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.IP.IsLoopback()
	}
	return addr != nil && addr.Network() == "unix"
}

// guard turns away what a web page could make a browser on this machine send.
// Tokens need no such help: a browser never adds one by itself.
func (a *api) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		if a.Tokens == nil {
			if err := checkLocal(r); err != nil {
				writeError(w, err)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func checkLocal(r *http.Request) error {
	bound, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	origin := r.Header.Get("Origin")
	switch {
	case !Local(bound):
		return fail(http.StatusForbidden, "without --admin-tokens the admin listener serves loopback only")
	case bound.Network() != "unix" && !isLoopbackHost(r.Host): // a name that an outsider has pointed here
		return fail(http.StatusForbidden, "without --admin-tokens the Host must be localhost or a loopback address")
	case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
		return fail(http.StatusForbidden, "the request comes from a page of another origin; use the console that this listener serves")
	}
	return nil
}

func isLoopbackHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// authorize finds who is asking, and whether they may.
func (a *api) authorize(r *http.Request, writes bool) (caller, error) {
	if a.Tokens == nil {
		// An image or a link on another site sends no Origin.
		if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
			return caller{}, fail(http.StatusForbidden, "the request comes from a page of another site; open the address directly")
		}
		return caller{name: "local", canWrite: true}, nil
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return caller{}, fail(http.StatusUnauthorized, "a token is needed; send `Authorization: Bearer TOKEN`")
	}
	who, ok := a.Tokens.find(strings.TrimSpace(secret))
	switch {
	case !ok:
		return who, fail(http.StatusUnauthorized, "the token is not in this replica's --admin-tokens file")
	case writes && !who.canWrite:
		return who, fail(http.StatusForbidden, "the token of %s is read-only; this needs a read-write token", who.name)
	}
	return who, nil
}

// authorized lets through those who may read.
func (a *api) authorized(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := a.authorize(r, false); err != nil {
			writeError(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}
