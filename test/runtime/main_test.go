//go:build runtime && linux

// Package runtime runs what is shipped around the binary: the image, the compose
// file, the systemd unit, the dashboard and the alerts. `make test-runtime` runs it.
//
// The tests have a network, mounts and processes of their own, which takes root.
// So they use the shipped addresses as they are, reach nothing outside, and leave
// nothing running or mounted. They share those addresses, so none is parallel.
package runtime

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// isolatedName is the name under which the test binary runs in its namespaces.
const isolatedName = "runtime.test (isolated)"

const cgroupTree = "/sys/fs/cgroup"

func TestMain(m *testing.M) {
	if os.Args[0] != isolatedName {
		exitOn(runIsolated())
		return
	}
	// crun looks its children up in /proc, which still shows the outer process IDs.
	exitOn(unix.Mount("proc", "/proc", "proc", 0, ""))
	// crun does not support a mix of cgroup versions. A system with one has its cgroup2 tree here.
	if _, err := os.Stat(cgroupTree + "/unified/cgroup.procs"); err == nil {
		exitOn(unix.Mount(cgroupTree+"/unified", cgroupTree, "", unix.MS_BIND, ""))
	}
	exitOn(raiseLoopback())
	m.Run()
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "test/runtime:", err)
		os.Exit(1)
	}
}

// runIsolated runs this binary again in new namespaces, and waits for it.
func runIsolated() error {
	if os.Geteuid() != 0 {
		return fmt.Errorf("these tests make namespaces and containers, so they need root and not user %d", os.Geteuid())
	}
	// The builds inside have no network.
	download := exec.Command("go", "mod", "download")
	download.Dir = testenv.Root()
	if output, err := download.CombinedOutput(); err != nil {
		return fmt.Errorf("go mod download: %w\n%s", err, output)
	}
	temp, err := os.MkdirTemp("", "weir")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	// Ctrl-C ends the inner process, and this one stays to remove the folder.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)

	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Args[0], cmd.Env = isolatedName, append(os.Environ(), "TMPDIR="+temp)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		// Given here, Go also keeps the new mounts from spreading to the parent.
		Unshareflags: syscall.CLONE_NEWNS,
		Pdeathsig:    syscall.SIGKILL,
	}
	return cmd.Run()
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
