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

// checkSameSite also catches an image or a link on another site, which sends no Origin.
func checkSameSite(r *http.Request) error {
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return fail(http.StatusForbidden, "the request comes from a page of another site; open the address directly")
	}
	return nil
}

// authorize finds who is asking, and whether they may.
func (a *api) authorize(r *http.Request, writes bool) (caller, error) {
	switch who, err := a.identify(r); {
	case err != nil, !writes, who.canWrite:
		return who, err
	case who.isPerson:
		return who, fail(http.StatusForbidden, "%s may only read; those who may make changes are in --admin-writers", who.name)
	default:
		return who, fail(http.StatusForbidden, "the token of %s is read-only; this needs a read-write token", who.name)
	}
}

func (a *api) identify(r *http.Request) (caller, error) {
	if a.Tokens == nil {
		return caller{name: "local", canWrite: true}, checkSameSite(r)
	}
	user, secret, isBasic := r.BasicAuth()
	scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !isBasic {
		secret = strings.TrimSpace(bearer)
	}
	switch who, isKnown := a.Tokens.find(secret); {
	case !isBasic && !strings.EqualFold(scheme, "Bearer"):
		return caller{}, fail(http.StatusUnauthorized, "a token is needed; send `Authorization: Bearer TOKEN`")
	case isKnown && who.isProxy:
		return a.SignIn.person(r, who.name, user)
	case isBasic: // a browser would add it by itself, also for another site
		return caller{}, fail(http.StatusUnauthorized, "a Basic password must be a proxy's token in --admin-tokens; send any other as `Authorization: Bearer TOKEN`")
	case !isKnown:
		return caller{}, fail(http.StatusUnauthorized, "the token is not in this replica's --admin-tokens file")
	default:
		return who, nil
	}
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
