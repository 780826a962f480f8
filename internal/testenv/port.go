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
	return loopback(FreePorts(t, 1))
}

// FreePorts reserves n ports in a row as FreeAddr does, and returns the first.
func FreePorts(t testing.TB, n int) int {
	t.Helper()
	start, run := rand.IntN(portCount), 0
	for i := range portCount {
		port := firstPort + (start+i)%portCount
		if port == firstPort {
			run = 0
		}
		if !reserve(t, port) {
			run = 0
		} else if run++; run == n {
			return port - n + 1
		}
	}
	t.Fatalf("no %d free ports in a row from %d to %d", n, firstPort, firstPort+portCount-1)
	return 0
}

func reserve(t testing.TB, port int) bool {
	t.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("weir-test-ports-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, strconv.Itoa(port)), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil || !canListen(loopback(port)) {
		lock.Close()
		return false
	}
	t.Cleanup(func() { lock.Close() })
	return true
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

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
