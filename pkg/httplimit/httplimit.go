// Package httplimit is net/http middleware that limits requests in-process. It
// answers with the same headers and body as Weir behind Envoy.
//
// Call [New] with a limiter and [Options], and wrap a handler in the result:
//
//	limit, err := httplimit.New(l, httplimit.Options{Domain: "api"})
//	if err != nil {
//		return err
//	}
//	http.Handle("/", limit(handler))
//
// That limits each client address by the limiter's rules for the domain "api".
// Behind a proxy, also set Options.TrustedProxies, or all clients count as one.
//
// A request keeps its slot of a concurrent limit until the handler returns or panics.
// To replace an estimate, the handler calls limiter.HoldFrom(r.Context()).Settle(used).
package httplimit

import (
	"fmt"
	"log"
	"net/http"
	"net/netip"
	"slices"

	"github.com/weir-ratelimit/weir/internal/middleware"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// Options say how requests are limited: by the limiter's rules for a Domain, or by Demands.
//
// The functions get the client's address, which is the zero Addr if the connection has none.
type Options struct {
	// Domain is one that the limiter's rules have.
	Domain string
	// Descriptors describes a request to those rules. The default is one
	// descriptor, remote_address, as Envoy sends it.
	Descriptors func(r *http.Request, client netip.Addr) []limiter.Descriptor

	// Demands gives a request's limits itself, in place of a Domain.
	Demands func(r *http.Request, client netip.Addr) []limiter.Demand

	// Cost gives the cost of each descriptor or demand that has none of its own.
	// A cost of 0 checks without spending. The default is 1.
	Cost func(*http.Request) uint64
	// Skip, if it returns true, lets a request pass without asking the limiter.
	Skip func(*http.Request) bool
	// Refuse writes the answer to a refused request, whose headers are already
	// set. The default is [Refuse].
	Refuse func(http.ResponseWriter, *http.Request, *limiter.Decision)

	// TrustedProxies are the addresses and CIDR ranges whose ForwardedHeader is
	// believed, or "unix" for connections on a Unix socket. Without any, the
	// client is the connection's peer, whatever the headers say.
	TrustedProxies []string
	// ForwardedHeader is the one header to which those proxies add the address
	// that they saw: X-Forwarded-For (the default), Forwarded, or the like of X-Real-IP.
	ForwardedHeader string
}

// New returns middleware that asks l about every request.
func New(l *limiter.Limiter, opts Options) (func(http.Handler) http.Handler, error) {
	if err := middleware.CheckOptions(l.Rules(), opts.Domain, opts.Descriptors != nil, opts.Demands != nil); err != nil {
		return nil, fmt.Errorf("httplimit: %w", err)
	}
	proxies, err := newProxies(opts.TrustedProxies, opts.ForwardedHeader)
	if err != nil {
		return nil, fmt.Errorf("httplimit: %w", err)
	}
	if opts.Descriptors == nil {
		opts.Descriptors = func(_ *http.Request, client netip.Addr) []limiter.Descriptor { return middleware.ByAddress(client) }
	}
	if opts.Refuse == nil {
		opts.Refuse = Refuse
	}
	return func(next http.Handler) http.Handler {
		return &handler{Options: opts, limiter: l, proxies: proxies, next: next}
	}, nil
}

// Refuse writes the decision's body, with status 403 for a blacklisted client and 429 otherwise.
func Refuse(w http.ResponseWriter, _ *http.Request, d *limiter.Decision) {
	status := http.StatusTooManyRequests
	if d.Reason == limiter.Blacklisted {
		status = http.StatusForbidden
	}
	if contentType := d.ContentType(); contentType != "" {
		w.Header().Set("Content-Type", contentType)
	}
	w.WriteHeader(status)
	_, _ = w.Write(d.AppendBody(nil)) // this fails only if the client has gone
}

type handler struct {
	Options
	limiter *limiter.Limiter
	proxies proxies
	next    http.Handler
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if h.Skip != nil && h.Skip(r) {
		h.next.ServeHTTP(w, r)
		return
	}
	d, err := h.decide(r)
	if err != nil {
		logError(r, err)
		http.Error(w, "the rate limit is not set up correctly", http.StatusInternalServerError)
		return
	}
	d.EachHeader(func(name string, value []byte) {
		// The content type is left to Refuse, which may write a body of another type.
		if name != "content-type" {
			w.Header().Add(name, string(value))
		}
	})
	if !d.Allowed() {
		h.Refuse(w, r, &d)
		return
	}
	if d.Hold != nil {
		defer d.Hold.Done()
		r = r.WithContext(limiter.WithHold(r.Context(), d.Hold))
	}
	h.next.ServeHTTP(w, r)
}

// decide asks the limiter about a request.
func (h *handler) decide(r *http.Request) (limiter.Decision, error) {
	client := h.proxies.client(r)
	cost := uint64(1)
	if h.Cost != nil {
		cost = h.Cost(r)
	}
	// The user's functions may return the same slice for every request, so the
	// cost is written into a copy.
	if h.Demands != nil {
		demands := slices.Clone(h.Demands(r, client))
		for i := range demands {
			if d := &demands[i]; d.Cost == 0 {
				d.Cost = int64(min(cost, bucket.MaxCost))
				d.Peek = d.Peek || cost == 0
			}
		}
		return h.limiter.Take(r.Context(), demands...)
	}
	descriptors := slices.Clone(h.Descriptors(r, client))
	for i := range descriptors {
		if d := &descriptors[i]; !d.HasCost {
			d.Cost = cost
			d.HasCost = true
		}
	}
	request := limiter.Request{Domain: h.Domain, Descriptors: descriptors}
	return h.limiter.Check(r.Context(), request), nil
}

// logError writes to the server's ErrorLog or else to the standard logger, as net/http does.
func logError(r *http.Request, err error) {
	logger := log.Default()
	if server, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok && server.ErrorLog != nil {
		logger = server.ErrorLog
	}
	logger.Print("httplimit: ", err)
}
