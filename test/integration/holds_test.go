package integration

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// The store's contract, which includes holds, runs on each version of Redis and on
// Valkey. These tests are about whole replicas, and about how Redis is deployed.

// Each request meets both limits, whose keys may lie on different shards.
const holdRules = `domain: api
descriptors:
  - {key: slots, rate_limit: {concurrent: 3}}
  - {key: budget, rate_limit: {rate: 1000/year, algorithm: fixed_window, charge: settled}}
`

// A holder opens and ends requests on one replica, as Envoy would.
type holder struct {
	*testenv.Weir
	t      *testing.T
	client rlsv3.RateLimitServiceClient
}

func startHolder(t *testing.T, url string) holder {
	t.Helper()
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", ruleFile(t, holdRules), "--redis", url, "--redis-timeout", longTimeout.String()}})
	return holder{weir, t, testenv.RateLimitClient(t, weir.GRPCAddr)}
}

func holdCall(name string, cost uint64, further ...string) *rlsv3.RateLimitRequest {
	request := &rlsv3.RateLimitRequest{Domain: "api"}
	for _, key := range []string{"slots", "budget"} {
		descriptor := testenv.Request("api", append([]string{key, name}, further...)...).GetDescriptors()[0]
		descriptor.HitsAddend = wrapperspb.UInt64(cost)
		request.Descriptors = append(request.Descriptors, descriptor)
	}
	return request
}

func (h holder) call(request *rlsv3.RateLimitRequest) *rlsv3.RateLimitResponse {
	h.t.Helper()
	answer, err := h.client.ShouldRateLimit(h.t.Context(), request)
	if err != nil {
		h.t.Error(err)
	}
	return answer
}

// try begins a request, and returns its ticket, or nothing if it is refused.
func (h holder) try(name string, estimate uint64) (ticket string) {
	h.t.Helper()
	answer := h.call(holdCall(name, estimate))
	ticket = answer.GetDynamicMetadata().GetFields()["ticket"].GetStringValue()
	if allowed := answer.GetOverallCode() == rlsv3.RateLimitResponse_OK; allowed != (ticket != "") {
		h.t.Errorf("want a ticket if and only if the request is allowed, got %v", answer)
	}
	return ticket
}

// open begins a request that must pass.
func (h holder) open(name string, estimate uint64) (ticket string) {
	h.t.Helper()
	if ticket = h.try(name, estimate); ticket == "" {
		h.t.Fatalf("%s: a request for %d was refused", name, estimate)
	}
	return ticket
}

func (h holder) report(name, ticket string, used uint64) {
	h.t.Helper()
	if answer := h.call(holdCall(name, used, "weir.ticket", ticket)); answer.GetOverallCode() != rlsv3.RateLimitResponse_OK {
		h.t.Errorf("a report got %v", answer)
	}
}

// waitFor waits until Redis itself says that so many slots are in use, and so much is spent.
func (h holder) waitFor(name string, slots, spent uint32) {
	h.t.Helper()
	var answer *rlsv3.RateLimitResponse
	reached := false
	defer func() {
		if !reached {
			h.t.Logf("%s: want %d slots in use and %d spent; the last answer was %v", name, slots, spent, answer)
		}
	}()
	testenv.Eventually(h.t, "the holds of "+name, func() bool {
		answer = h.call(holdCall(name, 0))
		left := answer.GetStatuses()
		reached = len(left) == 2 && !testenv.IsDegraded(answer) && left[0].GetLimitRemaining() == 3-slots && left[1].GetLimitRemaining() == 1000-spent
		return reached
	})
}

func (h holder) waitForOutage() {
	h.t.Helper()
	testenv.Eventually(h.t, "the breaker to open", func() bool {
		h.call(holdCall("passer", 0))
		return h.Metric("rate_limit_circuit_breaker_state") > 0
	})
}

// expectExactHolds takes eight clients through a wave of requests and their reports, on two replicas.
func expectExactHolds(t *testing.T, url string) {
	t.Helper()
	replicas := []holder{startHolder(t, url), startHolder(t, url)}
	for client := range 8 {
		name := strconv.Itoa(client)
		// A refusal by the budget leaves no slot taken, and one for lack of a slot spends nothing.
		first := replicas[0].open(name, 900)
		if replicas[1].try(name, 101) != "" {
			t.Errorf("%s: an estimate that does not fit was admitted", name)
		}
		replicas[1].waitFor(name, 1, 900)
		replicas[1].report(name, first, 10)

		tickets := make([]string, 9)
		var wave sync.WaitGroup
		for i := range tickets {
			wave.Go(func() { tickets[i] = replicas[i%2].try(name, 100) })
		}
		wave.Wait()
		passed := strings.Fields(strings.Join(tickets, " "))
		if len(passed) != 3 {
			t.Fatalf("%s: %d of 9 passed, want 3", name, len(passed))
		}
		replicas[0].waitFor(name, 3, 310)

		// Each report reaches both replicas, and counts once.
		for i, used := range []uint64{0, 30, 150} {
			replicas[0].report(name, passed[i], used)
			replicas[1].report(name, passed[i], used)
		}
		replicas[0].waitFor(name, 0, 190)
	}
	for _, replica := range replicas {
		if n := replica.Metric("rate_limit_storage_errors_total"); n != 0 {
			t.Errorf("%v requests were decided without Redis", n)
		}
	}
}

func TestHoldsAreExactBehindOneAddress(t *testing.T) {
	for _, name := range []string{"Envoy's redis_proxy", "twemproxy", "enforced slots"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectExactHolds(t, testenv.Endpoints[name](t).URL)
		})
	}
}

func TestHoldsOnACluster(t *testing.T) {
	t.Parallel()
	c := testenv.StartCluster(t)
	testenv.DataACL.Grant(t, c.Primaries...)
	testenv.ClusterACL.Grant(t, c.Primaries...)
	expectExactHolds(t, testenv.AsWeirUser(c.URL))

	h := startHolder(t, testenv.AsWeirUser(c.URL))
	slots, shards := placeOf(t, c, h.Weir, holdCall("traveller", 100))
	if len(slots) != 2 || len(shards) != 2 {
		t.Fatalf("the request's two buckets lie in the slots %v of the shards %v, want two of each", slots, shards)
	}
	// That request stays open throughout. Others begin and end at each step of the moves.
	spent := uint32(100)
	for i, slot := range slots {
		before := h.open("traveller", 100)
		step := func() {
			next := h.open("traveller", 100)
			h.report("traveller", before, 7)
			before, spent = next, spent+7
		}
		migration := c.Migrate(slot, shards[i], (shards[i]+1)%3)
		for moved := true; moved; moved = migration.MoveKey() {
			step()
		}
		migration.Finish()
		h.report("traveller", before, 7)
		spent += 7
		h.waitFor("traveller", 1, spent)
	}
}

func TestHoldsOutliveASentinelFailover(t *testing.T) {
	t.Parallel()
	s := testenv.StartSentinels(t)
	h := startHolder(t, s.URL)
	endsInOutage, endsLater := h.open("ann", 100), h.open("ann", 200)
	s.Replica.CatchUp(s.Primary)

	s.Primary.Kill()
	h.waitForOutage()
	h.report("ann", endsInOutage, 10)
	s.FailOver()
	h.waitFor("ann", 1, 210)

	h.report("ann", endsLater, 20)
	h.waitFor("ann", 0, 30)
}

func TestHoldsThroughAnOutage(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	network := testenv.StartProxy(t, redis.Addr)
	h, witness := startHolder(t, "redis://"+network.Addr), startHolder(t, redis.URL)
	endsInOutage, endsLater := h.open("ann", 100), h.open("ann", 200)

	network.SetCut(true)
	h.waitForOutage()
	// Nothing is held: more than three pass, with estimates that would not fit together.
	var unheld []string
	for range 5 {
		unheld = append(unheld, h.open("ann", 500))
	}
	if h.try("ann", 1001) != "" {
		t.Error("an estimate above the whole budget was admitted")
	}
	for range 2 {
		h.report("ann", endsInOutage, 10)
		h.report("ann", unheld[0], 3)
	}
	witness.waitFor("ann", 2, 300)

	network.SetCut(false)
	h.waitFor("ann", 1, 200+10+3)

	// Repeats of the outage's reports change nothing, and a request of the outage pays when it ends.
	witness.report("ann", endsInOutage, 10)
	witness.report("ann", unheld[0], 3)
	witness.report("ann", unheld[1], 40)
	witness.report("ann", endsLater, 20)
	witness.waitFor("ann", 0, 10+3+40+20)
}
