package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
)

// These ports lie below the kernel's ephemeral range, so neither an outgoing
// connection nor a listener on port 0 takes one while its server restarts.
const (
	firstPort = 21000
	portCount = 5000
)

// FreeAddr returns a loopback host:port that is this test's until it ends.
// A file lock keeps test processes that run side by side from sharing one.
func FreeAddr(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("weir-test-ports-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	start := rand.IntN(portCount)
	for i := range portCount {
		port := strconv.Itoa(firstPort + (start+i)%portCount)
		lock, err := os.OpenFile(filepath.Join(dir, port), os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		addr := net.JoinHostPort("127.0.0.1", port)
		if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && canListen(addr) {
			t.Cleanup(func() { lock.Close() })
			return addr
		}
		lock.Close()
	}
	t.Fatalf("no free port from %d to %d", firstPort, firstPort+portCount-1)
	return ""
}

func canListen(addr string) bool {
	if runtime.GOOS == "linux" { // elsewhere net.Listen takes this lock itself
		// A child forked meanwhile would hold the socket open until it execs.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return false
	}
	listener.Close()
	return true
}

// Port returns the port of a host:port.
func Port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
