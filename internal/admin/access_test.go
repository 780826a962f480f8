package admin_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin"
	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

func (r *rig) page(path string, headers ...string) testenv.Response {
	r.t.Helper()
	return send(r.t, http.DefaultClient, http.MethodGet, "http://"+r.at.Admin+path, "", headers...)
}

func TestWithoutTokensOnlyLocalPagesAreServed(t *testing.T) {
	r := start(t, config(t, server.AdminConfig{}))
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Host", "localhost:9", 200},
		{"Host", "[::1]:9", 200},
		{"Host", "localhost.example.test", 403},
		{"Origin", "http://" + r.at.Admin, 200},
		{"Origin", "http://127.0.0.1:9", 403},
		{"Origin", "null", 403},
		{"Sec-Fetch-Site", "same-origin", 200},
		{"Sec-Fetch-Site", "cross-site", 403},
	} {
		for _, path := range []string{"/api/v1/whoami", "/debug/pprof/"} {
			got := r.page(path, c.header, c.value)
			equal(t, path+" with "+c.value, got.Status, c.status)
			equal(t, "caching", got.Header.Get("Cache-Control"), "no-store")
		}
	}
	equal(t, "a link to the console", r.page("/", "Sec-Fetch-Site", "cross-site").Status, 200)
	r.call(415, "POST /clients/lookup", `{"descriptors":["a=b"]}`, "Content-Type", "text/plain")
}

func TestWithoutTokensAnOpenAddressIsRefused(t *testing.T) {
	cfg := config(t, server.AdminConfig{})
	cfg.Listen.GRPC = "" // nothing is bound even if the check lets the address through
	for _, cfg.Listen.Admin = range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := server.New(cfg); err == nil || !strings.Contains(err.Error(), "--admin-tokens") {
			t.Errorf("%s: got %v", cfg.Listen.Admin, err)
		}
	}
}

func TestTokens(t *testing.T) {
	const writer, reader, later = secret + "w", secret + "r", secret + "l"
	file := filepath.Join(t.TempDir(), "tokens")
	testenv.WriteFile(t, file, "ann read-write "+writer+"\r\nwall read-only "+reader)
	r := start(t, config(t, server.AdminConfig{Tokens: file}))
	routes, writes := admin.Routes()
	for route := range routes {
		r.call(401, route, "{}")
		r.call(401, route, "{}", bearer(secret)...)
	}
	equal(t, "routes that write", len(writes), 8)
	for _, route := range writes {
		contains(t, r.call(403, route, "{}", bearer(reader)...), "read-only")
	}
	r.call(200, "POST /clients/lookup", `{"descriptors":["a=b"]}`, bearer(reader)...)
	r.call(200, "POST /clients/reset", `{"descriptors":["tenant=a"],"reason":"r"}`, bearer(writer)...)
	contains(t, r.call(200, "GET /audit", "", append(bearer(reader), "Host", "weir.example.test")...), `"author":"ann"`)
	equal(t, "the console", r.page("/").Status, 200)
	equal(t, "pprof without a token", r.page("/debug/pprof/heap").Status, 401)
	equal(t, "pprof", r.page("/debug/pprof/heap", bearer(reader)...).Status, 200)

	testenv.WriteFile(t, file, "half a")
	r.call(200, "GET /whoami", "", bearer(writer)...)
	testenv.WriteFile(t, file, "bob read-write "+later)
	r.call(401, "GET /whoami", "", bearer(writer)...)
	contains(t, r.call(200, "GET /whoami", "", bearer(later)...), `"name":"bob"`)
	testenv.WriteFile(t, file, "")
	r.call(401, "GET /whoami", "", bearer(later)...)
}

func TestABadTokensFileIsNamedButNotQuoted(t *testing.T) {
	file := filepath.Join(t.TempDir(), "tokens")
	for text, want := range map[string]string{
		"# nobody":          "holds no token",
		"\n" + secret:       "tokens:2: write NAME",
		"ann all " + secret: "read-write",
		"ann read-only x":   "at least 16",
		"a read-only " + secret + "\nb read-write " + secret: "same token",
	} {
		testenv.WriteFile(t, file, text)
		_, err := server.New(config(t, server.AdminConfig{Tokens: file}))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q and no token", err, want)
		}
	}
}

func TestTLS(t *testing.T) {
	ca := testenv.NewCA(t)
	cert := ca.Server()
	r := start(t, config(t, server.AdminConfig{Cert: cert.CertFile, Key: cert.KeyFile}))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool()}, ForceAttemptHTTP2: true}}
	equal(t, "with TLS", send(t, client, http.MethodGet, "https://"+r.at.Admin+"/api/v1/whoami", "").Status, 200)
	equal(t, "without", r.page("/api/v1/whoami").Status, 400)
}

func TestUnixSocket(t *testing.T) {
	cfg, socket := config(t, server.AdminConfig{}), filepath.Join(t.TempDir(), "s")
	cfg.Listen.Admin = "unix://" + socket
	start(t, cfg)
	client := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}
	equal(t, "status", send(t, client, http.MethodGet, "http://weir/api/v1/whoami", "").Status, 200)
}
