// Package ruletext puts rules into words that are safe in public places, such
// as CI logs and pull requests.
package ruletext

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

var (
	// publicKey matches the keys whose values name a kind of request, not a client.
	publicKey = regexp.MustCompile(`(?i)^(generic_key|anonymous|(.*[-_.:])?(tier|plan|method|match|route|cluster|model|type))$`)
	// tokenLike matches a part of a path that is long enough to be a secret.
	tokenLike = regexp.MustCompile(`[^/]{20,}|\?.+`)
)

// Value shows a value of the key. One that may be an API key keeps at most its first quarter.
func Value(key, value string) string {
	const shortPattern = 12
	_, notRange := netip.ParsePrefix(value)
	_, notAddress := netip.ParseAddr(value)
	switch {
	case strings.HasPrefix(value, "/"):
		return Plain(tokenLike.ReplaceAllStringFunc(value, mask))
	case notRange == nil, notAddress == nil, publicKey.MatchString(key),
		strings.Contains(value, "*") && len(value) <= shortPattern:
		return Plain(value)
	}
	return Plain(mask(value))
}

func mask(value string) string {
	runes := []rune(value)
	return string(runes[:min(len(runes)/4, 7)]) + "..."
}

// Values shows the first few of a key's values.
func Values(key string, values []string) string {
	const most = 3
	var shown []string
	for _, value := range values[:min(len(values), most)] {
		shown = append(shown, Value(key, value))
	}
	if len(values) > most {
		shown = append(shown, fmt.Sprintf("(%d more)", len(values)-most))
	}
	return strings.Join(shown, "|")
}

// Plain keeps text on one line, and out of a terminal's controls.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, text)
}

// Path names the last of some nested nodes: "tier=pro, api_key".
func Path(nodes ...*rules.Node) string {
	steps := make([]string, len(nodes))
	for i, n := range nodes {
		steps[i] = Plain(n.Key)
		switch n.Selector.Kind {
		case rules.AnyValue:
		case rules.Regex:
			steps[i] += "~" + Values(n.Key, n.Selector.Values)
		default:
			steps[i] += "=" + Values(n.Key, n.Selector.Values)
		}
	}
	return strings.Join(steps, ", ")
}

// Rate writes a limit's rate as a rule file would.
func Rate(l *rules.Limit) string {
	period, named := map[time.Duration]string{
		time.Second: "second", time.Minute: "minute", time.Hour: "hour",
		bucket.Day: "day", bucket.Week: "week", bucket.Month: "month", bucket.Year: "year",
	}[l.Period]
	switch {
	case named:
	case l.Period%bucket.Day == 0:
		period = fmt.Sprintf("%dd", l.Period/bucket.Day)
	case l.Period%time.Hour == 0:
		period = fmt.Sprintf("%dh", l.Period/time.Hour)
	case l.Period%time.Minute == 0:
		period = fmt.Sprintf("%dm", l.Period/time.Minute)
	default:
		period = l.Period.String()
	}
	return strconv.FormatFloat(l.Count, 'f', -1, 64) + "/" + period
}
