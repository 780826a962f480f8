package stats

import (
	"time"

	"github.com/sirupsen/logrus"
)

// A Sink is where the stats go.
type Sink uint8

// The sinks.
const (
	None Sink = iota
	Statsd
	DogStatsD
	Prometheus
)

// Config says what is counted, and where it goes.
type Config struct {
	Sink Sink
	Tags map[string]string // EXTRA_TAGS

	NearLimitRatio float32 // the share of a limit above which hits are near it
	ShadowMode     bool    // SHADOW_MODE lets refused calls pass
	MaxPaths       int     // how many names may hold a request's values; 0 means 10,000

	// For Statsd and DogStatsD.
	Addr          string        // host:port
	Network       string        // tcp (the default) or udp; DogStatsD is always udp
	FlushInterval time.Duration // 0 means 10s
	Mogrifiers    []Mogrifier   // DogStatsD only; the first that matches applies

	// For Prometheus.
	MapperFile   string // in statsd_exporter's format; replaces the built-in mapping
	Milliseconds bool   // the built-in mapping leaves response times unscaled

	Log logrus.FieldLogger // hears when the sink fails and recovers; may be nil
}

// A Mogrifier renames the stats that match a regular expression. In Name and
// in the values of Tags, $1 stands for the first group, and so on.
type Mogrifier struct {
	ID      string // names it in errors
	Pattern string
	Name    string
	Tags    map[string]string
}
