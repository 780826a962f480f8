package server

import (
	"context"
	"io"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
)

// publicRoutes are those of the HTTP listener. Neither health route asks the
// store: its outage must not restart or unready every replica at once.
func (s *Server) publicRoutes(check http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", writeOK)
	mux.HandleFunc("GET /readyz", s.serveReady)
	mux.Handle("GET /metrics", s.metrics.Handler())
	mux.Handle("POST /json", check)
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
	_, _ = io.WriteString(w, "ok\n") // a client that left needs no answer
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

func (s httpServer) Shutdown(ctx context.Context) {
	if s.Server.Shutdown(ctx) != nil {
		_ = s.Close() // the grace is over, and there is nothing further to try
	}
}

// warnings keeps net/http's own messages in the log's format, and few.
type warnings struct {
	log   logrus.FieldLogger
	lines *throttle
}

func (w warnings) Write(line []byte) (int, error) {
	if count, due := w.lines.note(); due {
		w.log.WithField("count", count).Warn(strings.TrimSpace(string(line)))
	}
	return len(line), nil
}
