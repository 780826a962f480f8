package stats

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// overTCP starts a statsd server for one flush, and returns what it heard.
func (r rig) overTCP(flush func()) string {
	r.t.Helper()
	listener, err := net.Listen("tcp", r.cfg.Addr)
	if err != nil {
		r.t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	heard := make(chan string, 1)
	go func() {
		defer close(heard)
		if conn, err := listener.Accept(); err == nil {
			text, _ := io.ReadAll(conn)
			_ = conn.Close()
			heard <- string(text)
		}
	}()
	flush()
	select {
	case text := <-heard:
		return text
	case <-time.After(time.Minute):
		r.t.Fatal("nothing reached statsd")
		return ""
	}
}

// stop makes the last flush.
func (r rig) stop() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	r.Run(ctx)
}

func TestStatsdGetsEachCountOnceAcrossAnOutage(t *testing.T) {
	r := newRig(t, Config{Sink: Statsd, Addr: testenv.FreeAddr(t), Tags: map[string]string{"v": "1.2", "env": "prod", "none": ""}})
	r.send(request(2, "user", "ann"))
	wantLines(t, r.overTCP(r.stop),
		"ratelimit.service.rate_limit.shop.user.total_hits.__env=prod.__v=1_2:2|c",
		"ratelimit_server.ShouldRateLimit.response_time.__env=prod.__v=1_2:0.900|ms")

	r.send(request(3, "user", "ann"))
	if r.pusher.flush() == nil {
		t.Error("a flush succeeded with no server")
	}
	r.send(request(1, "user", "ann"))
	wantLines(t, r.overTCP(r.stop), "ratelimit.service.rate_limit.shop.user.total_hits.__env=prod.__v=1_2:4|c")
	if text := r.overTCP(r.stop); text != "" {
		t.Errorf("with no traffic, got %q", text)
	}
}

func TestResponseTimesAreSampledInAFlood(t *testing.T) {
	r := newRig(t, Config{Sink: Statsd, Addr: testenv.FreeAddr(t)})
	for range 4 * maxSamples {
		r.timer.Observe(1)
	}
	if n := strings.Count(r.overTCP(r.stop), "response_time:1.000|ms|@0.25\n"); n != maxSamples {
		t.Errorf("got %d samples", n)
	}
}

func TestPacketsHoldWholeLines(t *testing.T) {
	mogrifiers := []Mogrifier{
		{Pattern: `^ratelimit\.service\.rate_limit\.(\w+)\.(.*)\.(total)_hits$`, Name: "rl.$3_cost", Tags: map[string]string{"domain": "$1", "rule": "$2"}},
		{Pattern: "total_hits", Name: "never"},
	}
	for sink, want := range map[Sink][]string{
		Statsd:    {"ratelimit.service.rate_limit.shop.host_a,b.19.total_hits.__env=prod:1|c"},
		DogStatsD: {"rl.total_cost:1|c|#env:prod,domain:shop,rule:host_a_b.19", "ratelimit.service.config_load_success:1|c|#env:prod"},
	} {
		server, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		r := newRig(t, Config{
			Sink: sink, Network: "udp", Addr: server.LocalAddr().String(), FlushInterval: time.Millisecond,
			Tags: map[string]string{"env": "prod"}, Mogrifiers: mogrifiers,
		})
		for i := range 20 {
			r.send(request(1, "host", "a,b."+strconv.Itoa(i)))
		}
		go r.Run(t.Context())
		_ = server.SetDeadline(time.Now().Add(time.Minute))
		text, packet := "", make([]byte, 1<<16)
		for strings.Count(text, "|ms") < 20 {
			n, _, err := server.ReadFrom(packet)
			if err != nil || n > packetBytes || packet[n-1] != '\n' {
				t.Fatalf("got %q, %v", packet[:n], err)
			}
			text += string(packet[:n])
		}
		_ = server.Close()
		wantLines(t, text, want...)
	}
}

func TestBuiltInPrometheusNames(t *testing.T) {
	r := newRig(t, Config{Sink: Prometheus})
	r.send(request(11, "user", "ann"), request(1, "host", "a.example"), request(1, "host", "\xff\""), inDomain("a.b", request(1, "k", "v")),
		request(1, "file", "img", "a", "1", "b", "2"), request(1, "file", "img", "a", "1", "b", "3"))
	r.ServiceError()
	own := prometheus.NewRegistry()
	promauto.With(own).NewGauge(prometheus.GaugeOpts{Name: "own"}).Set(7)
	wantLines(t, r.scrape(own), "own 7",
		`ratelimit_service_rate_limit_over_limit{domain="shop",key1="user"} 1`,
		`ratelimit_service_rate_limit_total_hits{domain="shop",key1="host_a.example"} 1`,
		`ratelimit_service_rate_limit_total_hits{domain="shop",key1="host__\""} 1`,
		`ratelimit_service_rate_limit_total_hits{domain="shop",key1="file_img*",key2="a_1"} 2`,
		`ratelimit_service_rate_limit_a_b_domain_not_found 1`,
		`ratelimit_service_config_load_success 1`,
		`ratelimit_service_should_rate_limit_error{err_type="service_error"} 1`,
		`ratelimit_service_total_requests{grpc_method="ShouldRateLimit"} 7`,
		`ratelimit_service_response_time_seconds_bucket{grpc_method="ShouldRateLimit",le="0.005"} 6`)

	r = newRig(t, Config{Sink: Prometheus, Milliseconds: true})
	r.send(request(1, "user", "ann"))
	wantLines(t, r.scrape(), `ratelimit_service_response_time_seconds_sum{grpc_method="ShouldRateLimit"} 0.9`)
}

func withMapper(t *testing.T, text string) Config {
	path := filepath.Join(t.TempDir(), "mapper.yaml")
	testenv.WriteFile(t, path, text)
	return Config{Sink: Prometheus, MapperFile: path}
}

func TestAMapperFileReplacesTheMapping(t *testing.T) {
	r := newRig(t, withMapper(t, `
mappings:
  - {match: ratelimit.service.rate_limit.*.*.total_hits, name: hits, labels: {rule: $1/$2}}
  - {match: ratelimit_server.*.response_time, name: took, timer_type: histogram, buckets: [0.5, 1]}
  - {match: within_limit, match_type: regex, action: drop, name: dropped}`))
	r.send(request(2, "host", "a.example"))
	text := r.scrape()
	wantLines(t, text, `hits{rule="shop/host_a.example"} 2`, `took_bucket{le="0.5"} 0`, `took_bucket{le="1"} 1`, "ratelimit_server_ShouldRateLimit_total_requests 1")
	if strings.Contains(text, "within_limit") || strings.Contains(text, "dropped") {
		t.Errorf("a dropped stat is served:\n%s", text)
	}

	r = newRig(t, withMapper(t, "mappings: []"))
	r.send(request(1, "user", "ann"))
	wantLines(t, r.scrape(), `ratelimit_server_ShouldRateLimit_response_time{quantile="0.99"} 0.9`)
}

func TestABadConfigNamesItsVariable(t *testing.T) {
	for want, cfg := range map[string]Config{
		"STATSD_PROTOCOL":                     {Sink: Statsd, Network: "sctp"},
		"STATS_FLUSH_INTERVAL":                {Sink: Statsd, FlushInterval: -1},
		"DOG_STATSD_MOGRIFIER_A_PATTERN: ":    {Sink: DogStatsD, Mogrifiers: []Mogrifier{{ID: "A", Pattern: "(", Name: "n"}}},
		"DOG_STATSD_MOGRIFIER_A_NAME":         {Sink: DogStatsD, Mogrifiers: []Mogrifier{{ID: "A", Pattern: "a"}}},
		"PROMETHEUS_MAPPER_YAML missing.yaml": {Sink: Prometheus, MapperFile: "missing.yaml"},
		"invalid match":                       withMapper(t, "mappings: [{match: 'a b', name: a}]"),
		"rising buckets":                      withMapper(t, "mappings: [{match: ratelimit_server.*.*, name: a, timer_type: histogram, buckets: [2, 1]}]"),
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
