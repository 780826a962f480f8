package admin_test

import (
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin"
	"github.com/weir-ratelimit/weir/internal/server"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestOnlyAProxyThatProvesItselfNamesPeople(t *testing.T) {
	const proxy, reader, reset = secret + "p", secret + "r", `{"descriptors":["tenant=a"],"reason":"r"}`
	file := filepath.Join(t.TempDir(), "tokens")
	testenv.WriteFile(t, file, "sso proxy "+proxy+"\nwall read-only "+reader)
	signIn := admin.SignIn{UserHeader: "X-User", GroupsHeader: "X-Groups", Writers: []string{"lead@example.com", "group:oncall"}}
	r := start(t, config(t, server.AdminConfig{Tokens: file, SignIn: signIn}))
	basic := func(user, password string) []string {
		return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}
	}
	for _, c := range []struct {
		status  int
		headers []string
	}{
		{401, []string{"X-User", "lead@example.com"}},
		{401, basic("lead@example.com", secret)},
		{401, basic("lead@example.com", reader)},
		{403, append(bearer(reader), "X-User", "lead@example.com", "X-Groups", "oncall")},
		{403, bearer(proxy)},
		{403, append(bearer(proxy), "X-User", "lead@example.com, dev@example.com")},
		{403, append(bearer(proxy), "X-User", "group:oncall", "X-Groups", "oncall-alumni")},
		{403, append(basic("dev@example.com", proxy), "X-User", "lead@example.com")},
		{403, append(basic("lead@example.com", proxy), "Sec-Fetch-Site", "same-site")},
		{200, basic("lead@example.com", proxy)},
		{200, append(bearer(proxy), "X-User", "dev@example.com", "X-Groups", "all, oncall")},
	} {
		r.call(c.status, "POST /clients/reset", reset, c.headers...)
	}
	contains(t, r.call(200, "GET /audit", "", basic("guest@example.com", proxy)...), `"author":"dev@example.com via sso"`, `"author":"lead@example.com via sso"`)
	contains(t, r.call(403, "POST /clients/reset", reset, basic("guest@example.com", proxy)...), "--admin-writers")
	contains(t, r.call(200, "GET /whoami", "", append(bearer(reader), "X-User", "lead@example.com")...), `"name":"wall"`)

	if _, err := server.New(config(t, server.AdminConfig{SignIn: signIn})); err == nil || !strings.Contains(err.Error(), "--admin-tokens") {
		t.Errorf("writers without tokens gave %v", err)
	}
}
