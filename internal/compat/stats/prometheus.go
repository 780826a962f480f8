package stats

import (
	"cmp"
	_ "embed"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/statsd_exporter/pkg/mapper"
)

//go:embed mapping.yaml
var builtInMapping string

// An exporter is a prometheus.Collector of a table's counters.
type exporter struct {
	table  *table
	mapper *mapper.MetricMapper
	tags   string

	mu      sync.Mutex
	targets map[*counter]target // so that each name is mapped once
	series  map[string]*prometheus.Desc
	help    map[string]string // by metric, which may have only one
}

// A target is the series that a counter adds to. Several may share one.
type target struct {
	desc  *prometheus.Desc // nil if the mapping drops the counter
	scale float64
}

// export registers t's counters, and returns the observer of response times.
func export(cfg Config, t *table, registry *prometheus.Registry) (prometheus.Observer, error) {
	e := &exporter{
		table: t, mapper: &mapper.MetricMapper{Logger: slog.New(slog.DiscardHandler)},
		targets: map[*counter]target{}, series: map[string]*prometheus.Desc{}, help: map[string]string{},
	}
	var err error
	if cfg.MapperFile == "" {
		err = e.mapper.InitFromYAMLString(builtInMapping)
	} else {
		// A mapper file sees the names that statsd would, and may take the tags apart.
		e.tags, err = joinTags(cfg.Tags, ".__", "="), e.mapper.InitFromFile(cfg.MapperFile)
	}
	var timer prometheus.Observer
	if err == nil {
		timer, err = e.timer(registry, cfg.MapperFile == "" && cfg.Milliseconds)
	}
	if err != nil {
		return nil, fmt.Errorf("PROMETHEUS_MAPPER_YAML %s: %w", cfg.MapperFile, err)
	}
	return timer, registry.Register(e)
}

// lookUp returns a stat's mapping with every gap filled in, or nil if it is dropped.
func (e *exporter) lookUp(stat string, kind mapper.MetricType) *mapper.MetricMapping {
	m := mapper.MetricMapping{Name: stat + e.tags}
	if found, labels, ok := e.mapper.GetMapping(m.Name, kind); ok {
		m = *found
		m.Labels = prometheus.Labels{}
		for label, value := range labels {
			m.Labels[label] = withDots(value)
		}
	}
	if m.Action == mapper.ActionTypeDrop || m.Name == "" {
		return nil
	}
	m.Name = mapper.EscapeMetricName(m.Name)
	m.HelpText = cmp.Or(e.help[m.Name], m.HelpText, "A stat of the rate-limit service.")
	e.help[m.Name] = m.HelpText
	if !m.Scale.Set {
		m.Scale.Val = 1
	}
	return &m
}

func (e *exporter) timer(registry *prometheus.Registry, unscaled bool) (prometheus.Observer, error) {
	m := e.lookUp(responseTime, mapper.MetricTypeObserver)
	if m == nil {
		return prometheus.ObserverFunc(func(float64) {}), nil
	}
	if unscaled {
		m.Scale.Val = 1
	}
	build := e.summary
	if cmp.Or(m.ObserverType, e.mapper.Defaults.ObserverType) == mapper.ObserverTypeHistogram {
		build = e.histogram
	}
	metric, err := build(m)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.Name, err)
	}
	return prometheus.ObserverFunc(func(ms float64) { metric.Observe(ms * m.Scale.Val) }), registry.Register(metric)
}

type distribution interface {
	prometheus.Collector
	prometheus.Observer
}

func (e *exporter) histogram(m *mapper.MetricMapping) (distribution, error) {
	buckets := cmp.Or(m.HistogramOptions, &e.mapper.Defaults.HistogramOptions).Buckets
	_, reserved := m.Labels["le"]
	if reserved || !slices.IsSorted(buckets) || len(slices.Compact(slices.Clone(buckets))) < len(buckets) {
		return nil, fmt.Errorf("a histogram needs rising buckets (it has %v), and no label named le", buckets)
	}
	return prometheus.NewHistogram(prometheus.HistogramOpts{Name: m.Name, Help: m.HelpText, ConstLabels: m.Labels, Buckets: buckets}), nil
}

func (e *exporter) summary(m *mapper.MetricMapping) (distribution, error) {
	options := cmp.Or(m.SummaryOptions, &e.mapper.Defaults.SummaryOptions)
	if _, reserved := m.Labels["quantile"]; reserved || options.MaxAge < 0 {
		return nil, fmt.Errorf("a summary needs a max_age of 0 or more (it has %v), and no label named quantile", options.MaxAge)
	}
	objectives := map[float64]float64{}
	for _, q := range options.Quantiles {
		objectives[q.Quantile] = q.Error
	}
	return prometheus.NewSummary(prometheus.SummaryOpts{
		Name: m.Name, Help: m.HelpText, ConstLabels: m.Labels,
		Objectives: objectives, MaxAge: options.MaxAge, AgeBuckets: options.AgeBuckets, BufCap: options.BufCap,
	}), nil
}

// Describe describes nothing, since the series come with the traffic.
func (*exporter) Describe(chan<- *prometheus.Desc) {}

// Collect sends each series that has counted something.
func (e *exporter) Collect(out chan<- prometheus.Metric) {
	e.mu.Lock()
	defer e.mu.Unlock()
	sums := map[*prometheus.Desc]float64{}
	for _, c := range e.table.counters() {
		if total := c.total.Load(); total > 0 {
			if t := e.targetLocked(c); t.desc != nil {
				sums[t.desc] += float64(total) * t.scale
			}
		}
	}
	for desc, sum := range sums {
		if metric, err := prometheus.NewConstMetric(desc, prometheus.CounterValue, sum); err == nil {
			out <- metric
		}
	}
}

func (e *exporter) targetLocked(c *counter) target {
	t, known := e.targets[c]
	if known {
		return t
	}
	if m := e.lookUp(c.name, mapper.MetricTypeCounter); m != nil {
		id := fmt.Sprintf("%s%q", m.Name, m.Labels)
		if e.series[id] == nil {
			e.series[id] = prometheus.NewDesc(m.Name, m.HelpText, nil, m.Labels)
		}
		t = target{e.series[id], m.Scale.Val}
	}
	e.targets[c] = t
	return t
}
