// Package starter holds the files that `weir init` writes. They are valid as
// they stand, so that the Debian package can ship the same rules.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// DefaultDomain is the domain that the files name.
const DefaultDomain = "api"

// What Write makes, relative to its folder.
const (
	RulesFolder = "rules"
	RulesFile   = RulesFolder + "/limits.yaml"
	TestsFile   = RulesFolder + "/limits_test.yaml"
	EnvoyFile   = "envoy-ratelimit.yaml"
)

// An Addition is a further limit, with its test and its wiring. Its name is that of its folder.
type Addition string

// The additions.
const (
	Concurrent Addition = "concurrent"
	Settled    Addition = "settled"
)

// routerLine follows the last descriptor of the Envoy config, so an addition's go before it.
const routerLine = "                  - name: envoy.filters.http.router\n"

// routesLine follows the connection manager's own settings.
const routesLine = "                route_config:\n"

//go:embed files additions
var files embed.FS

// streamBound comes only with an addition, since it also ends long streams that a plain rate has no reason to end.
//
//go:embed additions/stream-bound.yaml.part
var streamBound string

var domainName = regexp.MustCompile(`^\w[\w./:-]{0,127}$`)

// Write puts the files into dir, and returns their paths. It writes all or none, and replaces nothing.
func Write(dir, domain string, additions []Addition) ([]string, error) {
	if !domainName.MatchString(domain) {
		return nil, fmt.Errorf("%q is no name for a domain: use up to 128 letters, digits and _ . / : -, as in shop-api", domain)
	}
	names := []string{RulesFile, TestsFile, EnvoyFile}
	// Look first, so that a server which watches the folder never sees a file come and go.
	var paths, taken []string
	for _, name := range names {
		path := filepath.Join(dir, name)
		paths = append(paths, path)
		if _, err := os.Lstat(path); err == nil {
			taken = append(taken, path)
		}
	}
	if taken != nil {
		return nil, fmt.Errorf("wrote nothing, so as not to overwrite %s; name another folder", strings.Join(taken, ", "))
	}
	for i, name := range names {
		text, err := compose(name, domain, additions)
		if err == nil {
			err = create(paths[i], text)
		}
		if err != nil {
			for _, written := range paths[:i] {
				err = errors.Join(err, os.Remove(written))
			}
			return nil, fmt.Errorf("wrote nothing: %w", err)
		}
	}
	return paths, nil
}

// compose returns the text of a file. Each addition has a part for it, which goes at the end of a list.
func compose(name, domain string, additions []Addition) (string, error) {
	data, err := fs.ReadFile(files, "files/"+name)
	if err != nil {
		return "", err
	}
	// The quotes keep a name such as 123 or null a string.
	text := strings.Replace(string(data), "domain: "+DefaultDomain+"\n", "domain: "+strconv.Quote(domain)+"\n", 1)
	if name == EnvoyFile && len(additions) > 0 {
		text = strings.Replace(text, routesLine, streamBound+routesLine, 1)
	}
	for _, addition := range additions {
		part, err := fs.ReadFile(files, "additions/"+string(addition)+"/"+name+".part")
		if err != nil {
			return "", err
		}
		if name == EnvoyFile {
			text = strings.Replace(text, routerLine, string(part)+routerLine, 1)
		} else {
			text += string(part)
		}
	}
	return text, nil
}

func create(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
