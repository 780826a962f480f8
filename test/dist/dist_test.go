//go:build dist

// Package dist installs what `make dist` built, outside the checkout and
// without changing the machine. `make test-dist` runs it.
package dist

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestChecksumsCoverEveryPlatform(t *testing.T) {
	checked := run(t, filepath.Join(testenv.Root(), "dist"), testenv.Program(t, "sha256sum"), "--check", "checksums.txt")
	for _, ending := range []string{
		"linux_amd64.tar.gz", "linux_arm64.tar.gz", "darwin_amd64.tar.gz", "darwin_arm64.tar.gz", "amd64.deb", "arm64.deb",
	} {
		wantText(t, checked, filepath.Base(artifact(t, ending))+": OK")
	}
}

func TestArchive(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, "tar", "-xzf", artifact(t, runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"))
	weir := filepath.Join(dir, "weir")
	wantText(t, run(t, dir, weir, "version"), "weir v"+version(t)+" ")
	wantText(t, testenv.ReadFile(t, filepath.Join(dir, "LICENSE")), "Apache License")
	run(t, dir, weir, "init")
	wantLimiting(t, command(dir, weir, "serve"))
}

// The clone holds the last commit, not the edits made since.
func TestClone(t *testing.T) {
	install := regexp.MustCompile(`go install [\w./]+`).FindString(testenv.ReadFile(t, "README.md"))
	if install == "" {
		t.Fatal("the README has no go install command")
	}
	clone, dir := t.TempDir(), t.TempDir()
	run(t, clone, "git", "clone", "--quiet", "file://"+testenv.Root(), ".")
	// The release's settings let Go reuse what make dist has just compiled.
	run(t, clone, "env", "GOBIN="+dir, "CGO_ENABLED=0", "GOFLAGS=-trimpath", "sh", "-c", install)
	// Go names a tagged commit by its tag, and any other by 12 digits.
	name := run(t, clone, "sh", "-c", "git describe --tags --exact-match 2>/dev/null || git rev-parse --short=12 HEAD")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}

	weir := filepath.Join(dir, "weir")
	wantText(t, run(t, dir, weir, "version"), name)
	run(t, dir, weir, "init")
	wantLimiting(t, command(dir, weir, "serve"))
}

// wantLimiting starts a server of the starter rules on free ports, and spends one key's 100 a minute.
func wantLimiting(t *testing.T, serve *exec.Cmd) {
	t.Helper()
	addr := testenv.FreeAddr(t)
	serve.Env = append(serve.Env, "WEIR_HTTP="+addr, "WEIR_GRPC="+testenv.FreeAddr(t), "WEIR_ADMIN="+testenv.FreeAddr(t))
	testenv.Start(t, serve).WaitForOK("http://" + addr + "/readyz")

	ask := func(key string) int {
		body := fmt.Sprintf(`{"domain": "api", "hitsAddend": 100, "descriptors": [{"entries": [{"key": "api_key", "value": %q}]}]}`, key)
		response, err := http.Post("http://"+addr+"/json", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	if got, want := [3]int{ask("ann"), ask("ann"), ask("bob")}, [3]int{200, 429, 200}; got != want {
		t.Errorf("a key twice and then another got %v, want %v", got, want)
	}
}

func version(t *testing.T) string {
	t.Helper()
	version := os.Getenv("DIST_VERSION")
	if version == "" {
		t.Fatal("DIST_VERSION is not set: run make test-dist")
	}
	return version
}

func artifact(t *testing.T, ending string) string {
	t.Helper()
	return filepath.Join(testenv.Root(), "dist", "weir_"+version(t)+"_"+ending)
}

func command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, testenv.Environ()
	return cmd
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	output, err := command(dir, program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("no %q in:\n%s", want, got)
	}
}
