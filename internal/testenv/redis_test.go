package testenv

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

// ask returns the first line of Redis's reply, or "" if none comes within wait.
func ask(r *Redis, command string, wait time.Duration) string {
	conn, err := net.Dial("tcp", r.Addr)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(wait))
	fmt.Fprintf(conn, "%s\r\n", command)
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(line)
}

func TestRedisOutages(t *testing.T) {
	r := StartRedis(t)
	expect := func(command, want string) {
		t.Helper()
		if got := ask(r, command, patience); got != want {
			t.Fatalf("%s = %q, want %q", command, got, want)
		}
	}
	expect("INCR n", ":1")
	r.Freeze()
	Eventually(t, "silence", func() bool { return ask(r, "PING", 100*time.Millisecond) == "" })
	r.Thaw()
	expect("INCR n", ":2")
	r.Kill()
	expect("PING", "")
	r.Restart()
	expect("INCR n", ":1")
}
