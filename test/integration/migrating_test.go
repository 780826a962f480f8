package integration

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const quotaRules = "domain: api\ndescriptors: [{key: api_key, rate_limit: {unit: month, requests_per_unit: 100}}]\n"

// expectLeft spends one of a key's requests.
func expectLeft(t *testing.T, addr, key string, want uint32) {
	t.Helper()
	answer, err := testenv.RateLimitClient(t, addr).ShouldRateLimit(t.Context(), testenv.Request("api", "api_key", key))
	if err != nil || testenv.IsDegraded(answer) || answer.GetStatuses()[0].GetLimitRemaining() != want {
		t.Errorf("got %v, %v; want %d left", answer, err, want)
	}
}

func firstOfMonth() int64 {
	year, month, _ := time.Now().UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).Unix()
}

// A quota goes from the old service to drop-in mode, and on to `weir serve`, by the page's commands.
func TestPageOnMigrating(t *testing.T) {
	old, redis, rules := testenv.StartRedis(t), testenv.StartRedis(t), filepath.Dir(ruleFile(t, quotaRules))
	here := strings.NewReplacer("redis://old:6379", old.URL, "redis://new:6379", redis.URL, "config", rules)
	var commands [][]string
	for _, line := range regexp.MustCompile(`(?m)^weir (import|serve) .*`).FindAllString(testenv.ReadFile(t, "docs/migrating.md"), -1) {
		commands = append(commands, strings.Fields(here.Replace(line))[1:])
	}
	dryRun, realRun, serve := commands[0], commands[1], commands[2]
	env := []string{"CACHE_KEY_PREFIX=prod_", "USE_CALENDAR_MONTH_RATE_LIMIT=true", "WEIR_REDIS_TIMEOUT=" + longTimeout.String()}
	expectOutput := func(command []string, want string) {
		t.Helper()
		if output, code := runWeirWith(t, env, command...); code != 0 || !regexp.MustCompile(want).MatchString(output) {
			t.Errorf("exit code %d, want 0 and %q:\n%s", code, want, output)
		}
	}

	counter := fmt.Sprint("prod_api_api_key_sk_live_1_", firstOfMonth())
	old.Do("set", counter, 40)
	expectOutput(dryRun, `Tokens to charge .*: 40\n`)
	expectOutput(realRun, `Counters read so far: 1\n(?s:.*)Tokens charged .*: 40\n`)
	dropIn := testenv.StartRatelimit(t, append(env, "WEIR_RULES="+rules, "WEIR_REDIS="+redis.URL)...)
	expectLeft(t, dropIn.GRPCAddr, "sk_live_1", 59)

	old.Do("incrby", counter, 9)
	expectOutput(realRun, `Tokens charged .*: 9\n`)
	expectLeft(t, dropIn.GRPCAddr, "sk_live_1", 49)

	expectLeft(t, testenv.StartWeir(t, testenv.WeirOptions{Args: serve[1:], Env: env}).GRPCAddr, "sk_live_1", 48)
	expectLeft(t, dropIn.GRPCAddr, "sk_live_1", 47)

	if output, code := runWeirWith(t, []string{"SHADOW_MODE=true"}, serve...); code != 2 || !strings.Contains(output, "--observe-only") {
		t.Errorf("under SHADOW_MODE, exit code %d:\n%s", code, output)
	}

	afresh := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", rules, "--redis", redis.URL}, Env: env})
	afresh.WaitForLog("add --compat-counting")
	expectLeft(t, afresh.GRPCAddr, "sk_live_1", 99)
}

func TestImportChargesEveryAlgorithmOnEveryKindOfRedis(t *testing.T) {
	old, algorithms := testenv.StartRedis(t), []string{"token_bucket", "fixed_window", "sliding_window_counter", "sliding_window_log"}
	text := "domain: api\ndescriptors:\n"
	for _, name := range algorithms {
		text += fmt.Sprintf("  - {key: api_key, value: %s, rate_limit: {rate: 100/month, algorithm: %[1]s}}\n", name)
		old.Do("set", fmt.Sprint("api_api_key_", name, "_", firstOfMonth()), 30)
	}
	rules := ruleFile(t, text)
	for kind, start := range testenv.Endpoints {
		t.Run(kind, func(t *testing.T) {
			url := start(t).URL
			for range 2 {
				if output, code := runWeir(t, "import", "--from", old.URL, "--redis", url, "--rules", rules); code != 0 {
					t.Fatalf("exit code %d:\n%s", code, output)
				}
			}
			weir := testenv.StartWeir(t, testenv.WeirOptions{Args: []string{"--rules", rules, "--redis", url, "--redis-timeout", longTimeout.String()}})
			for _, name := range algorithms {
				expectLeft(t, weir.GRPCAddr, name, 69)
			}
		})
	}
}

func TestImportSaysWhatItCouldNotDo(t *testing.T) {
	old, gone := testenv.StartRedis(t), "redis://:hunter2@"+testenv.FreeAddr(t)
	rules := ruleFile(t, "domain: api\ndescriptors: [{key: api, rate_limit: 5/month}, {key: api_key, rate_limit: 5/month}]\n")
	old.Do("set", fmt.Sprint("api_api_key_sk_live_0123456789_", firstOfMonth()), 3)
	old.Do("set", fmt.Sprint("api_api_v1_", firstOfMonth()), 3)
	for _, c := range []struct {
		from, to, want string
		code           int
	}{
		{old.URL, old.URL, "1 skipped: ambiguous", 1},
		{gone, old.URL, "reading counters from", 2},
		{old.URL, gone, "Run it again", 2},
	} {
		output, code := runWeir(t, "import", "--from", c.from, "--redis", c.to, "--rules", rules)
		if code != c.code || !strings.Contains(output, c.want) || strings.Contains(output, "0123456789") || strings.Contains(output, "hunter2") {
			t.Errorf("exit code %d, want %d with %q and no secret:\n%s", code, c.code, c.want, output)
		}
	}
}

// Drop-in mode stands in for the old service. Its limit is lower than the trial's, so that their verdicts part.
func TestVerdictsSideBySideAsTheManualSays(t *testing.T) {
	redis, manual := testenv.StartRedis(t), testenv.ReadFile(t, "docs/migrating.md")
	start := func(rate string, env ...string) string {
		env = append(env, "WEIR_RULES="+ruleFile(t, perKey(rate)), "WEIR_REDIS="+redis.URL, "WEIR_REDIS_TIMEOUT="+longTimeout.String())
		return testenv.StartRatelimit(t, env...).GRPCAddr
	}
	old, trial := start("1/year"), start("2/year", "WEIR_OBSERVE_ONLY=true", "WEIR_REDIS_PREFIX=trial:")
	filter := regexp.MustCompile("(?s)- name: weir\n.*?\n```").FindString(manual)
	filter = strings.TrimSuffix(filter, "```") + "    timeout: 10s"
	envoy := testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Config: "test/integration/testdata/side-by-side.yaml", Weir: trial,
		Replace: map[string]string{
			"# the trial's filter": strings.ReplaceAll(filter, "\n", "\n                  "),
			"THE_FORMAT":           regexp.MustCompile(`(?m)^old=.*`).FindString(manual),
			"THE_OLD_ADDRESS":      "{socket_address: {address: 127.0.0.1, port_value: " + testenv.Port(old) + "}}",
		},
	})
	s := &stack{t: t, envoy: envoy}
	for _, want := range []struct {
		status int
		line   string
	}{
		{http.StatusOK, "old=- weir=within_limit"},
		{http.StatusTooManyRequests, "old=RL weir=within_limit"},
		{http.StatusTooManyRequests, "old=RL weir=would_be_over_limit"},
	} {
		expect(t, s.get("k", "/"), want.status)
		envoy.WaitForLog(want.line)
	}
}
