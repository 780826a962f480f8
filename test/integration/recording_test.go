package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/tools/replay"
)

const recordedRules = `domain: api
matching: hierarchical
whitelist: {api_key: [HUSH_friend]}
blacklist: {api_key: [HUSH_stolen]}
tiers: {from: api_key, default: free, members: {pro: [sk_pro_*]}}
descriptors:
  - {key: tier, descriptors: [{key: api_key, rate_limit: 3/day}]}
  - {key: tier, value: pro, descriptors: [{key: api_key, rate_limit: 7/day}]}
  - {key: remote_address, rate_limit: 25/day}
`

// sendMix returns how many of its 60 requests were refused.
func (s *stack) sendMix() (refused int64) {
	for range 10 {
		for _, key := range []string{"HUSH_a", "HUSH_b", "sk_pro_HUSH", "HUSH_friend", "HUSH_stolen", ""} {
			if s.get(key, "/items?token=HUSH").Status != http.StatusOK {
				refused++
			}
		}
	}
	return refused
}

func replayed(t *testing.T, recording, rules string) (report replay.Report) {
	t.Helper()
	output, code := runWeir(t, "replay", recording, "--rules", rules, "--json")
	if err := json.Unmarshal([]byte(output), &report); err != nil || code != 0 {
		t.Fatalf("exit code %d:\n%s", code, output)
	}
	return report
}

// startRecording returns once every replica records.
func startRecording(t *testing.T, replicas []*testenv.Weir, flags ...string) (recorder *testenv.Process, path string) {
	path = filepath.Join(t.TempDir(), "traffic.jsonl")
	args := append([]string{"-c", `exec "$@" > "$0"`, path, testenv.WeirBinary(t), "record", "--for", "1h", "-m", "a test", "--admin", replicas[0].AdminURL}, flags...)
	cmd := exec.Command("sh", args...)
	cmd.Env = testenv.Environ()
	recorder = testenv.Start(t, cmd)
	for _, replica := range replicas {
		replica.WaitForLog("recording calls")
	}
	return recorder, path
}

func startReplicas(t *testing.T, rules string, args ...string) (replicas []*testenv.Weir) {
	for range 2 {
		replicas = append(replicas, testenv.StartWeir(t, testenv.WeirOptions{Args: append(args, "--rules", rules, "--redis-timeout", longTimeout.String(), "--drain", "0s")}))
	}
	return replicas
}

func TestARecordingOfTwoReplicasReplaysToTheirVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		store      func(*testing.T) []string
		pseudonyms bool
	}{
		"Redis": {func(t *testing.T) []string { return []string{"--redis", testenv.StartRedis(t).URL} }, false},
		"PostgreSQL and pseudonyms": {func(t *testing.T) []string {
			return []string{"--redis", testenv.StartRedis(t).URL, "--control-db", testenv.StartPostgres(t).URL}
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rules := ruleFile(t, recordedRules)
			replicas := startReplicas(t, rules, c.store(t)...)
			s := behindOneEnvoy(t, replicas[0].GRPCAddr, replicas[1].GRPCAddr)
			recorder, path := startRecording(t, replicas, fmt.Sprint("--pseudonyms=", c.pseudonyms))
			refused := s.sendMix()

			// A stop of the collecting replica ends the recording, and loses none of its calls.
			replicas[0].Signal(syscall.SIGTERM)
			if code := recorder.Wait(); code != 2 || !strings.Contains(recorder.Logs(), "Calls recorded: 60. Dropped: 0. Replicas: 2.") {
				t.Errorf("exit code %d:\n%s", code, recorder.Logs())
			}
			report := replayed(t, path, rules)
			if got := report.Candidates[0]; report.Refused != refused || refused != 27 || got.NewlyRefused.Requests+got.NewlyAllowed.Requests != 0 {
				t.Errorf("Envoy refused %d, and the replay gave %+v", refused, got)
			}
			if hasKeys := strings.Contains(testenv.ReadFile(t, path), "HUSH"); hasKeys == c.pseudonyms {
				t.Errorf("the recording has keys: %v", hasKeys)
			}
			if n := replicas[1].Metric("rate_limit_check_duration_seconds"); n == 0 || n == 60 {
				t.Errorf("one replica got %v of the 60 calls", n)
			}
		})
	}
}

func TestARecordingEndsWithItsCaller(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	replicas := startReplicas(t, ruleFile(t, "domain: api"), "--redis", redis.URL)
	recorder, _ := startRecording(t, replicas)
	if output, code := runWeir(t, "record", "-m", "a second", "--admin", replicas[1].AdminURL); code != 2 || !strings.Contains(output, "another recording") {
		t.Errorf("exit code %d:\n%s", code, output)
	}
	recorder.Kill()
	replicas[1].WaitForLog("the recording has ended")
	if keys := redis.Do("keys", "*record*"); keys != "" {
		t.Errorf("Redis still has %s", keys)
	}
}

func TestEnvoysAccessLogIsARecording(t *testing.T) {
	t.Parallel()
	rules, path := ruleFile(t, recordedRules), filepath.Join(t.TempDir(), "traffic.jsonl")
	logger := regexp.MustCompile("- name: envoy.access_loggers.file[^`]*").FindString(testenv.ReadFile(t, "docs/choosing-limits.md"))
	logger = strings.Replace("access_log:\n"+strings.TrimSpace(logger), "/var/log/envoy/traffic.jsonl", path, 1)
	weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", rules}})
	s := &stack{t: t, envoy: testenv.StartEnvoy(t, testenv.EnvoyOptions{Weir: weir.GRPCAddr, Timeout: longTimeout, Replace: map[string]string{
		"access_log:": strings.ReplaceAll(logger, "\n", "\n                  "),
	}})}
	refused := s.sendMix()
	testenv.Eventually(t, "the whole log", func() bool {
		text, _ := os.ReadFile(path)
		return strings.Count(string(text), "\n") == 60
	})
	if report := replayed(t, path, rules); report.Requests != 60 || report.Refused != refused {
		t.Errorf("Envoy refused %d, and the replay gave %+v", refused, report)
	}
}
