package admin_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

// secret is in every key, and must be in no answer.
const secret = "sk_live_0123456789"

const testRules = `domain: api
matching: hierarchical
tiers: {from: api_key, default: free, members: {free: [in_the_files]}}
descriptors:
  - key: tier
    descriptors:
      - key: api_key
        rate_limit:
          - {name: daily, rate: 2/day, penalty: {after: 5, within: 1h, ban: 1h, max_ban: 2h}}
          - {name: trial, rate: 1/day, shadow_mode: true}
        descriptors: [{key: endpoint, value: /export, cost: 1}]
  - key: tier
    value: pro
    descriptors: [{key: api_key, rate_limit: 100/day}]
  - key: tenant
    rate_limit: {name: yearly, rate: 10/year, algorithm: fixed_window}
  - {key: file, value: /files/*, share_threshold: true, rate_limit: 1/day}
`

// A rig is a whole server. It holds every answer to the OpenAPI document.
type rig struct {
	t      testing.TB
	at     server.Addresses
	rules  string
	doc    *openAPI
	served map[string]bool // the routes that have answered 200
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func config(t testing.TB, access server.AdminConfig) server.Config {
	const anyPort = "127.0.0.1:0"
	log, _ := test.NewNullLogger()
	cfg := server.Config{
		Rules: filepath.Join(t.TempDir(), "api.yaml"), Admin: access, TenantKey: "tenant", Log: log,
		Listen: server.Addresses{GRPC: anyPort, HTTP: anyPort, Admin: anyPort},
	}
	testenv.WriteFile(t, cfg.Rules, testRules)
	return cfg
}

func start(t testing.TB, cfg server.Config) *rig {
	t.Helper()
	s, err := server.New(cfg)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	t.Cleanup(func() { cancel(); must(t, <-done) })
	return &rig{t, s.Addresses(), cfg.Rules, readDocument(t), map[string]bool{}}
}

// send makes a request, with headers given as name, value, name, value.
func send(t testing.TB, client *http.Client, method, address, body string, headers ...string) testenv.Response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	must(t, err)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	response, err := client.Do(req)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return testenv.Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// call calls "METHOD /path?query", and expects a status. KEY in the body stands for the secret.
func (r *rig) call(status int, route, body string, headers ...string) string {
	r.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	body = strings.ReplaceAll(body, "KEY", secret)
	got := send(r.t, http.DefaultClient, method, "http://"+r.at.Admin+wire.Prefix+path, body, headers...)
	if got.Status != status || strings.Contains(got.Body, secret) && (path != "/clients/reveal" || status != http.StatusOK) {
		r.t.Fatalf("%s: %d %s; want %d, and no key in full", route, got.Status, got.Body, status)
	}
	route, _, _ = strings.Cut(route, "?")
	r.served[route] = r.served[route] || status == http.StatusOK
	r.doc.check(r.t, route, body, got)
	return got.Body
}

func ok[T any](r *rig, route, body string) (answer T) {
	r.t.Helper()
	must(r.t, json.Unmarshal([]byte(r.call(http.StatusOK, route, body)), &answer))
	return answer
}

// spend makes n real checks of one entry, and returns how many passed.
func (r *rig) spend(n int, key, value string) (passed int) {
	r.t.Helper()
	body := `{"domain":"api","descriptors":[{"entries":[{"key":"` + key + `","value":"` + value + `"}]}]}`
	for range n {
		if send(r.t, http.DefaultClient, http.MethodPost, "http://"+r.at.HTTP+"/json", body).Status == http.StatusOK {
			passed++
		}
	}
	return passed
}

func (r *rig) lookUp(descriptor string) wire.Lookup {
	r.t.Helper()
	return ok[wire.Lookup](r, "POST /clients/lookup", `{"descriptors":["`+descriptor+`"]}`)
}

// search reads a list, or the rows of it that text finds.
func search[T any](r *rig, path, text string) (answer T) {
	r.t.Helper()
	header := url.PathEscape(strings.ReplaceAll(text, "KEY", secret))
	must(r.t, json.Unmarshal([]byte(r.call(http.StatusOK, "GET "+path, "", wire.SearchHeader, header)), &answer))
	return answer
}

func (r *rig) reveal(client string) string {
	r.t.Helper()
	return ok[wire.Revealed](r, "POST /clients/reveal", `{"reason":"a ticket",`+client+`}`).Descriptor
}

func (r *rig) add(entries string) []wire.Entry {
	r.t.Helper()
	return ok[wire.Entries](r, "POST /entries", `{"reason":"a test","entries":[`+entries+`]}`).Entries
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %s", part, text)
		}
	}
}
