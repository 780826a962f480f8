package compat

import (
	"expvar"
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// debugRoutes are those of DEBUG_PORT. They change nothing, and need no token.
func debugRoutes(current func() *rules.Set, _ prometheus.Gatherer) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "/debug/pprof/: profiles, over loopback only\n/rlconfig: the limits in force\n/stats: Go's runtime variables\n")
	})
	mux.HandleFunc("/rlconfig", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if set := current(); set != nil {
			for _, domain := range set.Domains() {
				writeLimits(w, mask.Plain(domain.Name), domain.Nodes)
			}
		}
	})
	mux.HandleFunc("/stats", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		expvar.Do(func(v expvar.KeyValue) { fmt.Fprintf(w, "%s: %s\n", v.Key, v.Value) })
	})
	mux.Handle("/debug/pprof/", loopbackOnly(pprof.Index))
	mux.Handle("/debug/pprof/profile", loopbackOnly(pprof.Profile))
	mux.Handle("/debug/pprof/trace", loopbackOnly(pprof.Trace))
	return mux
}

func loopbackOnly(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if peer, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !peer.Addr().IsLoopback() {
			http.Error(w, "profiles are served over loopback only", http.StatusForbidden)
			return
		}
		next(w, r)
	}
}

func writeLimits(w io.Writer, above string, nodes []*rules.Node) {
	const line = "%s: unit=%s requests_per_unit=%.15g, shadow_mode: %t, quota_mode: %t\n"
	for _, n := range nodes {
		path := above + "." + nodeID(n)
		for _, l := range n.Limits {
			if l.Algorithm == bucket.Concurrent {
				fmt.Fprintf(w, "%s: concurrent=%d, shadow_mode: %t, quota_mode: %t\n", path, l.Capacity(), l.Shadow, n.QuotaMode)
			} else {
				fmt.Fprintf(w, line, path, unitName(l.Period), l.Count, l.Shadow, n.QuotaMode)
			}
		}
		if n.Unlimited != nil {
			fmt.Fprintf(w, line, path, "UNKNOWN", 0.0, n.Unlimited.Shadow, n.QuotaMode)
		}
		writeLimits(w, path, n.Children)
	}
}

// nodeID is KEY or KEY_VALUE. People come here to find their rule by its value,
// so a value is masked only under a key that names a credential.
func nodeID(n *rules.Node) string {
	id := n.Key
	for i, value := range n.Selector.Values {
		if namesCredential(n.Key) {
			value = mask.Value(n.Key, value)
		}
		if i == 0 {
			id += "_" + value
		} else {
			id += "," + value
		}
	}
	return mask.Plain(id)
}

func namesCredential(key string) bool {
	key = strings.ToLower(key)
	for _, word := range []string{"token", "secret", "password", "auth", "credential", "session", "cookie", "bearer", "jwt"} {
		if strings.Contains(key, word) {
			return true
		}
	}
	return strings.HasSuffix(key, "key") && key != "key" && key != "generic_key"
}

// unitName is Envoy's name for a period, if it has one.
func unitName(period time.Duration) string {
	name, ok := map[time.Duration]string{
		time.Second: "SECOND", time.Minute: "MINUTE", time.Hour: "HOUR",
		bucket.Day: "DAY", bucket.Week: "WEEK", bucket.Month: "MONTH", bucket.Year: "YEAR",
	}[period]
	if !ok {
		return period.String()
	}
	return name
}
