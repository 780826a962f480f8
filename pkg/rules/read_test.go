package rules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// folder makes the files. A content of "->target" makes a link.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o750)
		if err != nil {
			t.Fatal(err)
		}
		if target, ok := strings.CutPrefix(content, "->"); ok {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestReadFollowsLinksAndSkipsDotNames(t *testing.T) {
	root := folder(t, map[string]string{
		"..v1/a.yaml": "x", "..v1/sub/b.yml": "x", "..data": "->..v1", "a.yaml": "->..data/a.yaml", "sub": "->..data/sub",
		"a/c.yaml": "x", "a/loop": "->..", "notes.txt": "x", ".swap.yaml": "x", "dangling": "->nowhere",
	})
	files, err := Read(root)
	var got []string
	for _, f := range files {
		got = append(got, strings.TrimPrefix(f.Path, root))
	}
	if want := []string{"/a.yaml", "/a/c.yaml", "/sub/b.yml"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("read %v, %v; want %v", got, err, want)
	}
}

func TestReadRefusesWhatMayBeHalfWritten(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"holds no *.yaml":                     {"notes.txt": "x"},
		"b.yaml:1:1: the file holds no rules": {"a.yaml": "domain: t", "b.yaml": "\n"},
		"no such file":                        {"a.yaml": "domain: t", "b.yaml": "->nowhere"},
	} {
		if _, err := Read(folder(t, files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHashFollowsContentNotPlace(t *testing.T) {
	hash := func(content string) string {
		set, err := Load(folder(t, map[string]string{"a/a.yaml": content, "b.yaml": "domain: b"}), Options{})
		if err != nil {
			t.Fatal(err)
		}
		return set.Hash()
	}
	if first, moved, changed := hash("domain: a"), hash("domain: a"), hash("domain: c"); first != moved || first == changed {
		t.Errorf("hash %s, moved %s, changed %s", first, moved, changed)
	}
}

func TestReadSkipsScenarioFiles(t *testing.T) {
	root := folder(t, map[string]string{
		"a_test.yaml": "domain: t\ntests: []", "b_test.yml": `{"tests": []}`, "broken_test.yaml": "tests:\n  - [",
		"load_test.yaml": "domain: t\nblacklist:\n  tests: [a]", "misnamed.yaml": "tests: []",
	})
	files, err := Read(root)
	var got []string
	for _, f := range files {
		got = append(got, filepath.Base(f.Path))
	}
	if want := []string{"load_test.yaml", "misnamed.yaml"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("read %v, %v; want %v", got, err, want)
	}
}
