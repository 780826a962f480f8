package outage

import "testing"

func TestReword(t *testing.T) {
	const down = "the control store is unavailable: "
	for _, c := range []struct{ raw, want string }{
		{down + "read tcp 10.0.0.2:51234->10.0.0.7:6379: i/o timeout", down + "10.0.0.7:6379 did not answer in time"},
		{"dial tcp [::1]:6379: connect: connection refused", "[::1]:6379 refuses connections"},
		{"redis: connection pool: failed to dial after 1 attempts: dial tcp 10.0.0.7:6379: connect: no route to host", "10.0.0.7:6379 cannot be reached"},
		{"write tcp 10.0.0.2:1->10.0.0.7:6379: write: broken pipe", "10.0.0.7:6379 closed the connection"},
		{"dial unix /run/redis.sock: connect: no such file or directory", "/run/redis.sock does not exist"},
		{"dial tcp: lookup redis on 10.0.0.1:53: read udp 10.0.0.2:1->10.0.0.1:53: i/o timeout", "the name redis does not resolve"},
		{down + "context deadline exceeded", down + "the server did not answer in time"},
		{down + "timeout: context deadline exceeded", down + "the server did not answer in time"},
		{down + "EOF", down + "the server closed the connection"},
		{`Post "https://eu.example/reports": dial tcp 192.0.2.1:443: i/o timeout`, "192.0.2.1:443 did not answer in time"},
		{
			down + "failed to connect to `user=weir database=weir`:\n\t10.0.0.9:5432 (db): dial error: dial tcp 10.0.0.9:5432: connect: connection refused\n\t10.0.0.9:5432 (db): dial error: EOF",
			down + "10.0.0.9:5432 refuses connections",
		},
		{"not lifted: EOF\nnot recorded: i/o timeout", "not lifted: the server closed the connection\nnot recorded: the server did not answer in time"},
	} {
		if got := Reword(c.raw); got != c.want {
			t.Errorf("%s\nbecame %s\nwant   %s", c.raw, got, c.want)
		}
	}
}

func TestAServersAnswerIsKept(t *testing.T) {
	for _, text := range []string{
		"",
		"limits are not shared: NOAUTH Authentication required.",
		"failed to connect to `user=weir database=weir`: server error: FATAL: password authentication failed (SQLSTATE 28P01)",
		"ERROR: canceling statement due to statement timeout (SQLSTATE 57014)",
	} {
		if got := Reword(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}
