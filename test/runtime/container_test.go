//go:build runtime && linux

package runtime

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// An image is a root file system, with the settings that an engine would read.
type image struct {
	root                 string
	User, WorkingDir     string
	Env, Entrypoint, Cmd []string
	ExposedPorts         map[string]struct{}
}

type mount struct {
	Destination string   `json:"destination"`
	Type        string   `json:"type"`
	Source      string   `json:"source"`
	Options     []string `json:"options,omitempty"`
}

func bind(source, destination, mode string) mount {
	return mount{destination, "bind", source, []string{"bind", mode}}
}

func tmpfs(destination string, options ...string) mount {
	return mount{destination, "tmpfs", "tmpfs", options}
}

// containerOptions are the like of docker run's flags.
type containerOptions struct {
	entrypoint, command []string
	user                string
	env                 []string
	mounts              []mount
	capabilities        []string
	cgroup              *os.File // a folder of the cgroup tree to start in
}

// A container runs under crun, with a read-only root, in the tests' network.
type container struct {
	*testenv.Process
	t     *testing.T
	state string
}

const containerName = "test"

func startContainer(t *testing.T, from image, options containerOptions) *container {
	t.Helper()
	// As in Docker, another entry point drops the image's command too.
	if options.entrypoint != nil {
		from.Entrypoint, from.Cmd = options.entrypoint, nil
	}
	if options.command != nil {
		from.Cmd = options.command
	}
	var uid, gid int
	if _, err := fmt.Sscanf(cmp.Or(options.user, from.User, "0:0"), "%d:%d", &uid, &gid); err != nil {
		t.Fatalf("this test needs a user as UID:GID: %v", err)
	}
	type object = map[string]any
	capabilities := append([]string{}, options.capabilities...)
	spec, err := json.Marshal(object{
		"ociVersion": "1.0.0",
		"root":       object{"path": from.root, "readonly": true},
		"process": object{
			"args":            append(append([]string{}, from.Entrypoint...), from.Cmd...),
			"env":             append(append([]string{}, from.Env...), options.env...),
			"cwd":             cmp.Or(from.WorkingDir, "/"),
			"user":            object{"uid": uid, "gid": gid},
			"capabilities":    object{"bounding": capabilities, "effective": capabilities, "permitted": capabilities},
			"noNewPrivileges": len(capabilities) == 0,
		},
		"mounts": append([]mount{
			{"/proc", "proc", "proc", nil},
			{"/sys", "sysfs", "sysfs", []string{"ro"}},
			tmpfs("/dev", "mode=755"),
			{"/dev/pts", "devpts", "devpts", []string{"newinstance", "ptmxmode=0666"}},
			tmpfs("/dev/shm"),
		}, options.mounts...),
		"linux": object{
			"namespaces":    []object{{"type": "pid"}, {"type": "mount"}, {"type": "ipc"}, {"type": "uts"}, {"type": "cgroup"}},
			"readonlyPaths": []string{"/proc/sys", "/proc/sysrq-trigger"},
		},
	})
	must(t, err)
	bundle := t.TempDir()
	testenv.WriteFile(t, filepath.Join(bundle, "config.json"), string(spec))

	c := &container{t: t, state: t.TempDir()}
	run := c.crun("run", "--bundle", bundle, containerName)
	if options.cgroup != nil {
		run.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(options.cgroup.Fd())}
	}
	c.Process = testenv.Start(t, run)
	t.Cleanup(func() {
		// Killing crun would leave the container running.
		testenv.Eventually(t, "the container to end", func() bool {
			_ = c.crun("kill", containerName, "KILL").Run() // fails when it has ended, or is yet to start
			return c.HasExited()
		})
	})
	return c
}

func (c *container) crun(args ...string) *exec.Cmd {
	return exec.Command(testenv.Program(c.t, "crun"), append([]string{"--root", c.state, "--cgroup-manager", "disabled"}, args...)...)
}

// command is docker exec: it has the container's user and variables.
func (c *container) command(args ...string) *exec.Cmd {
	return c.crun(append([]string{"exec", containerName}, args...)...)
}

func (c *container) run(args ...string) string {
	c.t.Helper()
	return output(c.t, c.command(args...))
}

// proc returns the folder in /proc of the container's first process.
func (c *container) proc() string {
	c.t.Helper()
	return fmt.Sprint("/proc/", decode[struct{ Pid int }](c.t, output(c.t, c.crun("state", containerName))).Pid)
}

// wantConfined checks what the kernel says of a process: that it has no privileges, and cannot write to /.
func wantConfined(t *testing.T, status, mounts string) {
	t.Helper()
	for _, line := range []string{"CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"} {
		wantText(t, status, line)
	}
	if strings.Contains(status, "Uid:\t0\t") {
		t.Error("the process runs as root")
	}
	var rootOptions string
	for line := range strings.Lines(mounts) {
		if fields := strings.Fields(line); fields[1] == "/" {
			rootOptions = fields[3]
		}
	}
	if !strings.HasPrefix(rootOptions, "ro,") {
		t.Errorf("/ is mounted with %q", rootOptions)
	}
}

const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// systemRoot returns a root file system that is empty but for links into /usr, as Debian has them.
func systemRoot(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	must(t, os.Chmod(root, 0o755))
	for _, name := range []string{"bin", "sbin", "lib", "lib64"} {
		must(t, os.Symlink("usr/"+name, filepath.Join(root, name)))
	}
	return root
}
