package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
)

// WeirBinary returns the path of the weir binary, built once for each test
// process, with the race detector if the test has it.
func WeirBinary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	if err != nil {
		t.Fatalf("building weir: %v", err)
	}
	return path
}

var buildOnce = sync.OnceValues(build)

// build always writes to the same place, so that an unchanged binary is not
// linked again and no temporary folder is left behind.
func build() (string, error) {
	if err := dependOnSources(); err != nil {
		return "", err
	}
	dir, args := filepath.Join(Root(), "bin", "test"), []string{"build", "-buildvcs=false"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		dir, args = dir+"-race", append(args, "-race")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}

	path := filepath.Join(dir, "weir")
	cmd := exec.Command("go", append(args, "-o", path, "./cmd/weir")...)
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
}

// dependOnSources lists the source folders. go test notes what a test reads,
// and so will not reuse a cached result once the binary's code has changed.
func dependOnSources() error {
	for _, dir := range []string{"cmd", "internal", "pkg"} {
		err := filepath.WalkDir(filepath.Join(Root(), dir), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	_, err := os.Stat(filepath.Join(Root(), "go.mod"))
	return err
}
