// Package layout holds the packages' imports to the table in docs/architecture.md.
package layout

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/weir-ratelimit/weir/"

// list returns, for each package that the patterns match, the words of a go list template.
func list(t *testing.T, template string, patterns ...string) map[string][]string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list", "-f", "{{.ImportPath}} " + template}, patterns...)...)
	cmd.Dir, cmd.Stderr = "../..", os.Stderr
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list found nothing: %v", err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	return packages
}

// levels maps the table's patterns to their levels.
type levels map[string]int

func readLevels(t *testing.T) levels {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	table := levels{}
	for _, row := range regexp.MustCompile("(?m)^\\| (\\d) \\| (`[^|]*)").FindAllStringSubmatch(string(page), -1) {
		for pattern := range strings.SplitSeq(row[2], ",") {
			table[strings.Trim(pattern, "` ")], _ = strconv.Atoi(row[1])
		}
	}
	return table
}

// of goes by a package's own row, or else by that of its group.
func (table levels) of(path string) (level int, listed bool) {
	name := strings.TrimPrefix(strings.TrimPrefix(path, module), "internal/")
	if level, listed := table[name]; listed {
		return level, true
	}
	group, _, _ := strings.Cut(name, "/")
	level, listed = table[group+"/..."]
	return level, listed
}

func TestImportsRunOneWay(t *testing.T) {
	table := readLevels(t)
	for path, imports := range list(t, `{{join .Imports " "}}`, "./cmd/...", "./internal/...", "./pkg/...") {
		if strings.HasPrefix(path, module+"internal/testenv") {
			continue
		}
		level, listed := table.of(path)
		if !listed {
			t.Errorf("%s is not in the table of packages", path)
		}
		for _, imported := range imports {
			if !strings.HasPrefix(imported, module) || imported == module+"schema" {
				continue
			}
			if above, listed := table.of(imported); above > level || !listed {
				t.Errorf("%s, of level %d, imports %s, which is not in that level or below", path, level, imported)
			}
		}
	}
}

func TestTheLibraryBringsNoServerWithIt(t *testing.T) {
	unwanted := regexp.MustCompile(`/rawconn$|envoyproxy|grpc|prometheus`)
	for path, dependencies := range list(t, `{{join .Deps " "}}`, "./pkg/...") {
		for _, dependency := range dependencies {
			isInterceptorsOwn := path == module+"pkg/grpclimit" && strings.HasPrefix(dependency, "google.golang.org/grpc")
			if unwanted.MatchString(dependency) && !isInterceptorsOwn {
				t.Errorf("%s depends on %s", path, dependency)
			}
		}
	}
}
