package integration

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// BenchmarkRecovery reports the time from Redis's return until 10 answers in a
// row were exact, with the default timeout. The fast path is off, because a
// remembered refusal would pass for an exact answer.
func BenchmarkRecovery(b *testing.B) {
	for _, name := range []string{"killed", "frozen", "slow"} {
		b.Run(name, func(b *testing.B) {
			redis := testenv.StartRedis(b)
			addr, begin, end := redis.Addr, redis.Kill, redis.Restart
			switch name {
			case "frozen":
				begin, end = redis.Freeze, redis.Thaw
			case "slow":
				proxy := testenv.StartProxy(b, redis.Addr)
				addr, begin, end = proxy.Addr, func() { proxy.SetDelay(80 * time.Millisecond) }, func() { proxy.SetDelay(0) }
			}
			weir := testenv.StartWeir(b, testenv.WeirOptions{Args: []string{"--redis", "redis://" + addr, "--fast-path=false"}})
			traffic := testenv.StartTraffic(b, weir.GRPCAddr, testenv.Request("api", "api_key", "sk_free_demo"))
			traffic.WaitForExact(10)

			random := rand.New(rand.NewPCG(1, 2))
			var total, worst time.Duration
			for b.Loop() {
				begin()
				traffic.WaitForDegraded(20)
				time.Sleep(time.Duration(random.Int64N(int64(time.Second)))) // any moment between two probes
				end()
				returned := time.Now()
				traffic.WaitForExact(10)
				took := time.Since(returned)
				total, worst = total+took, max(worst, took)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total.Seconds()/float64(b.N), "mean-s")
			b.ReportMetric(worst.Seconds(), "worst-s")
		})
	}
}
