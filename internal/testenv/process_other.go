//go:build !linux

package testenv

import (
	"os/exec"
	"syscall"
)

// dieWithParent needs Linux. Elsewhere only the test's cleanup ends a child.
func dieWithParent(*exec.Cmd, syscall.Signal) {}
