package compat

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/server"
)

func TestTheManualListsEveryVariable(t *testing.T) {
	manual, err := os.ReadFile("../../docs/compat.md")
	if err != nil {
		t.Fatal(err)
	}
	all := new(Settings).variables()
	for _, v := range all {
		if v.fallback != "" {
			v.fallback = "`" + v.fallback + "`"
		}
		if row := fmt.Sprintf("| `%s` | %s | %s | %s", v.name, v.fallback, v.fate, v.why); !strings.Contains(string(manual), row) {
			t.Errorf("docs/compat.md lacks the row %s", row)
		}
	}
	if rows := strings.Count(string(manual), "\n| `"); rows != len(all) {
		t.Errorf("docs/compat.md has %d variables, and the code %d", rows, len(all))
	}
}

func translate(env string) (cfg server.Config, err error) {
	s, err := Read(strings.Fields(env))
	if err == nil {
		err = s.Apply(&cfg)
	}
	return cfg, err
}

func TestRedisVariablesBecomeAURL(t *testing.T) {
	for env, want := range map[string]string{
		"REDIS_URL=/run/r.sock REDIS_AUTH=p":                              "unix://:p@/run/r.sock",
		"REDIS_SOCKET_TYPE=tcp REDIS_URL=r:1 REDIS_AUTH=u:@/?#%:":         "redis://u:%40%2F%3F%23%25%3A@r:1",
		"REDIS_URL=redis://u:p@r:1/2 REDIS_TLS=1":                         "rediss://u:p@r:1/2",
		"REDIS_TYPE=CLUSTER REDIS_URL=a:1,b:2":                            "redis+cluster://a:1,b:2",
		"REDIS_TYPE=sentinel REDIS_URL=m,a:1,b:2 REDIS_SENTINEL_AUTH=s&@": "redis+sentinel://a:1,b:2/m?sentinel_password=s%26%40&sentinel_username=",
	} {
		if cfg, err := translate(env); err != nil || cfg.Limiter.Redis.URL != want {
			t.Errorf("%s: got %q and %v, want %q", env, cfg.Limiter.Redis.URL, err, want)
		}
	}
}

func TestAnErrorNamesItsVariableAndNoSecret(t *testing.T) {
	for _, env := range []string{
		"PORT=http", "SHADOW_MODE=yes", "BACKEND_TYPE=memcache", "REDIS_AWS_IAM_AUTH=true", "GRPC_SERVER_USE_TLS=true",
		"REDIS_URL=r:6379", "REDIS_URL=redis://u:hunter2/@r", "CONFIG_GRPC_XDS_CLIENT_ADDITIONAL_HEADERS=hunter2",
		"REDIS_TLS_SKIP_HOSTNAME_VERIFICATION=true REDIS_TLS=true",
		"GRPC_CLIENT_TLS_SAN=envoy GRPC_SERVER_USE_TLS=true GRPC_SERVER_TLS_CERT=c GRPC_SERVER_TLS_KEY=k",
	} {
		name, _, _ := strings.Cut(env, "=")
		if _, err := translate(env); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", env, err)
		}
	}
}

func TestAnyLogFormatButJSONIsText(t *testing.T) {
	for value, want := range map[string]string{"JSON": "json", "logfmt": "text", "": "text"} {
		if s, err := Read([]string{"LOG_FORMAT=" + value}); err != nil || s.LogFormat != want {
			t.Errorf("%q: got %q and %v, want %q", value, s.LogFormat, err, want)
		}
	}
}
