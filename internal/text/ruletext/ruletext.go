// Package ruletext puts rules into words. Unless a Style says otherwise, they are
// safe in public places, such as CI logs and pull requests.
package ruletext

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Values shows the first few of a key's values.
func Values(key string, values []string) string { return Style{}.Values(key, values).Text }

// Path names the last of some nested nodes: "tier=pro, api_key".
func Path(nodes ...*rules.Node) string {
	steps := make([]string, len(nodes))
	for i, n := range nodes {
		steps[i] = Style{}.Node(n).Text
	}
	return strings.Join(steps, ", ")
}

// Rate writes a limit's rate as a rule file would, or a concurrent limit's slots: "3 at once".
func Rate(l *rules.Limit) string {
	if l.Algorithm == bucket.Concurrent {
		return strconv.FormatInt(l.Capacity(), 10) + " at once"
	}
	isEndless := l.Count != math.Round(l.Count*1e6)/1e6
	if isEndless || len(l.Overrides) > 0 && l.Count < 1 {
		l = inWholeNumbers(l)
	}
	return strconv.FormatFloat(l.Count, 'f', -1, 64) + "/" + periodOf(l)
}

func periodOf(l *rules.Limit) string {
	name, isNamed := map[time.Duration]string{
		time.Second: "second", time.Minute: "minute", time.Hour: "hour",
		bucket.Day: "day", bucket.Week: "week", bucket.Month: "month", bucket.Year: "year",
	}[l.Period]
	switch {
	case l.Align == bucket.Anchored && l.Months == 0 && l.Period >= bucket.Month:
		return Duration(l.Period) // from an anchor, 30 days are not a month
	case isNamed:
		return name
	case l.Months > 0 && l.Period%bucket.Year == 0:
		return fmt.Sprintf("%d years", l.Period/bucket.Year)
	case l.Months > 0, l.Align == bucket.Calendar && l.Period > bucket.Month:
		return fmt.Sprintf("%d months", l.Period/bucket.Month)
	}
	return Duration(l.Period)
}

// inWholeNumbers undoes the conversion of an override's rate to its limit's period, which makes 50/hour 0.8333…/minute.
func inWholeNumbers(l *rules.Limit) *rules.Limit {
	for _, period := range []time.Duration{l.Period, time.Minute, time.Hour, bucket.Day, bucket.Week, bucket.Month, bucket.Year} {
		count := l.Count * (float64(period) / float64(l.Period))
		if whole := math.Round(count); period >= l.Period && math.Abs(count-whole) <= count*1e-12 {
			restated := *l
			restated.Count, restated.Period = whole, period
			return &restated
		}
	}
	return l
}

// Hold says what Rate leaves out of a limit that holds: "max_hold 5m", or "settled, max_hold 5m". It is empty for any other.
func Hold(l *rules.Limit) string {
	switch {
	case l.Settled:
		return "settled, max_hold " + Duration(l.MaxHold())
	case l.Holds():
		return "max_hold " + Duration(l.MaxHold())
	}
	return ""
}

// WarnAt writes a limit's warn_at as a rule file would, and nothing if it has none.
func WarnAt(l *rules.Limit) string {
	if l.WarnAt == 0 {
		return ""
	}
	return strconv.FormatFloat(l.WarnAt, 'f', -1, 64) + "%"
}

// PlanTerms says which of the settings for paid plans a limit has: "from the anchor", "warns at 80%" and "not advertised".
func PlanTerms(l *rules.Limit) (terms []string) {
	if l.Align == bucket.Anchored {
		terms = append(terms, "from the anchor")
	}
	if l.WarnAt > 0 {
		terms = append(terms, "warns at "+WarnAt(l))
	}
	if l.Unadvertised {
		terms = append(terms, "not advertised")
	}
	return terms
}

// DefaultHeaders is the style that goes without saying in a domain. Drop-in mode sends none by default.
func DefaultHeaders(d *rules.Domain) rules.Headers {
	if d.Compat != nil {
		return 0
	}
	return rules.XRateLimitHeaders
}

// Penalty writes a penalty as a rule file would, and nothing for nil.
func Penalty(p *rules.Penalty) string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("{after: %d, within: %s, ban: %s, max_ban: %s}", p.After, Duration(p.Within), Duration(p.Ban), Duration(p.MaxBan))
}

// Duration writes a length of time as a rule file would: "5m", "7d".
func Duration(d time.Duration) string {
	switch {
	case d%bucket.Day == 0:
		return fmt.Sprintf("%dd", d/bucket.Day)
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return d.String()
}
