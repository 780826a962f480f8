package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A layout finds rule files where envoyproxy/ratelimit looks for them.
type layout struct {
	root, subdirectory, appDirectory string
	ignoreDotFiles, watchRoot        bool
}

func (l *layout) folder() string { return filepath.Join(l.root, l.subdirectory, l.appDirectory) }

// Paths returns the folder, and under RUNTIME_WATCH_ROOT its namesakes, such as config.yaml.
func (l *layout) Paths() []string {
	paths := []string{l.folder()}
	if l.watchRoot {
		parent, name := filepath.Split(l.folder())
		entries, _ := os.ReadDir(filepath.Clean(parent)) // Read reports the missing folder
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), name+".") {
				paths = append(paths, filepath.Join(parent, e.Name()))
			}
		}
	}
	return paths
}

// Skips always leaves out a ConfigMap's own ..data and dated folders: its links lead to what is current.
func (l *layout) Skips(name string) bool {
	return strings.HasPrefix(name, "..") || l.ignoreDotFiles && strings.HasPrefix(name, ".")
}

// Read returns every file, whatever its extension, in name order and once however many links lead to it.
func (l *layout) Read() ([]rules.File, error) {
	w := walk{skips: l.Skips}
	paths := l.Paths()
	if _, err := os.Stat(paths[0]); errors.Is(err, fs.ErrNotExist) && len(paths) > 1 {
		paths = paths[1:]
	}
	for _, path := range paths {
		if err := w.visit(path); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w (rules are read from RUNTIME_ROOT/RUNTIME_SUBDIRECTORY/RUNTIME_APPDIRECTORY)", err)
		} else if err != nil {
			return nil, err
		}
	}
	return w.files, nil
}

type walk struct {
	skips func(name string) bool
	seen  []fs.FileInfo
	files []rules.File
}

func (w *walk) visit(path string) error {
	info, err := os.Stat(path)
	if err != nil || slices.ContainsFunc(w.seen, func(seen fs.FileInfo) bool { return os.SameFile(seen, info) }) {
		return err
	}
	w.seen = append(w.seen, info)
	if info.Mode().IsRegular() {
		files, err := rules.Read(path)
		w.files = append(w.files, files...)
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		if err == nil && !w.skips(e.Name()) {
			err = w.visit(filepath.Join(path, e.Name()))
		}
	}
	return err
}
