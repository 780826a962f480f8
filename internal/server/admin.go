package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/weir-ratelimit/weir/internal/admin"
	"github.com/weir-ratelimit/weir/internal/admin/console"
	"github.com/weir-ratelimit/weir/internal/network/tlsfiles"
)

// AdminConfig says who may use the admin listener, and how.
type AdminConfig struct {
	Tokens    string // a file; without it, only this machine is served
	Cert, Key string // PEM files that turn TLS on
	SignIn    admin.SignIn
}

// openAdmin returns the admin listener's handler, and its TLS config or nil.
func (s *Server) openAdmin(address string, access AdminConfig) (handler http.Handler, secure *tls.Config, err error) {
	cfg := admin.Config{
		Replica: s.name, Limiter: s.limiter, Control: s.control, History: s.history, Names: s.names,
		View: s.insight.View, Store: s.storeProbe.State, Checkup: s.checkup.Fresh, Fleet: s.exchange.status, Console: console.Handler(), Log: s.log,
		SignIn: access.SignIn, Stopping: s.stopping,
	}
	if len(access.SignIn.Writers) > 0 && access.Tokens == "" {
		return nil, nil, errors.New("--admin-writers would keep nobody from writing; give --admin-tokens, with a line NAME proxy TOKEN")
	}
	if access.Tokens != "" {
		if cfg.Tokens, err = admin.OpenTokens(access.Tokens, s.log); err != nil {
			return nil, nil, fmt.Errorf("cannot read --admin-tokens: %w", err)
		}
	}
	if access.Cert != "" || access.Key != "" {
		if secure, err = tlsfiles.Server(tlsfiles.Options{Cert: access.Cert, Key: access.Key, OnReload: logTLSReload(s.log)}); err != nil {
			return nil, nil, fmt.Errorf("cannot set up TLS for the admin listener (--admin-cert, --admin-key): %w", err)
		}
		secure.NextProtos = []string{"http/1.1"}
	}
	switch {
	case !isExposed(address):
	case cfg.Tokens == nil:
		return nil, nil, fmt.Errorf("--admin %s would let other machines change limits; give --admin-tokens, or use a loopback address or a Unix socket", address)
	case secure == nil:
		s.log.Warn("admin tokens cross the network in clear text; --admin-cert and --admin-key turn TLS on")
	}
	return admin.Handler(cfg), secure, nil
}

// isExposed reports whether other machines could reach an address. One that
// cannot be resolved is left for listen to report.
func isExposed(address string) bool {
	if address == "" || strings.HasPrefix(address, unixScheme) {
		return false
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	return err == nil && !admin.Local(resolved)
}

func withTLS(listener net.Listener, config *tls.Config) net.Listener {
	if config == nil {
		return listener
	}
	return tls.NewListener(listener, config)
}
