package adminclient

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
)

func TestParseAddress(t *testing.T) {
	for _, c := range []struct {
		address string
		secure  bool
		want    string // the URL and the socket, or nothing for an error
	}{
		{"127.0.0.1:6070", false, "http://127.0.0.1:6070"},
		{"weir:6070", true, "https://weir:6070"},
		{"https://weir/admin", false, "https://weir/admin"},
		{":6070", false, "http://localhost:6070"},
		{"[::]:6070", false, "http://localhost:6070"},
		{"unix:///run/weir.sock", false, "http://localhost /run/weir.sock"},
		{"http://weir:6070", true, ""},
		{"https://ann:hunter2@weir", false, ""},
		{"redis://weir", false, ""},
		{"unix://", false, ""},
		{"", false, ""},
	} {
		base, socket, err := parseAddress(c.address, c.secure)
		got := ""
		if err == nil {
			got = strings.TrimSpace(base.String() + " " + socket)
		} else if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error shows the password: %v", err)
		}
		if got != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.address, got, err, c.want)
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token went elsewhere") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	c, err := New(Config{Address: server.URL, Token: "secret"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Search[wire.Identity](t.Context(), c, "/whoami", nil, ""); err == nil || !strings.Contains(err.Error(), "answered 307") {
		t.Errorf("got %v", err)
	}
}
