// Package docs checks the manual as a whole: its links, and that tests run its commands.
package docs

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

func repository() fs.FS { return os.DirFS("../..") }

// readAll returns the repository's files whose names have a suffix, by path. It skips what tools leave there.
func readAll(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(repository(), ".", func(name string, entry fs.DirEntry, err error) error {
		base := path.Base(name)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (base[0] == '.' || base == "dist" || base == "node_modules" || base == "testdata"):
			return fs.SkipDir
		case strings.HasSuffix(name, suffix):
			text, err := fs.ReadFile(repository(), name)
			files[name] = string(text)
			return err
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found no *%s: %v", suffix, err)
	}
	return files
}

type block struct{ language, text string }

// split parts a page's prose from its fenced blocks.
func split(page string) (prose string, blocks []block) {
	fenced := false
	for line := range strings.Lines(page) {
		info, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence:
			if fenced = !fenced; fenced {
				language, _, _ := strings.Cut(info, " ")
				blocks = append(blocks, block{language: language})
			}
		case fenced:
			blocks[len(blocks)-1].text += strings.TrimLeft(line, " ")
		default:
			prose += line
		}
	}
	return prose, blocks
}
