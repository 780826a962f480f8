package main

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestADryRunShowsTheEffectAndChangesNothing(t *testing.T) {
	o := startService(t, operatedFile(t), testenv.FreeAddr(t))
	o.run("weir ask api_key=k1", exitFine)
	o.run("weir tier add --tier pro k1 --dry-run", exitFine, "in tier free: 1/day", "in tier pro: 50/day", "nothing was changed")
	o.run("weir tier add --tier Pro sk_pro_1 --dry-run", exitFindings, "argument 1: the rules have no tier", "in tier Pro: 1/day", "would be refused")
	o.run("weir grant --tokens 4 api_key=k1 --dry-run", exitFine, "1/day, burst 5")
	o.run("weir reset api_key=k1 --dry-run", exitFine, "0 of 1 left", "1 of 1 left")
	o.run("weir inspect api_key=k1", exitFindings)
	if records := answerOf[wire.Audit](o, "weir audit").Records; len(records) != 0 {
		t.Errorf("dry runs have left records: %+v", records)
	}

	id := answerOf[wire.Entries](o, "weir override add api_key=k1 --rate 9/day -m why").Entries[0].ID
	o.run("weir override add api_key=k1 --limit free --multiplier 2 --raise --dry-run", exitFine, "9/day", "18/day")
	o.run("weir override remove --dry-run "+id, exitFine, "9/day", "1/day")
	o.run("weir inspect api_key=k1", exitFine, "8 of 9")
	o.run("weir export", exitFine, "1 not exported: a rule file has no overrides")
}

func TestARefusalNamesTheLine(t *testing.T) {
	o := startService(t, operatedFile(t), testenv.FreeAddr(t))
	const paste = `printf '# abusers\n\nann\nbob,2026-01-05\n' | weir blacklist add --key user -f - -m why`
	o.run(paste, exitCouldNotRun, "line 4: the value has a space", "add --force")
	o.run("(echo; seq 1500; echo 'a b') | weir blacklist add --key user -f - -m why", exitCouldNotRun, "line 1502: ")
	o.run("printf '\nann\nsha256:1' | weir blacklist add --key user -f - -m why --force", exitCouldNotRun, "line 3: `sha256:` must")
	o.run(`printf '# sheet\nip\nann\n**bob**' | weir blacklist add --key user -f - -m why`, exitCouldNotRun, "line 2: the first value looks like the heading", "line 4: the value has the marks")
	o.run(`printf 'api_key\nuser=ann' | weir blacklist add -f - -m why`, exitCouldNotRun, "line 1: ", "write key=value")
	o.run("weir reset user=ann 'user=a*' -m why", exitCouldNotRun, "argument 2: ", "looks like a pattern")
	o.run("printf '# ids\\nnone' | weir blacklist remove -f - -m why", exitCouldNotRun, "line 2 is not an id")
	o.run("weir blacklist list", exitFine, "no entries")

	o.run(paste+" --force", exitFine, "line 4: ", "always refused")
	o.run(`weir inspect 'user="bob,2026-01-05"'`, exitFindings, "blacklist")
}

func TestAFileIsReadHoweverItWasSaved(t *testing.T) {
	o := startService(t, operatedFile(t), testenv.FreeAddr(t))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("ann1\r\nbob1\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for number, text := range map[string]string{"1": utf16, "2": "ann2\rbob2\r", "3": "\ufeffann3 \n# caf\xe9\n\u00a0bob3"} {
		path := filepath.Join(t.TempDir(), "users.txt")
		testenv.WriteFile(t, path, text)
		o.run("weir blacklist add --key user -m why -f "+path, exitFine)
		for user := range strings.FieldsSeq("ann bob") {
			o.run("weir ask user="+user+number, exitFindings, "blacklisted")
		}
	}
}

func TestABadFileIsNamedForWhatItIs(t *testing.T) {
	o := startService(t, operatedFile(t), testenv.FreeAddr(t))
	o.run(`printf 'PK\003\004\024\000\006\000' | weir blacklist add --key user -f - -m why`, exitCouldNotRun, "a spreadsheet or binary file: save it as text")
	o.run(`printf '# ended\n\n5f2c9a1e\n' | weir lift -f - -m why`, exitCouldNotRun, `line 3: no ban in force has the id "5f2c9a1e"`)
}
