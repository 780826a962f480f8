package mask

import "testing"

func TestWhatIsShown(t *testing.T) {
	const secret = "sk_live_0123456789abcdef"
	for _, tt := range []struct{ key, value, public, reviewed string }{
		{"api_key", secret, "", "sk_liv..."},
		{"api_key", "abc", "", "..."},
		{"api_key", "sk_pro_*", "", "sk_pro_*"},
		{"api_key", secret + "*", "", "sk_liv..."},
		{"ip", "10.0.0.0/8", "", "10.0.0.0/8"},
		{"prototype", "abcd", "", "a..."},
		{":Method", "GET", "GET", "GET"},
		{"x-plan", "pro\r\n", "pro__", "pro__"},
		{"path", "/hooks/" + secret + "/run", "/hooks/sk_liv.../run", "/hooks/sk_liv.../run"},
		{"path", "/a?key=k", "/a?...", "/a?..."},
		{"path", "/shop.orders.v1.OrderService/Get", "/shop.orders.v1.OrderService/Get", "/shop.orders.v1.OrderService/Get"},
	} {
		public, ok := Public(tt.key, tt.value)
		if reviewed := Value(tt.key, tt.value); public != tt.public || ok != (public != "") || reviewed != tt.reviewed {
			t.Errorf("%s=%q shows as %q (%t) and %q, want %q and %q", tt.key, tt.value, public, ok, reviewed, tt.public, tt.reviewed)
		}
	}
}
