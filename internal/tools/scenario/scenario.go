// Package scenario runs users' tests of their rules, on the server's own
// limiter with an embedded store and a simulated clock.
package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/internal/source/walk"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A test starts with every bucket full.
type test struct {
	name     string
	position rules.Position
	domain   string // empty for the rules' only one
	start    time.Time
	steps    []step
}

// A step advances the clock, closes earlier requests, or else sends a request some times.
type step struct {
	advance     time.Duration
	closing     *closing
	descriptors []limiter.Descriptor
	times       uint64
	keep        string // the name of the requests that are allowed, if any
	expect      []expectation
}

// An expectation is one fact about a step, as tally.facts spells it.
type expectation struct {
	fact, want string
	position   rules.Position
}

// A Server is the one that the tests stand in for.
type Server struct {
	Load    func(path string) (*rules.Set, error)
	Dialect *envoy.Dialect // nil for Weir's own answers
}

// RunPaths runs the test files at or below the paths. Each runs against
// rulesPath, or its own folder if that is empty. A failed test is no error.
func RunPaths(paths []string, rulesPath string, server Server) (*Report, error) {
	files, err := find(paths)
	if err != nil {
		return nil, err
	}
	report := &Report{}
	loaded := map[string]*rules.Set{} // nil for rules that have been reported as broken
	var problems []error
	for _, file := range files {
		source := rulesPath
		if source == "" {
			source = filepath.Dir(file)
		}
		set, seen := loaded[source]
		if !seen {
			set, err = server.Load(source)
			loaded[source] = set
			problems = append(problems, err)
		}
		tests, err := read(file)
		if err == nil && set != nil {
			err = report.run(tests, set, server.Dialect)
		}
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return report, nil
}

func find(paths []string) ([]string, error) {
	var files []string
	for _, path := range paths {
		found, err := findAt(filepath.Clean(path))
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no tests; put them in a file named *_test.yaml, beside the rules", path)
		}
		files = append(files, found...)
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// findAt returns root if it is a file, or else the scenario files below it. It
// skips names that start with a dot, as the rule loader does, but enters no linked folder.
func findAt(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	var files []string
	walker := walk.Walker{Links: walk.Leave, Skips: func(e fs.DirEntry) bool {
		return walk.IsHidden(e.Name()) || !e.IsDir() && !walk.IsScenario(e.Name())
	}}
	err := walker.Walk(root, func(e walk.Entry) error {
		if e.Err != nil {
			return errorBelow(root, e.Err)
		}
		if !e.IsRoot && walk.IsScenario(e.Name) {
			files = append(files, e.Path)
		}
		return nil
	})
	return files, err
}

// errorBelow names the root first, and then the path within it: "rules: open old: permission denied".
func errorBelow(root string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Path, _ = filepath.Rel(root, failed.Path) // the walk made the path from root
	}
	return fmt.Errorf("%s: %w", root, err)
}
