//go:build dist

package dist

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const unitPath = "lib/systemd/system/weir.service"

// unpackDeb returns a folder that stands for /, with the control files in DEBIAN.
func unpackDeb(t *testing.T) string {
	t.Helper()
	dpkg, deb, root := testenv.Program(t, "dpkg-deb"), artifact(t, runtime.GOARCH+".deb"), t.TempDir()
	run(t, root, dpkg, "-x", deb, ".")
	run(t, root, dpkg, "-e", deb, "DEBIAN")
	return root
}

// It runs the unit's command with the unit's environment, but without systemd's sandbox.
func TestDebServes(t *testing.T) {
	root := unpackDeb(t)
	unit := testenv.ReadFile(t, filepath.Join(root, unitPath))
	setting := func(name string) string {
		match := regexp.MustCompile(`(?m)^` + name + `=(.+)$`).FindStringSubmatch(unit)
		if match == nil {
			t.Fatalf("the unit has no %s", name)
		}
		return match[1]
	}
	start := strings.Fields(root + setting("ExecStart"))
	wantText(t, run(t, root, start[0], "version"), "weir v"+version(t)+" ")

	serve := command(root, start[0], start[1:]...)
	variables := regexp.MustCompile(`(?m)^\w+=.*$`).FindAllString(testenv.ReadFile(t, root+setting("EnvironmentFile")), -1)
	for _, variable := range variables {
		serve.Env = append(serve.Env, strings.Replace(variable, "=/", "="+root+"/", 1))
	}
	wantLimiting(t, serve)
}

func TestDebKeepsSettings(t *testing.T) {
	root := unpackDeb(t)
	// Debian marks a pre-release with a tilde.
	wantText(t, testenv.ReadFile(t, root+"/DEBIAN/control"), "Version: "+strings.Replace(version(t), "-", "~", 1)+"\n")
	conffiles := testenv.ReadFile(t, root+"/DEBIAN/conffiles")
	for path, mode := range map[string]os.FileMode{
		"/etc/weir/weir.env":               0o600, // it may hold a password
		"/etc/weir/rules/limits.yaml":      0o644,
		"/etc/weir/rules/limits_test.yaml": 0o644,
	} {
		wantText(t, conffiles, path)
		info, err := os.Stat(root + path)
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode() != mode {
			t.Errorf("%s has mode %v, want %v", path, info.Mode(), mode)
		}
	}
}

func TestDebUnitIsValidAndHardened(t *testing.T) {
	analyze, root := testenv.Program(t, "systemd-analyze"), unpackDeb(t)
	// systemd looks for the program that the unit names.
	unit := filepath.Join(root, unitPath)
	testenv.WriteFile(t, unit, strings.Replace(testenv.ReadFile(t, unit), "ExecStart=", "ExecStart="+root, 1))
	// An unknown setting is only a warning.
	if warnings := run(t, root, analyze, "verify", unit); strings.Contains(warnings, "weir.service") {
		t.Error(warnings)
	}
	// Exposure goes from 0 to 100, and a unit without a sandbox has over 90.
	run(t, root, analyze, "security", "--offline=true", "--threshold=20", unit)
}
