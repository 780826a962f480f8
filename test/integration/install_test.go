package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// On a machine with no package manager, the installer must say what to do.
func TestInstallerNamesWhatIsMissing(t *testing.T) {
	root := t.TempDir()
	bin := filepath.Join(root, "bin")
	if err := os.Mkdir(bin, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"awk", "dirname", "mkdir", "uname", "curl"} {
		if err := os.Symlink(testenv.Program(t, name), filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	script := filepath.Join(bin, "install-tools")
	testenv.WriteFile(t, script, testenv.ReadFile(t, "scripts/install-tools"))

	for _, c := range []struct {
		name string
		code int
		says string
	}{
		{"curl", 0, ""},
		{"redis-server", 1, "sudo apt-get install redis-server"},
		{"test", 1, "MISSING: envoy"},
		{"lint", 1, "conda-forge's golangci-lint"},
		{"no-such-program", 2, "neither a program nor a target"},
	} {
		cmd := exec.Command("bash", script, c.name)
		cmd.Env = []string{"PATH=" + bin}
		output, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(output), c.says) {
			t.Errorf("install-tools %s: exit %d, want %d and %q in:\n%s", c.name, code, c.code, c.says, output)
		}
	}
}
