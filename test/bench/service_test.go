package bench

import (
	"context"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// floorVariable turns the test binary into the floor, on that address.
const floorVariable = "BENCH_FLOOR"

func TestMain(m *testing.M) {
	if addr := os.Getenv(floorVariable); addr != "" {
		log.Fatal(serveFloor(addr))
	}
	m.Run()
}

// The floor allows everything unseen. It shows what grpc-go alone costs.
type floor struct{}

func (floor) ShouldRateLimit(_ context.Context, req *rls.RateLimitRequest) (*rls.RateLimitResponse, error) {
	answer := &rls.RateLimitResponse{OverallCode: rls.RateLimitResponse_OK}
	for range req.GetDescriptors() {
		answer.Statuses = append(answer.Statuses, &rls.RateLimitResponse_DescriptorStatus{Code: answer.OverallCode})
	}
	return answer, nil
}

func serveFloor(addr string) error {
	debug.SetGCPercent(1600)
	s := grpc.NewServer(grpc.NumStreamWorkers(256), grpc.StaticConnWindowSize(16<<20), grpc.StaticStreamWindowSize(1<<20))
	rls.RegisterRateLimitServiceServer(s, floor{})
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return s.Serve(listener)
}

// A service is a running RateLimitService, and what it stands on.
type service struct {
	addr     string
	process  *testenv.Process
	redis    []*testenv.Redis
	weir     *testenv.Weir // nil for another service
	inFlight int           // on each connection; 0 means maxOpen
	// report is set if each request holds something. See link.
	report func(request, answer []byte) ([]byte, error)
}

type contender struct {
	name  string
	start func(*testing.B) service
}

func contenders() []contender {
	all := []contender{{"floor", startFloor}, {"weir", func(b *testing.B) service { return startWeir(b, ruleFile) }}}
	if os.Getenv("PEER") != "" {
		all = append(all, contender{"peer", startPeer})
	}
	return all
}

func startFloor(b *testing.B) service {
	addr, cmd := testenv.FreeAddr(b), exec.Command(os.Args[0])
	cmd.Env = testenv.Environ(floorVariable + "=" + addr)
	return service{addr: addr, process: startListening(b, cmd, addr)}
}

func startWeir(b *testing.B, rules string, args ...string) service {
	redis := testenv.StartRedis(b)
	return startWeirOn(b, rules, []*testenv.Redis{redis}, append(args, "--redis", redis.URL)...)
}

// startWeirOn gives Redis time, so that a stall of the machine is not measured as an outage.
func startWeirOn(b *testing.B, rules string, redis []*testenv.Redis, args ...string) service {
	path := filepath.Join(b.TempDir(), "rules.yaml")
	testenv.WriteFile(b, path, rules)
	w := testenv.StartWeir(b, testenv.WeirOptions{Args: append(args, "--rules", path, "--redis-timeout", "1s")})
	b.Cleanup(func() {
		if n := w.Metric("rate_limit_storage_errors_total"); n > 0 {
			b.Errorf("%v decisions were made by on_failure", n)
		}
	})
	return service{addr: w.GRPCAddr, process: w.Process, redis: redis, weir: w}
}

// startPeer runs the binary at PEER with envoyproxy/ratelimit's variables, at
// their cheapest. Another service takes PEER_ARGS, in which {port}, {redis} and
// {rules} stand for its gRPC port, Redis's URL and the rule file.
func startPeer(b *testing.B) service {
	root, redis, addr := b.TempDir(), testenv.StartRedis(b), testenv.FreeAddr(b)
	path := filepath.Join(root, "peer", "config", "rules.yaml")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		b.Fatal(err)
	}
	testenv.WriteFile(b, path, ruleFile)
	args := strings.NewReplacer("{port}", testenv.Port(addr), "{redis}", redis.URL, "{rules}", path).Replace(os.Getenv("PEER_ARGS"))
	cmd := exec.Command(os.Getenv("PEER"), strings.Fields(args)...)
	cmd.Env = testenv.Environ(
		"GRPC_HOST=127.0.0.1", "GRPC_PORT="+testenv.Port(addr),
		"HOST=127.0.0.1", "PORT="+testenv.Port(testenv.FreeAddr(b)),
		"DEBUG_HOST=127.0.0.1", "DEBUG_PORT="+testenv.Port(testenv.FreeAddr(b)),
		"RUNTIME_ROOT="+root, "RUNTIME_SUBDIRECTORY=peer", "RUNTIME_WATCH_ROOT=false",
		"REDIS_SOCKET_TYPE=tcp", "REDIS_URL="+redis.Addr, "REDIS_POOL_SIZE=1", "REDIS_PIPELINE_WINDOW=150us",
		"LOCAL_CACHE_SIZE_IN_BYTES=50000000", "USE_STATSD=false", "DISABLE_STATS=true", "GOGC=400",
	)
	return service{addr: addr, process: startListening(b, cmd, addr), redis: []*testenv.Redis{redis}}
}

func startListening(b *testing.B, cmd *exec.Cmd, addr string) *testenv.Process {
	p := testenv.Start(b, cmd)
	p.WaitUntil(func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return p
}
