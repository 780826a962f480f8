package scenario

import (
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/text/yamldoc"
	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// expectations reads the `expect` of a step that sends its request so many times.
func (p *parser) expectations(n *yaml.Node, times uint64) (all []expectation) {
	if n.Value == "allowed" || n.Value == "refused" {
		return []expectation{{n.Value, strconv.FormatUint(times, 10), p.position(n)}}
	}
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		p.fail(n, "`expect` must be allowed, refused, or a mapping such as {allowed: 5, refused: 1}")
		return nil
	}
	facts := []string{"allowed", "refused", "shadow_refused", "reason", "code", "limit", "warning", "remaining", "retry_after"}
	f := p.fields(n, "`expect`", append(facts, "headers", "body")...)
	for _, fact := range facts {
		if value := f[fact]; value != nil {
			all = append(all, expectation{fact, p.wanted(value, fact, times), p.position(value)})
		}
	}
	if f["headers"] != nil {
		all = append(all, p.headers(f["headers"])...)
	}
	if f["body"] != nil {
		all = append(all, p.body(f["body"], bodyFact)...)
	}
	return all
}

func (p *parser) wanted(n *yaml.Node, fact string, times uint64) string {
	switch {
	case fact == "reason" || fact == "code" || fact == "limit" || fact == "warning":
		return p.text(n, fact)
	case fact != "remaining" && fact != "retry_after":
		return strconv.FormatUint(p.number(n, fact, 0, times), 10)
	case n.Value == none:
		return none
	case fact == "remaining":
		return strconv.FormatUint(p.number(n, fact, 0, bucket.MaxCount), 10)
	}
	return p.duration(n, fact).String()
}

func (p *parser) headers(n *yaml.Node) (all []expectation) {
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		p.fail(n, "`headers` must be a mapping such as {x-ratelimit-remaining: 2, retry-after: none}")
		return nil
	}
	seen := map[string]bool{}
	for key, value := range yamldoc.Pairs(n) {
		name := strings.ToLower(p.text(key, "header"))
		if seen[name] {
			p.fail(key, "%#.40q is given twice", name)
		}
		seen[name] = true
		if value = p.visit(value); value.Kind != yaml.ScalarNode || yamldoc.IsNull(value) {
			p.fail(value, "a header's value must be text or a number, or none if it must be absent")
		}
		all = append(all, expectation{headerPrefix + name, value.Value, p.position(value)})
	}
	return all
}

// maxMemberBytes bounds a name such as body.error.code, which aliases could repeat a million times.
const maxMemberBytes = 128

// body reads the whole text of a body, or some of its JSON members. It gives one expectation for each.
func (p *parser) body(n *yaml.Node, fact string) (all []expectation) {
	switch isMember := fact != bodyFact; {
	case yamldoc.IsNull(n) && isMember:
		return []expectation{{fact, "null", p.position(n)}}
	case strings.HasSuffix(fact, ".reset_at"):
		// The body has it in UTC, but a calendar window is easier to check in its own zone.
		return []expectation{{fact, p.instant(n, "reset_at").UTC().Format(time.RFC3339Nano), p.position(n)}}
	case n.Kind == yaml.ScalarNode && !yamldoc.IsNull(n):
		// A block of YAML text ends in a line break, which a body does not.
		want := n.Value
		if !isMember {
			want = strings.TrimSuffix(want, "\n")
		}
		return []expectation{{fact, want, p.position(n)}}
	case n.Kind != yaml.MappingNode || len(n.Content) == 0:
		p.fail(n, "`body` must be none, its whole text, or some of its members, such as {error: {code: BLOCKED}}")
		return nil
	}
	for key, value := range yamldoc.Pairs(n) {
		member := fact + "." + p.text(key, "member")
		if len(member) > maxMemberBytes {
			p.fail(key, "no body has a member with so long a name, or so deep")
			break
		}
		all = append(all, p.body(p.visit(value), member)...)
	}
	return all
}
