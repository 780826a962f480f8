// Package bench measures whole services from outside, on loopback. Run it with
// `make bench`. Each benchmark runs for a fixed time, whatever b.N is.
package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/redisconn"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

const (
	connections = 2 // as from an Envoy with two workers
	warmUp      = time.Second
	length      = 3 * time.Second
)

// drive loads the service at a rate, or with 0 as fast as it answers. It returns the calls' times, sorted.
func drive(b *testing.B, s service, w workload, rate int, length time.Duration) []time.Duration {
	var gap time.Duration
	if rate > 0 {
		gap = connections * time.Second / time.Duration(rate)
	}
	var links sync.WaitGroup
	took := make([][]time.Duration, connections)
	for i := range connections {
		links.Go(func() {
			l, err := dial(s.addr)
			if err == nil {
				defer l.conn.Close()
				took[i], err = l.run(w.next(rand.New(rand.NewPCG(uint64(i), uint64(length)))), length, gap)
			}
			if err != nil {
				b.Error(err)
			}
		})
	}
	if links.Wait(); b.Failed() {
		b.FailNow()
	}
	return slices.Sorted(slices.Values(slices.Concat(took...)))
}

func (s service) cpu() (own, redis time.Duration) {
	if s.redis != nil {
		redis = s.redis.CPUTime()
	}
	return s.process.CPUTime(), redis
}

func reportCost(b *testing.B, s service, w workload) {
	drive(b, s, w, 0, warmUp)
	own, redis := s.cpu()
	calls := float64(len(drive(b, s, w, 0, length)))
	ownAfter, redisAfter := s.cpu()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(calls/length.Seconds(), "calls/s")
	b.ReportMetric(float64((ownAfter-own+redisAfter-redis).Microseconds())/calls, "µs-cpu/call")
	b.ReportMetric(float64((redisAfter-redis).Microseconds())/calls, "µs-redis/call")
	if s.weir != nil {
		local := s.weir.Metric("rate_limit_local_decisions_total")
		b.ReportMetric(100*local/s.weir.Metric("rate_limit_requests_total"), "%-local")
	}
}

func reportLatency(b *testing.B, took []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "ms-p50")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "ms-p99")
}

func BenchmarkCost(b *testing.B) {
	for _, w := range workloads() {
		for _, c := range contenders() {
			b.Run(w.name+"/"+c.name, func(b *testing.B) { reportCost(b, c.start(b), w) })
		}
	}
}

func BenchmarkScale(b *testing.B) {
	for _, clients := range []uint64{100_000, 1_000_000, 10_000_000} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			reportCost(b, startWeir(b, ruleFile), workload{next: among("visitor", clients)})
		})
	}
	for _, rules := range []uint64{10_000, 100_000} {
		b.Run(fmt.Sprint("rules=", rules), func(b *testing.B) {
			text := []byte(ruleFile)
			for n := range rules {
				text = fmt.Appendf(text, "  - {key: customer, value: '%d', rate_limit: 1000000/hour}\n", n)
			}
			reportCost(b, startWeir(b, string(text)), workload{next: among("customer", rules)})
		})
	}
}

func BenchmarkLatencyAt5000(b *testing.B) {
	for _, w := range workloads()[:2] {
		for _, c := range contenders() {
			b.Run(w.name+"/"+c.name, func(b *testing.B) {
				s := c.start(b)
				drive(b, s, w, 5000, warmUp)
				reportLatency(b, drive(b, s, w, 5000, length))
			})
		}
	}
}

func BenchmarkRedisMemory(b *testing.B) {
	s := startWeir(b, strings.Replace(ruleFile, "minute, requests_per_unit: 100}", "year, requests_per_unit: 100}", 1))
	client := goredis.NewClient(&goredis.Options{Addr: s.redis.Addr})
	defer client.Close()
	used := func() float64 {
		bytes, err := strconv.ParseFloat(redisconn.InfoField(client.Info(b.Context(), "memory").Val(), "used_memory"), 64)
		if err != nil {
			b.Fatal(err)
		}
		return bytes
	}
	before := used()
	drive(b, s, workloads()[0], 0, length)
	keys := float64(client.DBSize(b.Context()).Val())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(keys, "keys")
	b.ReportMetric((used()-before)/keys, "bytes/key")
}

// BenchmarkThroughEnvoy times whole HTTP requests through the shipped Envoy
// config, one at a time, each with a new API key.
func BenchmarkThroughEnvoy(b *testing.B) {
	rules := strings.Replace(testenv.ReadFile(b, "rules/api.yaml"), "12000/minute", "12000000/minute", 1)
	for _, c := range []contender{{"floor", startFloor}, {"weir", func(b *testing.B) service { return startWeir(b, rules) }}} {
		b.Run(c.name, func(b *testing.B) {
			envoy := testenv.StartEnvoy(b, testenv.EnvoyOptions{Weir: c.start(b).addr})
			var took []time.Duration
			for end := time.Now().Add(length); time.Now().Before(end); {
				req, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, envoy.URL, nil)
				req.Header.Set("x-api-key", fmt.Sprint("key-", len(took)))
				start := time.Now()
				resp, err := http.DefaultClient.Do(req)
				if err != nil || resp.StatusCode != http.StatusOK {
					b.Fatalf("got %v, %v", resp, err)
				}
				_, _ = io.Copy(io.Discard, resp.Body) // only to keep the connection
				resp.Body.Close()
				took = append(took, time.Since(start))
			}
			slices.Sort(took)
			reportLatency(b, took)
		})
	}
}
