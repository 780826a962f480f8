package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is long because only a failing test uses it up.
const patience = time.Minute

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %v waiting for %s", patience, what)
		}
	}
}

// A Process is a child that dies with its test. A failed test shows its output.
type Process struct {
	t       testing.TB
	name    string
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Start runs cmd and keeps its output.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	return start(t, cmd, syscall.SIGKILL)
}

// StartScript is Start for make or a shell script. It ends cmd with SIGTERM,
// which lets it end its own children.
func StartScript(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := start(t, cmd, syscall.SIGTERM)
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // fails only when it has already ended
		select {
		case <-p.exited:
		case <-time.After(patience):
			t.Errorf("%s did not end on SIGTERM", p.name)
		}
	})
	return p
}

func start(t testing.TB, cmd *exec.Cmd, onParentDeath syscall.Signal) *Process {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "output")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd, onParentDeath)
	p := &Process{t: t, name: filepath.Base(cmd.Path), cmd: cmd, logPath: log.Name(), exited: make(chan struct{})}

	started := make(chan error)
	go func() {
		// Linux ties the child's life to the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Process.Wait reports the exit code
		}
	}()
	if err := <-started; err != nil {
		t.Fatalf("starting %s: %v", p.name, err)
	}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("last output of %s:\n%s", p.name, lastLines(p.Logs(), 40))
		}
	})
	return p
}

// Logs returns all that the process has written to stdout and stderr.
func (p *Process) Logs() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		p.t.Errorf("reading the output of %s: %v", p.name, err)
	}
	return string(text)
}

// WaitForLog waits until the output holds text.
func (p *Process) WaitForLog(text string) {
	p.t.Helper()
	Eventually(p.t, p.name+" to log "+text, func() bool { return strings.Contains(p.Logs(), text) })
}

// WaitUntil waits until ready reports true, and fails at once if the process exits.
func (p *Process) WaitUntil(ready func() bool) {
	p.t.Helper()
	Eventually(p.t, p.name+" to be ready", func() bool {
		if p.hasExited() {
			p.t.Fatalf("%s ended before it was ready: %v", p.name, p.cmd.ProcessState)
		}
		return ready()
	})
}

// Signal sends sig to the process.
func (p *Process) Signal(sig os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Errorf("signalling %s: %v", p.name, err)
	}
}

// Kill ends the process without warning, and returns once it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only when it has already ended
	<-p.exited
}

// Wait returns the exit code once the process has ended, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, p.name+" to exit", p.hasExited)
	return p.cmd.ProcessState.ExitCode()
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func lastLines(text string, n int) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
