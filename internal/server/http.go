package server

import (
	"context"
	"io"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/internal/observe/throttle"
)

// monitoringRoutes are those that can neither spend a client's tokens nor tell of one. The health routes do
// not ask the store. If they did, an outage of Redis would get every replica restarted or taken out of service at once.
func (s *Server) monitoringRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", writeOK)
	mux.HandleFunc("GET /readyz", s.serveReady)
	mux.Handle("GET /metrics", s.metrics.Handler())
	return mux
}

// publicRoutes returns the routes of the HTTP listener.
func (s *Server) publicRoutes(check http.Handler) http.Handler {
	mux := s.monitoringRoutes()
	mux.Handle("POST /json", check)
	mux.Handle("POST /usage", envoy.UsageHandler(s.limiter))
	if s.compat != nil {
		mux.HandleFunc("/healthcheck", s.serveHealthcheck)
		mux.Handle("/json", check)
	}
	return mux
}

func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.draining.Load():
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case !s.HasRules():
		http.Error(w, "no rules are loaded", http.StatusServiceUnavailable)
	default:
		writeOK(w, r)
	}
}

func writeOK(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, "ok\n") // this fails only if the client has gone
}

type httpServer struct{ *http.Server }

func newHTTPServer(handler http.Handler, logger logrus.FieldLogger) httpServer {
	return httpServer{&http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      30 * time.Second, // pprof adds a profile's duration to it
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(warnings{logger, newThrottle()}, "", 0),
	}}
}

// Shutdown lets running requests finish, and cuts them off when ctx ends.
func (s httpServer) Shutdown(ctx context.Context) {
	if err := s.Server.Shutdown(ctx); err != nil {
		_ = s.Close() // if this fails too, there is nothing further to try
	}
}

// warnings writes net/http's own messages to Weir's log, at most one in each logInterval.
type warnings struct {
	log   logrus.FieldLogger
	lines *throttle.Throttle
}

func (w warnings) Write(line []byte) (int, error) {
	count, due := w.lines.Note()
	if due {
		w.log.WithField("count", count).Warn(strings.TrimSpace(string(line)))
	}
	return len(line), nil
}
