package integration

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// The library page's program, in a module of its own.
func TestASeparateModuleLimitsWithTheLibrary(t *testing.T) {
	t.Parallel()
	_, program, _ := strings.Cut(testenv.ReadFile(t, "docs/library.md"), "```go\n")
	program, _, _ = strings.Cut(program, "```")
	dir, addr := t.TempDir(), testenv.FreeAddr(t)
	testenv.WriteFile(t, filepath.Join(dir, "main.go"), strings.Replace(program, "127.0.0.1:8000", addr, 1))
	for _, args := range [][]string{
		{"mod", "init", "example.com/hello"},
		{"mod", "edit", "-replace", "github.com/weir-ratelimit/weir=" + testenv.Root()},
		{"mod", "tidy"},
		{"build", "-o", "hello"},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, output)
		}
	}
	cmd := exec.Command(filepath.Join(dir, "hello"))
	cmd.Env = testenv.Environ("REDIS_URL=" + testenv.StartRedis(t).URL)
	testenv.Start(t, cmd).WaitForOK("http://" + addr)
	expect(t, testenv.Get(t, "http://"+addr), http.StatusOK)
	expect(t, testenv.Get(t, "http://"+addr), http.StatusTooManyRequests, "X-RateLimit-Limit", "2")
}
