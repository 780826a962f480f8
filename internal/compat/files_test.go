package compat

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

// load returns the source that the variables describe, and its first rules.
func load(t *testing.T, env ...string) (server.RuleSource, *rules.Set) {
	t.Helper()
	s, err := Read(append(env, "DISABLE_STATS=true"))
	must(t, err)
	log, _ := test.NewNullLogger()
	cfg := server.Config{Log: log}
	must(t, errors.Join(s.Apply(&cfg), s.Finish(&cfg)))
	set, err := cfg.Source.Load()
	must(t, err)
	return cfg.Source, set
}

func domains(set *rules.Set) string {
	var names []string
	for _, d := range set.Domains() {
		names = append(names, d.Name)
	}
	return strings.Join(names, " ")
}

func TestVariablesChooseTheFiles(t *testing.T) {
	root := t.TempDir()
	write(t, filepath.Join(root, "a/config/deep/no-extension"), "domain: a")
	write(t, filepath.Join(root, "a/config/.dot"), "domain: dot")
	write(t, filepath.Join(root, "a/config/..old/r.yaml"), "domain: old")
	write(t, filepath.Join(root, "a/config.yaml"), "domain: beside")
	write(t, filepath.Join(root, "b/r.yaml"), "domain: b")
	for env, want := range map[string]string{
		"RUNTIME_SUBDIRECTORY=a": "a beside dot",
		"RUNTIME_SUBDIRECTORY=a RUNTIME_WATCH_ROOT=false RUNTIME_IGNOREDOTFILES=true": "a",
		"RUNTIME_SUBDIRECTORY=b RUNTIME_WATCH_ROOT=false RUNTIME_APPDIRECTORY=":       "b",
	} {
		if _, set := load(t, append(strings.Fields(env), "RUNTIME_ROOT="+root)...); domains(set) != want {
			t.Errorf("%s: got %q, want %q", env, domains(set), want)
		}
	}
}

func TestSwappingTheRootLinkReloads(t *testing.T) {
	folder := t.TempDir()
	root, next := filepath.Join(folder, "current"), filepath.Join(folder, "next")
	publish := func(version string) {
		write(t, filepath.Join(folder, version, "rl/config/r.yaml"), "domain: "+version)
		must(t, errors.Join(os.Symlink(version, next), os.Rename(next, root)))
	}
	publish("v1")
	source, _ := load(t, "RUNTIME_ROOT="+root, "RUNTIME_SUBDIRECTORY=rl")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var seen []string
	publish("v2")
	source.Watch(ctx, func(set *rules.Set, err error) {
		if err != nil {
			t.Error(err)
			cancel()
		} else if seen = append(seen, domains(set)); len(seen) == 1 {
			publish("v3")
		} else {
			cancel()
		}
	})
	if got := strings.Join(seen, " "); got != "v2 v3" {
		t.Errorf("got the versions %q, want v2 v3", got)
	}
}

func TestTheDebugPortListsLimitsAndKeepsSecrets(t *testing.T) {
	root := t.TempDir()
	write(t, filepath.Join(root, "config/r.yaml"), `domain: t
descriptors:
  - {key: api_key, value: sk_live_123456789, rate_limit: {unit: month, requests_per_unit: 9}}
  - key: plan
    value: staff
    shadow_mode: true
    rate_limit: {unlimited: true}
    descriptors: [{key: path, quota_mode: true, rate_limit: {unit: week, requests_per_unit: 4000000000}}]
`)
	_, set := load(t, "RUNTIME_ROOT="+root)
	get := func(path string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		debugRoutes(func() *rules.Set { return set }, nil).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		return w
	}
	const want = `t.api_key_sk_l...: unit=MONTH requests_per_unit=9, shadow_mode: false, quota_mode: false
t.plan_staff: unit=UNKNOWN requests_per_unit=0, shadow_mode: true, quota_mode: false
t.plan_staff.path: unit=WEEK requests_per_unit=4000000000, shadow_mode: false, quota_mode: true
`
	if got := get("/rlconfig").Body.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got := get("/debug/pprof/").Code; got != http.StatusForbidden { // a test request is not from loopback
		t.Errorf("profiles: got status %d", got)
	}
}
