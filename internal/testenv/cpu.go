package testenv

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// CPUTime is the user and system time that the process has used. It needs Linux.
func (p *Process) CPUTime() time.Duration {
	p.t.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	if err != nil {
		p.t.Skipf("cannot read the CPU time of %s: %v", p.name, err)
	}
	_, afterName, _ := strings.Cut(string(stat), ") ")
	var user, system time.Duration // in hundredths of a second
	if _, err := fmt.Sscan(strings.Join(strings.Fields(afterName)[11:13], " "), &user, &system); err != nil {
		p.t.Fatal(err)
	}
	return (user + system) * 10 * time.Millisecond
}

// CPUTime is Process.CPUTime.
func (r *Redis) CPUTime() time.Duration { return r.process.CPUTime() }
