package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"weir": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"await": await, "signal": signalBackground},
	})
}

// await FILE TEXT... waits until the file holds the texts in that order.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		data, _ := os.ReadFile(ts.MkAbs(args[0]))
		rest, found := string(data), true
		for i := 1; found && i < len(args); i++ {
			_, rest, found = strings.Cut(rest, args[i])
		}
		if found {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("%s holds only:\n%s", args[0], data)
		}
	}
}

// signal NAME signals the script's background command.
func signalBackground(ts *testscript.TestScript, _ bool, args []string) {
	signals := map[string]os.Signal{"HUP": syscall.SIGHUP, "TERM": syscall.SIGTERM, "INT": syscall.SIGINT}
	ts.Check(ts.BackgroundCmds()[0].Process.Signal(signals[args[0]]))
}
