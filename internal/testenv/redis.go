package testenv

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// Redis is a redis-server that saves nothing.
type Redis struct {
	Addr string // host:port
	URL  string // redis://host:port

	t       testing.TB
	args    []string
	process *Process
}

// StartRedis starts an empty Redis. args are further redis-server arguments.
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	addr := FreeAddr(t)
	r := &Redis{Addr: addr, URL: "redis://" + addr, t: t, args: args}
	r.start()
	return r
}

func (r *Redis) start() {
	r.t.Helper()
	args := []string{"--bind", "127.0.0.1", "--port", Port(r.Addr), "--dir", r.t.TempDir(), "--save", ""}
	r.process = Start(r.t, exec.Command(Program(r.t, "redis-server"), append(args, r.args...)...))
	// Unlike a PING, the log works whatever password or TLS the arguments ask for.
	r.process.WaitUntil(func() bool {
		return strings.Contains(strings.ToLower(r.process.Logs()), "ready to accept connections")
	})
}

// Kill ends Redis as a crash would: connections break, and new ones are refused.
func (r *Redis) Kill() { r.process.Kill() }

// Freeze stops Redis as a hang would: connections stay open, and get no answer.
func (r *Redis) Freeze() { r.process.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen Redis go on, with its data.
func (r *Redis) Thaw() { r.process.Signal(syscall.SIGCONT) }

// Restart kills Redis if it runs, and starts an empty one on the same port.
func (r *Redis) Restart() {
	r.t.Helper()
	r.Kill()
	r.start()
}
