package compat

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/compat/stats"
	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// statsSettings are the variables about metrics.
type statsSettings struct {
	stats.Config
	disabled, statsd, dogStatsD, prometheus bool
	collector                               address
	mogrifiers                              string
	nearLimit                               float64
	scrapeAddress, scrapePath               string
}

func (s *Settings) statsVariables() []variable {
	m := &s.stats
	return []variable{
		honour("DISABLE_STATS", "false", flag(&m.disabled)),
		honour("USE_STATSD", "true", flag(&m.statsd)),
		honour("USE_DOG_STATSD", "false", flag(&m.dogStatsD)),
		honour("USE_PROMETHEUS", "false", flag(&m.prometheus)),
		honour("NEAR_LIMIT_RATIO", "0.8", ratio(&m.nearLimit)),
		honour("EXTRA_TAGS", "", pairs(&m.Tags, ":")),
		honour("STATSD_HOST", "localhost", text(&m.collector.host)),
		honour("STATSD_PORT", "8125", portNumber(&m.collector.port)),
		honour("STATSD_PROTOCOL", "tcp", oneOf(&m.Network, "tcp", "udp")),
		honour("STATS_FLUSH_INTERVAL", "10s", duration(&m.FlushInterval)),
		honour("USE_DOG_STATSD_MOGRIFIERS", "", text(&m.mogrifiers)),
		honour("DOG_STATSD_MOGRIFIER_*", "", nil), // see readMogrifiers
		honour("PROMETHEUS_ADDR", ":9090", text(&m.scrapeAddress)),
		honour("PROMETHEUS_PATH", "/metrics", into(&m.scrapePath, func(path string) (string, error) {
			return path, expect(strings.HasPrefix(path, "/"), path, "a path such as /metrics")
		})),
		honour("PROMETHEUS_MAPPER_YAML", "", text(&m.MapperFile)),
		honour("PROMETHEUS_RESPONSE_TIME_AS_MILLISECONDS", "false", flag(&m.Milliseconds)),
		refuse("SANITIZE_DESCRIPTOR_METRIC_DOTS", "Weir cannot name its metrics that way; unset it"),
	}
}

func (m *statsSettings) sink() (stats.Sink, error) {
	switch {
	case m.disabled:
	case m.statsd && m.dogStatsD || m.statsd && m.prometheus || m.dogStatsD && m.prometheus:
		return stats.None, errors.New("only one of USE_STATSD, USE_DOG_STATSD and USE_PROMETHEUS may be true, and USE_STATSD is unless you set it to false")
	case m.statsd:
		return stats.Statsd, nil
	case m.dogStatsD:
		return stats.DogStatsD, nil
	case m.prometheus:
		return stats.Prometheus, nil
	}
	return stats.None, nil
}

func (s *Settings) readMogrifiers() (all []stats.Mogrifier, err error) {
	for _, id := range strings.FieldsFunc(s.stats.mogrifiers, func(r rune) bool { return r == ',' || r == ' ' }) {
		prefix := "DOG_STATSD_MOGRIFIER_" + strings.ToUpper(id)
		m := stats.Mogrifier{ID: id, Pattern: s.env[prefix+"_PATTERN"], Name: s.env[prefix+"_NAME"]}
		if m.Pattern == "" || m.Name == "" {
			return nil, fmt.Errorf("USE_DOG_STATSD_MOGRIFIERS: %s needs %s_PATTERN and %[2]s_NAME", id, prefix)
		}
		if err := s.read(honour(prefix+"_TAGS", "", pairs(&m.Tags, ":"))); err != nil {
			return nil, fmt.Errorf("%s_TAGS: %w", prefix, err)
		}
		all = append(all, m)
	}
	return all, nil
}

// openStats hooks the chosen sink, if there is one, into the server.
func (s *Settings) openStats(log logrus.FieldLogger) (err error) {
	m, c := &s.stats, &s.compat
	if m.Sink, err = m.sink(); m.Sink == stats.None {
		return err
	}
	if m.Sink == stats.DogStatsD {
		if m.Mogrifiers, err = s.readMogrifiers(); err != nil {
			return err
		}
	}
	m.Addr, m.NearLimitRatio, m.ShadowMode, m.Log = m.collector.String(), float32(m.nearLimit), c.Dialect.Shadow, log
	counters, err := stats.New(m.Config)
	if err != nil {
		return fmt.Errorf("cannot set up the metrics: %w", err)
	}
	c.Observers, c.Background, c.Dialect.OnError = append(c.Observers, counters), counters.Run, counters.ServiceError
	c.OnRules = func(err error) {
		if err != nil {
			counters.ConfigFailed()
		} else {
			counters.ConfigLoaded()
		}
	}
	if m.Sink == stats.Prometheus {
		routes := func(_ func() *rules.Set, own prometheus.Gatherer) http.Handler {
			return onlyAt(m.scrapePath, counters.Handler(own))
		}
		c.Sites = append(c.Sites, server.Site{Name: "Prometheus", Address: m.scrapeAddress, Routes: routes})
	}
	return nil
}

// onlyAt stands in for a ServeMux, which would read the user's path as a pattern.
func onlyAt(path string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		next.ServeHTTP(w, r)
	}
}
