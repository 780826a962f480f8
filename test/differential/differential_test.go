// Package differential gives Weir's drop-in mode and envoyproxy/ratelimit the
// same random rules, settings and calls, and compares their whole answers.
package differential

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 100, "how many seeds to run")
	calls     = flag.Int("calls", 400, "calls for each seed")
	subject   = flag.String("subject", "", "a binary to run in Weir's place; the peer's own tests the harness")
)

// A tally counts the answers compared, and the calls that each exclusion applied to.
type tally struct {
	compared, refused int
	excluded          map[string]int
}

func peerBinary(t *testing.T) string {
	if os.Getenv("PEER") == "" {
		t.Skip("PEER names no binary")
	}
	return os.Getenv("PEER")
}

// leaveTimeInTheHour is needed because neither service takes a clock, and a window must not end between their answers.
func leaveTimeInTheHour() {
	if left := time.Until(time.Now().Truncate(time.Hour).Add(time.Hour)); left < 30*time.Second {
		time.Sleep(left)
	}
}

func TestAnswersMatchThePeers(t *testing.T) {
	peer, weir := peerBinary(t), *subject
	if weir == "" {
		weir = testenv.WeirBinary(t)
	}
	peerRedis, weirRedis := testenv.StartRedis(t), testenv.StartRedis(t)
	total := tally{excluded: map[string]int{}}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			leaveTimeInTheHour()
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			w := d.world()
			env := w.install(t)
			total.compare(t, d, w, start(t, peer, peerRedis, env), start(t, weir, weirRedis, env))
		})
	}
	t.Logf("compared %d answers, of which %d were refusals", total.compared, total.refused)
	for _, e := range exclusions {
		effect := "calls withheld"
		if e.amends != nil {
			effect = "answers amended"
		}
		t.Logf("%-24s %6d %s", e.name, total.excluded[e.name], effect)
	}
	if total.compared == 0 {
		t.Error("nothing was compared")
	}
}

// compare stops at the first difference, since the counters may differ from then on.
func (total *tally) compare(t *testing.T, d dice, w world, peer, weir rlsv3.RateLimitServiceClient) {
	owners := map[string]string{}
	for i := range *calls {
		request := d.request(w)
		before, _ := peer.ShouldRateLimit(t.Context(), atNoCost(request), grpc.WaitForReady(true)) // an error recurs below
		c := call{world: w, parts: w.describe(request, before), owners: owners}
		if total.withheld(c) {
			continue
		}
		began := time.Now().Unix()
		want, wantErr := peer.ShouldRateLimit(t.Context(), request)
		got, gotErr := weir.ShouldRateLimit(t.Context(), request, grpc.WaitForReady(true))
		c.ticks = time.Now().Unix() - began
		for _, e := range exclusions {
			if e.amends != nil && wantErr == nil && gotErr == nil && e.amends(c, want, got) {
				total.excluded[e.name]++
			}
		}
		if !proto.Equal(want, got) || !proto.Equal(status.Convert(wantErr).Proto(), status.Convert(gotErr).Proto()) {
			t.Fatalf("call %d differs under %v\nrequest: %v\npeer: %v (error %v)\nweir: %v (error %v)\nparts: %+v",
				i, w.settings, request, want, wantErr, got, gotErr, c.parts)
		}
		if total.compared++; got.GetOverallCode() == rlsv3.RateLimitResponse_OVER_LIMIT {
			total.refused++
		}
	}
}

func (total *tally) withheld(c call) bool {
	for _, e := range exclusions {
		if e.withholds != nil && e.withholds(c) {
			total.excluded[e.name]++
			return true
		}
	}
	return false
}

// install writes the rule files, and returns the variables that both services get.
func (w world) install(t *testing.T) []string {
	root, dir := runtimeFolders(t)
	for _, file := range w.files {
		text, err := yaml.Marshal(file)
		if err != nil {
			t.Fatal(err)
		}
		testenv.WriteFile(t, filepath.Join(dir, file.Domain+".yaml"), string(text))
		if *seeds == 1 {
			t.Logf("\n%s", text)
		}
	}
	env := variables(root)
	for name, on := range w.settings {
		env = append(env, fmt.Sprint(name, "=", on))
	}
	return env
}

func runtimeFolders(t *testing.T) (root, rules string) {
	root = t.TempDir()
	rules = filepath.Join(root, "ratelimit", "config")
	if err := os.MkdirAll(rules, 0o755); err != nil {
		t.Fatal(err)
	}
	return root, rules
}

// variables have a service read the rules in root/ratelimit/config.
func variables(root string) []string {
	return []string{
		"RUNTIME_ROOT=" + root, "RUNTIME_SUBDIRECTORY=ratelimit", "RUNTIME_WATCH_ROOT=false",
		"HOST=127.0.0.1", "GRPC_HOST=127.0.0.1", "DEBUG_HOST=127.0.0.1",
		"USE_STATSD=false", "DISABLE_STATS=true", "REDIS_SOCKET_TYPE=tcp",
		"WEIR_REDIS_TIMEOUT=30s", // a busy machine must not look like an outage
	}
}

// start runs a binary under the name ratelimit, on an emptied Redis, with no variables but the test's.
func start(t *testing.T, binary string, redis *testenv.Redis, env []string) rlsv3.RateLimitServiceClient {
	redis.Do("FLUSHALL")
	grpcAddr, httpAddr := testenv.FreeAddr(t), testenv.FreeAddr(t)
	cmd := exec.Command(binary)
	cmd.Args[0] = "ratelimit"
	cmd.Env = append([]string{
		"GRPC_PORT=" + testenv.Port(grpcAddr), "PORT=" + testenv.Port(httpAddr),
		"DEBUG_PORT=" + testenv.Port(testenv.FreeAddr(t)), "REDIS_URL=" + redis.Addr,
		"WEIR_ADMIN=" + testenv.FreeAddr(t),
	}, env...)
	testenv.Start(t, cmd).WaitForOK("http://" + httpAddr + "/healthcheck")
	return testenv.RateLimitClient(t, grpcAddr)
}
