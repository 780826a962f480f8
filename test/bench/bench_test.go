// Package bench measures whole services from outside, on loopback. Run it with
// `make bench`. Each benchmark runs for a fixed time, whatever b.N is.
package bench

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

const (
	connections = 2 // as from an Envoy with two workers
	warmUp      = time.Second
	length      = 2 * time.Second
)

// drive loads the service at a rate, or with 0 as fast as it answers. It returns the calls' times, sorted.
func drive(b *testing.B, s service, w workload, rate, round int, length time.Duration) []time.Duration {
	var gap time.Duration
	if rate > 0 {
		gap = connections * time.Second / time.Duration(rate)
	}
	var links sync.WaitGroup
	took := make([][]time.Duration, connections)
	for i := range connections {
		links.Go(func() {
			l, err := dial(s.addr, cmp.Or(s.inFlight, maxOpen))
			if err == nil {
				defer l.conn.Close()
				l.report = s.report
				took[i], err = l.run(w.next(rand.New(rand.NewPCG(uint64(round*connections+i), uint64(length)))), length, gap)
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
	for _, r := range s.redis {
		redis += r.CPUTime()
	}
	return s.process.CPUTime(), redis
}

// measure warms the service up, and then drives it.
func measure(b *testing.B, s service, w workload, rate, round int) figures {
	drive(b, s, w, rate, round, warmUp)
	own, redis := s.cpu()
	took := drive(b, s, w, rate, round, length)
	ownAfter, redisAfter := s.cpu()
	run, calls := figures{}, float64(len(took))
	if rate > 0 {
		run = latency(took)
	} else {
		run["calls/s"] = calls / length.Seconds()
	}
	run["µs-cpu"] = float64((ownAfter - own + redisAfter - redis).Microseconds()) / calls
	if len(s.redis) > 0 {
		run["µs-redis"] = float64((redisAfter - redis).Microseconds()) / calls
	}
	for _, r := range s.redis {
		keys, _ := strconv.ParseFloat(r.Do("dbsize"), 64) // Redis answers with a number
		run["keys"] += keys
	}
	if s.weir != nil {
		if trips := s.weir.Metric("rate_limit_redis_batch_size"); trips > 0 {
			run["calls/trip"] = s.weir.Metric("rate_limit_forwarded_decisions_total") / trips
		}
		run["%-local"] = 100 * s.weir.Metric("rate_limit_local_decisions_total") / s.weir.Metric("rate_limit_requests_total")
	}
	return run
}

func compareCost(b *testing.B, contenders []contender, pick func(service) workload) {
	inTurn(b, contenders, "µs-cpu", func(s service, round int) figures { return measure(b, s, pick(s), 0, round) })
}

func latency(sorted []time.Duration) figures {
	return figures{"ms-p50": sorted[len(sorted)/2].Seconds() * 1000, "ms-p99": sorted[len(sorted)*99/100].Seconds() * 1000}
}

func BenchmarkCost(b *testing.B) {
	for _, w := range workloads() {
		b.Run(w.name, func(b *testing.B) { compareCost(b, contenders(), func(service) workload { return w }) })
	}
}

// BenchmarkCluster compares Redis's time for spread traffic on one server and on a Cluster of three.
func BenchmarkCluster(b *testing.B) {
	onCluster := func(options string, inFlight int) func(*testing.B) service {
		return func(b *testing.B) service {
			cluster := testenv.StartCluster(b)
			s := startWeirOn(b, ruleFile, cluster.Primaries, "--redis", cluster.URL+options)
			s.inFlight = inFlight
			return s
		}
	}
	single := func(b *testing.B) service { return startWeir(b, ruleFile) }
	inTurn(b, []contender{
		{"single", single},
		{"cluster", onCluster("", maxOpen)},
		{"as-busy", onCluster("", 3*maxOpen)}, // each node has as many calls in flight as the single server
		{"by-slot", onCluster("?keys=apart", maxOpen)},
	}, "µs-redis", func(s service, round int) figures { return measure(b, s, workloads()[0], 0, round) })
}

// BenchmarkScale gives Weir ten and a hundred times the clients, and then the rules.
func BenchmarkScale(b *testing.B) {
	for name, size := range map[string]func(n uint64) (clients, rules uint64){
		"clients": func(n uint64) (uint64, uint64) { return 100_000 * n, 1000 },
		"rules":   func(n uint64) (uint64, uint64) { return 1_000_000, 1000 * n },
	} {
		b.Run(name, func(b *testing.B) {
			var sizes []contender
			traffic := map[string]workload{} // by the service's address
			for _, n := range []uint64{1, 10, 100} {
				clients, rules := size(n)
				sizes = append(sizes, contender{fmt.Sprint(n, "x"), func(b *testing.B) service {
					s := startWeir(b, withGroups(rules))
					traffic[s.addr] = workload{next: amongGroups(clients, rules)}
					return s
				}})
			}
			compareCost(b, sizes, func(s service) workload { return traffic[s.addr] })
		})
	}
}

func BenchmarkLatencyAt5000(b *testing.B) {
	// Redis drops expired keys in one go, hz times a second, and answers nobody meanwhile.
	smooth := contender{"weir-hz100", func(b *testing.B) service {
		s := startWeir(b, ruleFile)
		s.redis[0].Do("config", "set", "hz", 100)
		return s
	}}
	for _, w := range workloads()[:2] {
		b.Run(w.name, func(b *testing.B) {
			inTurn(b, append(contenders(), smooth), "ms-p99", func(s service, round int) figures { return measure(b, s, w, 5000, round) })
		})
	}
}

func BenchmarkRedisMemory(b *testing.B) {
	s := startWeir(b, strings.Replace(ruleFile, "minute, requests_per_unit: 100}", "year, requests_per_unit: 100}", 1))
	client := goredis.NewClient(&goredis.Options{Addr: s.redis[0].Addr})
	defer client.Close()
	used := func() float64 {
		bytes, err := strconv.ParseFloat(redisconn.Info(client.Info(b.Context(), "memory").Val()).Field("used_memory"), 64)
		if err != nil {
			b.Fatal(err)
		}
		return bytes
	}
	before := used()
	drive(b, s, workloads()[0], 0, 0, 3*length)
	keys := float64(client.DBSize(b.Context()).Val())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(keys, "keys")
	b.ReportMetric((used()-before)/keys, "bytes/key")
}

// BenchmarkCoresAtARate shows how Weir's use of CPU grows with spread traffic, which autoscaling goes by.
func BenchmarkCoresAtARate(b *testing.B) {
	s := startWeir(b, ruleFile)
	b.ReportMetric(0, "ns/op")
	for round, rate := range []int{1000, 5000, 20_000, 50_000, 0} {
		run := measure(b, s, workloads()[0], rate, round)
		calls := cmp.Or(float64(rate), run["calls/s"])
		b.ReportMetric((run["µs-cpu"]-run["µs-redis"])*calls/1e6, fmt.Sprintf("cores-at-%06.0f/s", calls))
	}
}
