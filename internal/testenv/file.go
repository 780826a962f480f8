package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// ReadFile returns a file's text. A relative path starts at the repository's top folder.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(Root(), path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// WriteFile replaces a file in one step, so that no reader sees half of it.
func WriteFile(t testing.TB, path, text string) {
	t.Helper()
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
	if err := os.WriteFile(draft, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(draft, path); err != nil {
		t.Fatal(err)
	}
}
