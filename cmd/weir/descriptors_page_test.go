package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// Each yaml block names its file in its first line.
func TestPageOnDescriptors(t *testing.T) {
	const page = "docs/descriptors.md"
	t.Chdir(t.TempDir())
	if err := os.Mkdir("rules", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, file := range regexp.MustCompile("(?s)```yaml\n(# (\\S+)\n.*?)```").FindAllStringSubmatch(testenv.ReadFile(t, page), -1) {
		testenv.WriteFile(t, file[2], file[1])
	}
	o := &operator{t: t}
	o.runAsShown(page)
	o.run("weir check --strict rules", exitFine, "errors: 0, warnings: 0")
}
