//go:build runtime && linux

package runtime

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const unitHTTP = "http://127.0.0.1:8080"

func (m machine) enableWeir() {
	m.t.Helper()
	m.run("systemctl", "enable", "--now", "weir")
	m.WaitForOK(unitHTTP + "/readyz")
}

func (m machine) wantProperty(property, want string) {
	m.t.Helper()
	if got := m.show(property); got != want {
		m.t.Errorf("%s is %q, want %q", property, got, want)
	}
}

// runScript runs one of the package's scripts as dpkg would.
func (m machine) runScript(name string, args ...string) {
	m.t.Helper()
	m.run(append([]string{"sh", "-c", testenv.ReadFile(m.t, "packaging/"+name), name}, args...)...)
}

func TestUnitServesInItsSandbox(t *testing.T) {
	m := bootMachine(t)
	redis := testenv.StartRedis(t)
	writeFiles(t, m.etc, map[string]string{
		"weir/weir.env": testenv.ReadFile(t, "packaging/weir.env") + "WEIR_REDIS=" + redis.URL + "\nWEIR_REDIS_TIMEOUT=10s\n",
	})
	m.enableWeir()
	wantLimiting(t, "127.0.0.1", "ann")
	wantBuckets(t, redis.Do("keys", "*"))

	// In a container, systemd passes over a part of the sandbox that it cannot set up.
	pid := m.show("MainPID")
	status, mounts := m.run("cat", "/proc/"+pid+"/status"), m.run("cat", "/proc/"+pid+"/mounts")
	wantConfined(t, status, mounts)
	wantText(t, status, "Seccomp:\t2")
	wantText(t, mounts, "hidepid=invisible")
	if !regexp.MustCompile(`(?m)^Uid:\t6[1-5]\d{3}\t`).MatchString(status) {
		t.Errorf("the user is not from systemd's dynamic range:\n%s", status)
	}
	for path, writable := range map[string]bool{"/run/weir": true, "/tmp": true, "/etc/weir/rules": false, "/var": false} {
		// Root may write wherever the mounts allow it.
		if err := m.command("touch", "/proc/"+pid+"/root"+path+"/.probe").Run(); (err == nil) != writable {
			t.Errorf("writing to %s gave %v, and it should be writable: %v", path, err, writable)
		}
	}

	// The rules are left alone, since Weir would load an edit without being told.
	m.run("systemctl", "reload", "weir")
	testenv.Eventually(t, "a second load of the rules", func() bool {
		return strings.Contains(testenv.Get(t, unitHTTP+"/metrics").Body, `rate_limit_rules_reloads_total{result="success"} 2`)
	})
	m.wantProperty("MainPID", pid)

	m.run("systemctl", "stop", "weir")
	m.waitForJournal("draining")
	m.wantProperty("Result", "success")
	m.wantProperty("ActiveState", "inactive")
	m.waitForJournal("Stopped ")
	wantText(t, m.journal(), "Deactivated successfully")
	if denied := regexp.MustCompile(`(?im)^.*(not permitted|permission denied|read-only file).*$`).FindString(m.journal()); denied != "" {
		t.Errorf("the sandbox got in the way: %s", denied)
	}
}

// An owner needs no privilege to give a folder to itself, so only the filter can refuse that.
func TestUnitFiltersSystemCalls(t *testing.T) {
	m := bootMachine(t)
	writeFiles(t, m.etc, map[string]string{
		"systemd/system/weir.service.d/probe.conf": "[Service]\nExecStartPre=-/bin/chown --reference=/run/weir /run/weir\n",
	})
	m.enableWeir()
	m.waitForJournal("changing ownership of '/run/weir': Operation not permitted")
}

func TestUnitComesBack(t *testing.T) {
	m := bootMachine(t)
	m.enableWeir()
	m.run("systemctl", "kill", "--signal=KILL", "weir")
	testenv.Eventually(t, "a restart", func() bool { return m.show("NRestarts") == "1" })
	m.WaitForOK(unitHTTP + "/readyz")
}

func TestUnitWithBadRules(t *testing.T) {
	const file = "weir/rules/limits.yaml"
	m := bootMachine(t)
	writeFiles(t, m.etc, map[string]string{file: "domain: ["})
	if err := m.command("systemctl", "start", "weir").Run(); err == nil {
		t.Error("systemctl start succeeded, although Weir cannot run")
	}
	m.waitForJournal("/etc/" + file + ":1:1: invalid YAML")

	// systemd keeps trying, so mending the file is enough.
	writeFiles(t, m.etc, map[string]string{file: dailyRules})
	m.WaitForOK(unitHTTP + "/readyz")

	writeFiles(t, m.etc, map[string]string{file: dailyRules + "misspelt: true\n"})
	m.waitForJournal("misspelt")
	wantLimiting(t, "127.0.0.1", "ann")
}

func TestUnitPassesACredential(t *testing.T) {
	const token = "a-token-for-tests-only-0123456789abcdef"
	dropIn := regexp.MustCompile("(?s)```ini\n(.*?)```").FindStringSubmatch(testenv.ReadFile(t, "docs/installing.md"))
	if dropIn == nil {
		t.Fatal("docs/installing.md has no drop-in for the unit")
	}
	m := bootMachine(t)
	writeFiles(t, m.etc, map[string]string{
		"systemd/system/weir.service.d/override.conf": dropIn[1],
		"weir/tokens": "ann read-only " + token + "\n",
	})
	must(t, os.Chmod(m.etc+"/weir/tokens", 0o600))
	m.run("systemctl", "daemon-reload")
	m.enableWeir()
	const whoami = "http://127.0.0.1:6070/api/v1/whoami"
	wantText(t, testenv.Get(t, whoami, "Authorization", "Bearer "+token).Body, `"ann"`)
	if got := testenv.Get(t, whoami).Status; got != http.StatusUnauthorized {
		t.Errorf("a call without the token got %d", got)
	}
}

func TestPackageScripts(t *testing.T) {
	m := bootMachine(t)
	m.runScript("postinst", "configure", "")
	m.wantProperty("ActiveState", "inactive")

	m.enableWeir()
	m.wantProperty("UnitFileState", "enabled")
	before := m.show("MainPID")
	m.runScript("prerm", "upgrade", "1.0.1")
	m.runScript("postinst", "configure", "1.0.0")
	m.WaitForOK(unitHTTP + "/readyz")
	if m.show("MainPID") == before {
		t.Error("an upgrade left the old process running")
	}

	m.runScript("prerm", "remove")
	m.wantProperty("ActiveState", "inactive")
	m.wantProperty("UnitFileState", "disabled")
}
