//go:build cluster

package deploy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// startProvider stands in for an identity provider. It signs in whoever is named in the header X-Test-Person, and puts them in no group.
func startProvider(t *testing.T) (flags string) {
	mux := http.NewServeMux()
	mux.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		back := url.Values{"code": {r.Header.Get("X-Test-Person")}, "state": {r.FormValue("state")}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"access_token": %q}`, r.FormValue("code"))
	})
	mux.HandleFunc("/user", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"email": %q}`, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	})
	provider := httptest.NewServer(mux)
	t.Cleanup(provider.Close)
	return fmt.Sprintf("--provider=keycloak,--login-url=%s/login,--redeem-url=%[1]s/token,--validate-url=%[1]s/user,--profile-url=%[1]s/user", provider.URL)
}

// A real oauth2-proxy runs with the chart's arguments. Each browser also claims to be a writer, in headers of its own.
func TestClusterSignInNamesThePerson(t *testing.T) {
	m := append(render(t, shippedRules, "--set=admin.enabled=true,admin.tokensSecret.name=tokens,admin.writers={lead@example.com,group:oncall}",
		"--set=admin.signIn.enabled=true,admin.signIn.secret=sso",
		"--set=admin.signIn.args={"+startProvider(t)+",--email-domain=example.com,--cookie-secure=false}"), adminTokens())
	p, addr := newPod(t, m, "weir"), testenv.FreeAddr(t)
	p.start(m, nil)

	proxy, container := exec.Command(testenv.Program(t, "oauth2-proxy")), m.find(t, "Deployment", "weir-sign-in").Spec.Template.Spec.Containers[0]
	for _, arg := range container.Args {
		proxy.Args = append(proxy.Args, strings.NewReplacer(":4180", addr, "weir-admin:6070", p.addr("admin")).Replace(arg))
	}
	proxy.Env = []string{
		"OAUTH2_PROXY_CLIENT_ID=weir", "OAUTH2_PROXY_CLIENT_SECRET=unused", "OAUTH2_PROXY_COOKIE_SECRET=" + strings.Repeat("c", 32),
		"OAUTH2_PROXY_BASIC_AUTH_PASSWORD=" + proxyToken,
	}
	testenv.Start(t, proxy).WaitForOK("http://" + addr + container.Readiness.Get.Path)

	reset := func(user string) (status int, body string) {
		jar, _ := cookiejar.New(nil)
		browser := &http.Client{Jar: jar}
		start, _ := http.NewRequest(http.MethodGet, "http://"+addr+"/oauth2/start", nil)
		start.Header.Set("X-Test-Person", user)
		page, err := browser.Do(start)
		if err != nil {
			t.Fatal(err)
		}
		page.Body.Close()
		request, _ := http.NewRequest(http.MethodPost, "http://"+addr+"/api/v1/clients/reset", strings.NewReader(`{"descriptors":["api_key=k"],"reason":"a test"}`))
		request.Header = http.Header{"Content-Type": {"application/json"}, "X-Forwarded-User": {"lead@example.com"}, "X-Forwarded-Groups": {"oncall"}}
		answer, err := browser.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		text, _ := io.ReadAll(answer.Body)
		return answer.StatusCode, string(text)
	}
	for user, want := range map[string]int{"stranger@example.org": http.StatusUnauthorized, "guest@example.com": http.StatusForbidden, "lead@example.com": http.StatusOK} {
		if status, body := reset(user); status != want {
			t.Errorf("%s got %d, want %d: %s", user, status, want, body)
		}
	}
	if audit := testenv.Get(t, p.url("admin", "/api/v1/audit"), "Authorization", "Bearer "+adminToken).Body; !strings.Contains(audit, `"author":"lead@example.com via sso"`) {
		t.Errorf("the audit log has %s", audit)
	}
}
