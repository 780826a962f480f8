package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/text/yamldoc"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// maxNodes bounds what aliases can expand a file to.
const maxNodes = 1_000_000

// A parser reads YAML nodes strictly, and collects every mistake with its position.
type parser struct {
	file     string
	problems rules.Problems
	budget   yamldoc.Budget
	kept     map[string]int // the names that the current test has kept so far, with how many descriptors their requests have
}

func (p *parser) position(n *yaml.Node) rules.Position {
	return rules.Position{File: p.file, Line: n.Line, Col: n.Column}
}

func (p *parser) fail(n *yaml.Node, format string, args ...any) {
	if !p.budget.Exceeded() {
		p.problems = append(p.problems, rules.Problem{Position: p.position(n), Msg: fmt.Sprintf(format, args...)})
	}
}

// visit counts a value against the budget, and returns it. Past the budget it
// returns an empty node, which ends the descent.
func (p *parser) visit(n *yaml.Node) *yaml.Node {
	if p.budget.Exceeded() {
		return &yaml.Node{}
	}
	p.budget.Spend()
	if p.budget.Exceeded() {
		msg := fmt.Sprintf("the file expands to more than %d values; split it", maxNodes)
		p.problems = append(p.problems, rules.Problem{Position: p.position(n), Msg: msg})
		return &yaml.Node{}
	}
	return n
}

// fields returns a mapping's values by key, or nil if n is no mapping.
func (p *parser) fields(n *yaml.Node, what string, keys ...string) map[string]*yaml.Node {
	known := strings.Join(keys, ", ")
	if n.Kind != yaml.MappingNode {
		p.fail(n, "%s must be a mapping; it takes %s", what, known)
		return nil
	}
	fields := map[string]*yaml.Node{}
	for key, value := range yamldoc.Pairs(n) {
		value = p.visit(value)
		switch {
		case !slices.Contains(keys, key.Value):
			p.fail(key, "unknown key %#.24q; %s takes %s", key.Value, what, known)
		case fields[key.Value] != nil:
			p.fail(key, "`%s` is given twice", key.Value)
		default:
			fields[key.Value] = value
		}
	}
	return fields
}

// items returns the items of the list n, which parent must have under key.
func (p *parser) items(parent, n *yaml.Node, key string) []*yaml.Node {
	if n == nil {
		p.fail(parent, "`%s` is missing", key)
		return nil
	}
	if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
		p.fail(n, "`%s` must be a list with at least one item", key)
		return nil
	}
	items := yamldoc.Items(n)
	for i, item := range items {
		items[i] = p.visit(item)
	}
	return items
}

func (p *parser) text(n *yaml.Node, key string) string {
	if n.Kind != yaml.ScalarNode || n.Value == "" {
		p.fail(n, "`%s` must be text, and not empty", key)
	}
	return n.Value
}

func (p *parser) number(n *yaml.Node, key string, least, most uint64) uint64 {
	number, err := strconv.ParseUint(strings.ReplaceAll(n.Value, "_", ""), 10, 64)
	if err != nil || number < least || number > most {
		p.fail(n, "`%s` must be a whole number from %d to %d", key, least, most)
	}
	return number
}

func (p *parser) boolean(n *yaml.Node, key string) (value bool) {
	if n.Value == "" || n.Decode(&value) != nil {
		p.fail(n, "`%s` must be true or false", key)
	}
	return value
}

// duration reads Go's durations, which may start with days: 1d12h.
func (p *parser) duration(n *yaml.Node, key string) time.Duration {
	const maxHours = 100 * 365 * 24
	days, rest, hasDays := strings.Cut(n.Value, "d")
	if !hasDays {
		days, rest = "0", n.Value
	} else if rest == "" {
		rest = "0s"
	}
	count, daysErr := strconv.ParseUint(days, 10, 32)
	length, err := time.ParseDuration(rest)
	if daysErr != nil || err != nil || length < 0 || float64(count)*24+length.Hours() > maxHours {
		p.fail(n, "`%s` must be a duration such as 500ms, 90s, 1h30m or 31d, of at most 100 years", key)
		return 0
	}
	return time.Duration(count)*24*time.Hour + length
}

func (p *parser) instant(n *yaml.Node, key string) time.Time {
	text := strings.Replace(n.Value, " ", "T", 1) // as `date --rfc-3339` writes it
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil && t.Year() >= 2000 && t.Year() < 2100 {
			return t
		}
	}
	p.fail(n, "`%s` must be a time such as 2030-01-31T23:59:00Z, with its zone, in the years 2000 to 2099", key)
	return time.Time{}
}
