package limiter

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

const simulatedBudget = 100_000

// A flight is an admitted request, as the simulation's own model knows it.
type flight struct {
	client         int
	ticket         string
	estimate, used int64
	ends, lapses   time.Time
	replica        int
	reported       bool
}

// A simulation is two clients' requests on several replicas, whose reports go astray in every way.
type simulation struct {
	*testing.T
	*rand.Rand
	*storetest.Clock
	open func() *Limiter

	replicas  []bench
	algorithm bucket.Algorithm
	slots     int
	maxHold   time.Duration

	flights []*flight
	owed    [2]int64 // what each client should have spent
	seen    map[string]int
}

func (s *simulation) reload() {
	s.slots, s.maxHold = 2+s.IntN(4), time.Duration(5+s.IntN(10))*time.Second
	for i := range s.replicas {
		s.load(i)
	}
}

// The period is so long that nothing refills.
func (s *simulation) load(replica int) {
	s.replicas[replica].load(fmt.Sprintf("descriptors: [{key: k, rate_limit: [{concurrent: %d, max_hold: %s}, {rate: %d/10y, algorithm: %s, charge: settled, max_hold: %[2]s}]}]",
		s.slots, s.maxHold, simulatedBudget, s.algorithm))
}

// crash replaces a replica. It takes the reports of its requests with it.
func (s *simulation) crash(replica int) {
	s.replicas[replica] = bench{s.T, s.open(), s.Clock}
	s.load(replica)
	for _, f := range s.flights {
		if f.replica == replica {
			f.replica = -1
		}
	}
}

// holding counts a client's requests that have neither been reported nor outlasted max_hold. All that are in flight are among them.
func (s *simulation) holding(client int) (n int) {
	for _, f := range s.flights {
		if f.client == client && !f.reported && s.At.Before(f.lapses) {
			n++
		}
	}
	return n
}

func (s *simulation) arrive() {
	f := &flight{client: s.IntN(2), estimate: 1 + s.Int64N(100), used: s.Int64N(120), replica: s.IntN(len(s.replicas))}
	d := s.replicas[f.replica].ask(fmt.Sprint("k=", f.client), cost(uint64(f.estimate)))
	if hasRoom := s.holding(f.client) < s.slots; d.Allowed() != hasRoom {
		s.Fatalf("allowed = %v with %d of %d slots held", d.Allowed(), s.holding(f.client), s.slots)
	}
	if !d.Allowed() {
		s.seen["refused"]++
		return
	}
	f.ticket, f.lapses, f.ends = d.Hold.Ticket(), s.At.Add(s.maxHold), s.At.Add(time.Duration(s.IntN(9000))*time.Millisecond)
	s.flights = append(s.flights, f)
	s.owed[f.client] += f.estimate
}

func (s *simulation) send(f *flight, client int, changes ...func(*Descriptor)) {
	s.replicas[s.IntN(len(s.replicas))].ask(fmt.Sprint("k=", client, ",weir.ticket=", f.ticket), changes...)
}

func (s *simulation) end(f *flight) {
	f.ends = s.At.Add(bucket.Year)
	used := cost(uint64(f.used))
	switch fate := s.IntN(10); {
	case f.replica < 0 || fate == 0:
		s.seen["lost"]++
		return
	case fate == 1:
		s.seen["misdirected"]++
		s.send(f, 1-f.client, used)
		s.owed[1-f.client] += f.used
		return
	case fate == 2:
		s.seen["first without a cost"]++
		s.send(f, f.client)
	case fate == 3:
		s.seen["repeated"]++
		s.send(f, f.client, used)
	}
	s.send(f, f.client, used)
	s.owed[f.client] += f.used
	if s.At.Before(f.lapses) {
		s.owed[f.client] -= f.estimate
	} else {
		s.seen["late"]++
	}
	f.reported = true
}

func (s *simulation) run() {
	s.replicas = make([]bench, 3)
	for i := range s.replicas {
		s.replicas[i] = bench{s.T, s.open(), s.Clock}
	}
	s.reload()
	for range 400 {
		s.Advance(time.Duration(s.IntN(1000)) * time.Millisecond)
		switch s.IntN(80) {
		case 0, 1:
			s.reload()
		case 2:
			s.crash(s.IntN(len(s.replicas)))
		}
		s.arrive()
		for _, f := range s.flights {
			if !s.At.Before(f.ends) {
				s.end(f)
			}
		}
	}
	s.Advance(time.Minute)
	for client, owed := range s.owed {
		s.replicas[0].spent(fmt.Sprint("k=", client), 0, owed)
	}
}

// No more than N requests ever hold a slot, none is refused while fewer do, and each client ends up having spent what
// it used. Only where a report was lost, late or misdirected does the estimate stand as well.
func TestHoldsUnderEveryFateOfAReport(t *testing.T) {
	server := testenv.StartRedis(t)
	seen := map[string]int{}
	for seed := range 8 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			embedded := newBench(t, "")
			s := simulation{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 0)), Clock: embedded.Clock, algorithm: bucket.Algorithm(seed % 4), seen: seen}
			s.open = func() *Limiter { return embedded.Limiter }
			if seed >= 4 {
				s.open = func() *Limiter {
					l, err := Open(Config{Redis: redis.Options{URL: server.URL, Prefix: fmt.Sprint(seed), Timeout: 10 * time.Second, Now: s.Now}})
					if err != nil {
						t.Fatal(err)
					}
					t.Cleanup(func() { l.Close() })
					return l
				}
			}
			s.run()
		})
	}
	for _, fate := range []string{"refused", "lost", "late", "repeated", "misdirected", "first without a cost"} {
		if seen[fate] < 20 {
			t.Errorf("only %d were %s", seen[fate], fate)
		}
	}
}
