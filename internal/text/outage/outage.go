// Package outage puts the network's errors into words for operators: "read tcp
// 10.0.0.2:51234->10.0.0.7:6379: i/o timeout" becomes "10.0.0.7:6379 did not answer in time".
//
// It works on text, and not on errors, because many come as text, in other replicas' reports.
package outage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	// libraryWords finds where Weir's own words end, and those of Go or of a store's client begin.
	libraryWords = regexp.MustCompile(`(?:^|: )((?:dial|read|write) (?:tcp|udp|unix)|redis: |failed to (?:connect|receive|write|deallocate)|` +
		`(?:Get|Post) "|net/http: |timeout: |write failed|context (?:deadline|already done)|i/o timeout|(?:unexpected )?EOF|conn closed)`)
	// farEnd skips the local address, which stands before an arrow.
	farEnd   = regexp.MustCompile(`(?:dial|read|write) (?:tcp|unix)[46]? (?:\S*->)?(\S+): `)
	hostName = regexp.MustCompile(`\blookup ([^\s:]+)`)
)

// causes say what the far end did, by the phrases that libraries have for it.
var causes = []struct {
	phrases *regexp.Regexp
	words   string
}{
	{regexp.MustCompile(`connection refused`), "refuses connections"},
	{regexp.MustCompile(`no such file or directory`), "does not exist"},
	{regexp.MustCompile(`permission denied`), "may not be used by this user"},
	{regexp.MustCompile(`no route to host|network is unreachable|host is down`), "cannot be reached"},
	{regexp.MustCompile(`(?i)timeout|timed out|deadline exceeded`), "did not answer in time"},
	{regexp.MustCompile(`connection reset|broken pipe|closed network connection|conn closed|\bEOF\b`), "closed the connection"},
}

// Reword replaces the network's part of an error's text, which is its end. Other text stays as it is.
func Reword(text string) string {
	// Each line is an error of its own, except for the indented ones in which pgx lists its tries.
	lines := strings.Split(strings.ReplaceAll(text, "\n\t", " "), "\n")
	for i, line := range lines {
		lines[i] = rewordLine(line)
	}
	return strings.Join(slices.Compact(lines), "\n")
}

func rewordLine(line string) string {
	found := libraryWords.FindStringSubmatchIndex(line)
	if found == nil {
		return line
	}
	own, raw := line[:found[2]], line[found[2]:]
	if host := firstGroup(hostName, raw); host != "" {
		return own + "the name " + host + " does not resolve"
	}
	for _, cause := range causes {
		if cause.phrases.MatchString(raw) {
			return own + cmp.Or(firstGroup(farEnd, raw), "the server") + " " + cause.words
		}
	}
	return line
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if groups := pattern.FindStringSubmatch(text); groups != nil {
		return groups[1]
	}
	return ""
}
