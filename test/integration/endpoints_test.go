package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// Each request meets two limits, whose keys a proxy may put on different shards.
const twoLimits = `domain: api
descriptors:
  - {key: user, rate_limit: {unit: year, requests_per_unit: 5}}
  - {key: path, rate_limit: {unit: year, requests_per_unit: 100000}}
`

// expectExact has 16 users ask both replicas at once, for more than their 5 each.
func expectExact(t *testing.T, replicas ...string) {
	t.Helper()
	var passed atomic.Int64
	var users sync.WaitGroup
	for _, addr := range replicas {
		client := testenv.RateLimitClient(t, addr)
		for user := range 16 {
			users.Go(func() {
				for i := range 6 {
					req := testenv.Request("api", "path", fmt.Sprint("/", i))
					req.Descriptors = append(req.Descriptors, testenv.Request("api", "user", fmt.Sprint(user)).GetDescriptors()...)
					answer, err := client.ShouldRateLimit(t.Context(), req)
					if err != nil || testenv.IsDegraded(answer) {
						t.Errorf("got %v, %v; want an exact answer", answer, err)
					}
					if answer.GetOverallCode() == rlsv3.RateLimitResponse_OK {
						passed.Add(1)
					}
				}
			})
		}
	}
	users.Wait()
	if passed.Load() != 80 {
		t.Errorf("%d requests passed, want 80", passed.Load())
	}
}

// runWeir runs a command to its end, and returns its output and its exit code.
func runWeir(t *testing.T, args ...string) (string, int) {
	t.Helper()
	return runWeirWith(t, nil, args...)
}

// runWeirWith is runWeir with further NAME=value pairs.
func runWeirWith(t *testing.T, env []string, args ...string) (string, int) {
	t.Helper()
	cmd := exec.Command(testenv.WeirBinary(t), args...)
	cmd.Env = append(testenv.Environ(env...), "GORACE=atexit_sleep_ms=0")
	output, _ := cmd.CombinedOutput() // the exit code says more than the error
	return string(output), cmd.ProcessState.ExitCode()
}

func TestTwoReplicasAreExactOnEveryEndpoint(t *testing.T) {
	for name, start := range testenv.Endpoints {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := start(t).URL
			options := testenv.WeirOptions{Args: []string{
				"--rules", ruleFile(t, twoLimits), "--redis", url, "--redis-timeout", longTimeout.String(), "--fallback-share", "fair",
			}}
			a, b := testenv.StartWeir(t, options), testenv.StartWeir(t, options)
			expectExact(t, a.GRPCAddr, b.GRPCAddr)
			testenv.Eventually(t, "the count of replicas", func() bool { return a.Metric("rate_limit_replicas") == 2 })
			if output, code := runWeir(t, "status", "--admin", a.AdminURL); code != 0 {
				t.Errorf("weir status exits with %d:\n%s", code, output)
			}
		})
	}
}

func TestDropInModeIsExactBehindAShardingProxy(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	folder := filepath.Join(root, "ratelimit", "config")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, filepath.Join(folder, "api.yaml"), twoLimits)
	env := []string{
		"REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + strings.TrimPrefix(testenv.StartRedisProxy(t).URL, "redis://"),
		"RUNTIME_ROOT=" + root, "RUNTIME_SUBDIRECTORY=ratelimit", "RUNTIME_WATCH_ROOT=false", "WEIR_REDIS_TIMEOUT=" + longTimeout.String(),
	}
	expectExact(t, testenv.StartRatelimit(t, env...).GRPCAddr, testenv.StartRatelimit(t, env...).GRPCAddr)
}

func TestAFaultOfRedisIsNamedEverywhere(t *testing.T) {
	t.Parallel()
	const cure = "set maxmemory-policy volatile-ttl"
	redis, rules := testenv.StartRedis(t, "--appendonly", "yes"), ruleFile(t, twoLimits)
	check := []string{"check", rules, "--redis", redis.URL, "--redis-timeout", longTimeout.String()}
	if output, code := runWeir(t, check...); code != 0 || redis.Do("dbsize") != "0" {
		t.Errorf("on a sound Redis, weir check exits with %d and leaves %s keys:\n%s", code, redis.Do("dbsize"), output)
	}

	redis.Do("config", "set", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: append([]string{"--rules"}, check[1:]...)})
	for _, command := range [][]string{check, {"status", "--admin", weir.AdminURL}} {
		if output, code := runWeir(t, command...); code != 1 || !strings.Contains(output, cure) {
			t.Errorf("weir %s exits with %d, want 1 and the cure:\n%s", command[0], code, output)
		}
	}
	weir.WaitForLog(cure)
	if all, named := weir.Metric("rate_limit_redis_findings"), weir.Metric("rate_limit_redis_findings", "cause", "eviction", "level", "problem"); all != 1 || named != 1 {
		t.Errorf("the metric has %v findings, of which %v name eviction; want 1 and 1", all, named)
	}
}

func TestAFailureToCountReplicasIsAProblem(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	redis.Do("set", "weir:1:replicas", "another program's")
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--redis", redis.URL, "--redis-timeout", longTimeout.String(), "--fallback-share", "fair"}})
	weir.WaitForLog("replicas cannot be counted for --fallback-share fair: WRONGTYPE")
}
