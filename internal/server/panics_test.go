package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus/hooks/test"
)

func explode(http.ResponseWriter, *http.Request) { panic("boom") }

func TestPanicsAreCountedAndLoggedOnce(t *testing.T) {
	log, lines := test.NewNullLogger()
	registry := prometheus.NewRegistry()
	handler := newPanicLog(log, registry).guard(http.HandlerFunc(explode))
	for range 5 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/json", nil))
		if w.Code != http.StatusInternalServerError {
			t.Errorf("status %d", w.Code)
		}
	}
	families, err := registry.Gather()
	must(t, err)
	if n := families[0].GetMetric()[0].GetCounter().GetValue(); n != 5 {
		t.Errorf("counted %v panics, want 5", n)
	}
	if text := logged(t, lines); len(lines.AllEntries()) != 1 || !strings.Contains(text, "boom") || !strings.Contains(text, "server.explode") {
		t.Errorf("log: %s", text)
	}
}
