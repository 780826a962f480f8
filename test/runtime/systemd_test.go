//go:build runtime && linux

package runtime

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// A machine is a container whose first process is systemd.
type machine struct {
	*container
	etc string // the folder that it has as /etc
}

// bootMachine boots the installed systemd, with the files of the Debian package in their places.
//
// The machine borrows /usr, read-only. Of the units there it sees only the journal's,
// and its targets are empty, so it starts none of the host's services.
func bootMachine(t *testing.T) machine {
	t.Helper()
	testenv.Program(t, "systemctl")
	root, usr, etc := systemRoot(t), t.TempDir(), t.TempDir()
	must(t, errors.Join(os.Chmod(usr, 0o755), os.Chmod(etc, 0o755)))
	writeFiles(t, usr, map[string]string{"bin/weir": testenv.ReadFile(t, filepath.Join(weirImage(t).root, "usr/local/bin/weir"))})
	files := map[string]string{
		"passwd":     "root:x:0:0::/root:/bin/sh\n",
		"group":      "root:x:0:\n",
		"os-release": "ID=test\n",
		"machine-id": strings.Repeat("1", 32) + "\n",

		"systemd/journald.conf":            "[Journal]\nReadKMsg=no\n",
		"systemd/system/sysinit.target":    "[Unit]\nDefaultDependencies=no\nWants=systemd-journald.service\nAfter=systemd-journald.service\n",
		"systemd/system/basic.target":      "[Unit]\nRequires=sysinit.target\nAfter=sysinit.target\n",
		"systemd/system/multi-user.target": "[Unit]\nRequires=basic.target\nAfter=basic.target\nAllowIsolate=yes\n",

		"systemd/system/weir.service": testenv.ReadFile(t, "packaging/weir.service"),
		"weir/weir.env":               testenv.ReadFile(t, "packaging/weir.env"),
		"weir/rules/limits.yaml":      testenv.ReadFile(t, "internal/tools/starter/files/rules/limits.yaml"),
		"weir/rules/limits_test.yaml": testenv.ReadFile(t, "internal/tools/starter/files/rules/limits_test.yaml"),
	}
	for _, unit := range []string{"systemd-journald.service", "systemd-journald.socket", "systemd-journald-dev-log.socket"} {
		files["systemd/system/"+unit] = testenv.ReadFile(t, "/usr/lib/systemd/system/"+unit)
	}
	writeFiles(t, etc, files)
	must(t, errors.Join(os.Chmod(usr+"/bin/weir", 0o755), os.Chmod(etc+"/weir/weir.env", 0o600)))

	c := startContainer(t, image{root: root}, containerOptions{
		command: []string{"/usr/lib/systemd/systemd", "--unit=multi-user.target"},
		env: []string{
			defaultPath, "container=test", "SYSTEMD_UNIT_PATH=/etc/systemd/system",
			"SYSTEMD_GENERATOR_PATH=/none", "SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none",
		},
		mounts: []mount{
			{"/usr", "overlay", "overlay", []string{"ro", "lowerdir=" + usr + ":/usr"}},
			{cgroupTree, "cgroup", "cgroup", []string{"rw"}},
			bind(etc, "/etc", "rw"),
			// systemd hands credentials over in a mount that has to spread.
			tmpfs("/run", "mode=755", "shared"),
			tmpfs("/tmp"), tmpfs("/var", "mode=755"), tmpfs("/var/tmp"), tmpfs("/home", "mode=755"),
		},
		// Enough to build a sandbox, and not to set the clock or load a module.
		capabilities: []string{
			"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_DAC_READ_SEARCH", "CAP_FOWNER", "CAP_KILL", "CAP_MKNOD",
			"CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_SYS_PTRACE",
		},
		cgroup: newCgroup(t),
	})
	c.WaitUntil(func() bool { return c.command("systemctl", "is-active", "multi-user.target").Run() == nil })
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := c.command("journalctl", "--lines=60").CombinedOutput() // its error is worth showing too
			t.Logf("the journal:\n%s", journal)
		}
	})
	return machine{c, etc}
}

// newCgroup makes a cgroup below this process's own, for systemd to take as its whole tree.
func newCgroup(t *testing.T) *os.File {
	t.Helper()
	own := regexp.MustCompile(`(?m)^0::(.*)$`).FindStringSubmatch(testenv.ReadFile(t, "/proc/self/cgroup"))
	if own == nil {
		t.Fatal("systemd needs cgroup2 to be mounted")
	}
	dir, err := os.MkdirTemp(filepath.Join(cgroupTree, own[1]), "weir-test")
	must(t, err)
	t.Cleanup(func() {
		// A cgroup's files cannot be removed. They go with its folder, once that has no children.
		var dirs []string
		must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return err
		}))
		for _, path := range slices.Backward(dirs) {
			testenv.Eventually(t, "the removal of "+path, func() bool { return syscall.Rmdir(path) == nil })
		}
	})
	cgroup, err := os.Open(dir)
	must(t, err)
	t.Cleanup(func() { cgroup.Close() })
	return cgroup
}

// show returns a property of weir.service.
func (m machine) show(property string) string {
	m.t.Helper()
	return m.run("systemctl", "show", "--value", "--property", property, "weir")
}

// journal returns what weir.service has logged, and what systemd has said of it.
func (m machine) journal() string {
	m.t.Helper()
	return m.run("journalctl", "--unit", "weir", "--output", "cat")
}

func (m machine) waitForJournal(text string) {
	m.t.Helper()
	testenv.Eventually(m.t, "the journal to have "+text, func() bool { return strings.Contains(m.journal(), text) })
}
